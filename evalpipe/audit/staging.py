"""Makes a folder appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalpipe.audit.run_folder import MANIFEST, PARTIAL, RunFolder
from evalpipe.config.paths import for_display
from evalpipe.errors import InputError, MachineError


def refuse_occupied(target: Path, force: bool) -> None:
    if target.exists() and not target.is_dir():
        raise InputError(for_display(target), "this is a file", "Name a folder for the output.")
    if not force and target.is_dir() and any(target.iterdir()):
        raise InputError(
            for_display(target), "the folder is not empty", "Name a new folder, or add --force."
        )


def unused(path: Path) -> Path:
    """Two runs within one second can have the same name."""
    number, candidate = 1, path
    while candidate.exists():
        number += 1
        candidate = path.with_name(f"{path.name}-{number}")
    return candidate


@contextmanager
def staged(target: Path, force: bool = False) -> Iterator[Path]:
    """A hidden folder to write in, which becomes the target once the block ends well."""
    target = target.resolve()
    refuse_occupied(target, force)
    # The working directory and a mounted volume cannot be renamed, so those are filled in place.
    fixed = target.is_dir() and (os.path.ismount(target) or Path.cwd().is_relative_to(target))
    stage = _hidden(target / target.name if fixed else target, PARTIAL)
    try:
        stage.mkdir(parents=True)
        yield stage
        for path in files_in(stage).values():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        refuse_occupied(target, force or fixed)
        _publish(stage, target, fixed)
    except OSError as error:
        raise MachineError(
            f"Cannot write {for_display(target)}: {error.strerror or error}.\n"
            "  Fix: Free some disk space, or name another folder with --out."
        ) from None
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def files_in(folder: Path) -> dict[str, Path]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return dict(sorted((path.relative_to(folder).as_posix(), path) for path in paths))


def _hidden(target: Path, kind: str) -> Path:
    return target.with_name(f".{kind}-{secrets.token_hex(4)}")


def _publish(stage: Path, target: Path, fixed: bool) -> None:
    if not target.exists():
        stage.rename(target)
        return
    earlier: set[str] = set()
    with suppress(InputError):
        earlier = {MANIFEST, *RunFolder.open(target).manifest.outputs}
    present = files_in(target)
    if not fixed and present.keys() <= earlier:
        aside = target.rename(_hidden(target, "replaced"))
        try:
            stage.rename(target)
        except BaseException:
            aside.rename(target)
            raise
        shutil.rmtree(aside)
        return
    # The user's own files stay. The manifest goes first and comes last, as it marks a whole run.
    for name in sorted(earlier & present.keys(), key=lambda name: name != MANIFEST):
        present[name].unlink()
    for name, path in sorted(files_in(stage).items(), key=lambda item: item[0] == MANIFEST):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        path.replace(target / name)
