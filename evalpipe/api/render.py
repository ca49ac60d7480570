"""`render`: writes a run's report again into another folder, using only the run folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from evalpipe.api.branding import read_branding
from evalpipe.report.outputs import Look, Rendered, render
from evalpipe.runs.folder.run_folder import PDF, REPORT_FILES, Folder, open_folder
from evalpipe.runs.folder.signing import looks_signed
from evalpipe.runs.folder.staging import OutputFolder
from evalpipe.runs.folder.targets import input_paths, unused
from evalpipe.runs.verify.pdf_checks import check_pdf_of
from evalpipe.runs.verify.verification import Verification


def render_again(
    run_dir: Path,
    out: Path | None,
    formats: Sequence[str],
    language: str | None,
    template: Path | None,
    force: bool,
) -> tuple[Path, Rendered]:
    run = open_folder(Path(os.path.realpath(run_dir)))
    run.require_unchanged()
    _require_as_signed(run)
    language = language or run.config.settings.report.language
    out = out or unused(run.path.with_name(f"{run.path.name}-{language}"))
    expected = [name for kind, name in REPORT_FILES.items() if kind in formats]
    if {"html", "pdf"} & set(formats):
        expected.append("tables/*.csv")
    inputs = [*input_paths(run.config), *filter(None, [template])]
    folder = OutputFolder(out, expected, force, inputs)
    if template is not None:
        read_branding(None, str(template))
    rendered = render(run, formats, Look(language, template, is_copy=True))
    folder.write(rendered.files)
    return out, rendered


def _require_as_signed(run: Folder) -> None:
    """A copy prints the manifest's fields, which only the signed PDF vouches for."""
    if run.manifest.signer or looks_signed(run.read(PDF) or b""):
        found = Verification()
        check_pdf_of(run, found)
        if found.differences:
            raise run.edited_error(found.differences[0])
