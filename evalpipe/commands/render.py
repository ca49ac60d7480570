"""`render`: the report again, from the run folder alone, into another folder."""

from collections.abc import Sequence
from pathlib import Path

from evalpipe.audit.run_folder import RunFolder
from evalpipe.audit.staging import staged, unused
from evalpipe.commands.branding import read_branding
from evalpipe.commands.issuing import write_files
from evalpipe.config.paths import for_display
from evalpipe.errors import InputError
from evalpipe.report.outputs import Look, Rendered, render


def render_again(
    run_dir: Path,
    out: Path | None,
    formats: Sequence[str],
    language: str | None,
    template: Path | None,
    force: bool,
) -> tuple[Path, Rendered]:
    run = RunFolder.open(run_dir.resolve())
    run.require_unchanged()
    language = language or run.config.settings.report.language
    out = out or unused(run.path.with_name(f"{run.path.name}-{language}"))
    if out.resolve().is_relative_to(run.path) or (out / "manifest.json").exists():
        raise InputError(
            for_display(out), "an issued run folder is never changed", "Name another folder."
        )
    if template is not None:
        read_branding(None, str(template))
    rendered = render(run, formats, Look(language, template, is_copy=True))
    with staged(out, force) as stage:
        write_files(stage, rendered.files)
    return out, rendered
