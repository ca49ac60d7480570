"""Decides where a command may write, and which files it may replace there."""

import errno
import json
import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from evalpipe.config.addresses import WILDCARD, for_display, matches, split
from evalpipe.config.loading import LoadedConfig
from evalpipe.config.paths import map_paths
from evalpipe.config.suite import LoadedSuite
from evalpipe.model.errors import InputError, MachineError, examples, shorten
from evalpipe.runs.folder.run_folder import MANIFEST, Folder, open_folder
from evalpipe.runs.folder.signing import looks_signed

# Lists the files of an output folder other than a run folder, whose manifest lists them.
RECEIPT = ".evalpipe-files.json"

Place = str | os.PathLike[str]

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.:-]+:")  # a Path has already lost the second slash
_LONGEST_NAME = 255  # bytes, on every common file system


def input_paths(loaded: LoadedConfig | LoadedSuite) -> list[Place]:
    """The config's own files, and every file, folder and pattern that it names."""
    paths: list[Place] = [*loaded.files]
    map_paths(loaded.to_dict(), paths.append)
    return paths


def usable_folder(path: Path) -> Path:
    """The real path of a folder that exists or can be made."""

    def refuse(cause: str, fix: str = "Choose another folder for the output.") -> InputError:
        return InputError(shorten(for_display(path), 200), cause, fix, "unsafe_output")

    if path.parts and _SCHEME.fullmatch(path.parts[0]):
        raise refuse("this is a URL, not a local folder", "Write to a folder, and upload it.")
    try:
        if any(len(os.fsencode(part)) > _LONGEST_NAME for part in path.parts):
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        with suppress(FileNotFoundError):
            path.stat()
        real = Path(os.path.realpath(path))
        existing = next(folder for folder in (real, *real.parents) if folder.exists())
    except PermissionError as error:
        raise cannot_write(path, error) from None
    except (OSError, ValueError) as error:
        raise refuse(f"this cannot be a folder ({getattr(error, 'strerror', error)})") from None
    if not existing.is_dir():
        raise refuse("this is a file", "Choose a folder for the output.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise cannot_write(path, OSError(errno.EACCES, os.strerror(errno.EACCES)))
    return real


def cannot_write(path: Path, error: OSError) -> MachineError:
    return MachineError(
        f"Cannot write {shorten(for_display(path), 200)}: {error.strerror or error}.\n"
        "  Fix: Free some disk space, or choose another folder."
    )


def unused(path: Path) -> Path:
    """Adds a number to a path that exists, as when two runs start in the same second."""
    number, candidate = 1, path
    while os.path.lexists(candidate):
        number += 1
        candidate = path.with_name(f"{path.name}-{number}")
    return candidate


def entries_in(folder: Path) -> list[str]:
    """Every file, link and empty folder below it. No link is followed."""
    names = []
    for parent, folders, files in os.walk(folder):
        here = Path(parent).relative_to(folder)
        links = [name for name in folders if Path(parent, name).is_symlink()]
        names += [(here / name).as_posix() for name in (*files, *links)]
        if here.parts and not folders and not files:
            names.append(here.as_posix())
    return sorted(names)


def is_plain_file(folder: Path, name: str) -> bool:
    """A regular file inside the folder, reached through no link."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not os.path.isfile(folder / name):  # noqa: PTH113
        return False
    return not any((folder / step).is_symlink() for step in (path, *path.parents[:-1]))


def written_by_a_run(folder: Path) -> set[str]:
    run = folder_at(folder)
    listed = {MANIFEST, *run.manifest.outputs} if run else ()
    return {name for name in listed if is_plain_file(folder, name)}


def written_by_other_commands(folder: Path) -> set[str]:
    try:
        listed = [RECEIPT, *map(str, json.loads((folder / RECEIPT).read_bytes()))]
    except (OSError, ValueError, TypeError):
        return set()
    return {name for name in listed if is_plain_file(folder, name)}


def folder_at(folder: Path) -> Folder | None:
    if not os.path.isfile(folder / MANIFEST):  # noqa: PTH113 (never raises)
        return None
    try:
        return open_folder(folder)
    except InputError:
        return None


def refuse_inside_a_run(folder: Path) -> None:
    """`folder` is a real path. Neither it nor any folder above it may be a run folder."""
    if run := next(filter(None, map(folder_at, (folder, *folder.parents))), None):
        raise InputError(
            for_display(run.path),
            "this is a finished run folder, which must not be changed",
            "Choose a folder outside it for the output.",
            "unsafe_output",
        )


def refuse_signed(folder: Path, replaced: Collection[str]) -> None:
    """A signature cannot be made again, and the PDF may have been signed with another tool."""
    run = folder_at(folder)
    pdfs = [name for name in replaced if name.endswith(".pdf")]
    if (run and run.manifest.signer) or any(looks_signed((folder / n).read_bytes()) for n in pdfs):
        raise InputError(
            for_display(folder),
            "this folder holds a signed report or plan, which --force never replaces",
            "Choose another folder, or delete this one yourself.",
            "unsafe_output",
        )


def refuse_inside_inputs(folder: Path, names: Iterable[str], inputs: Iterable[Place]) -> None:
    """Files written inside an input folder, or matching an input pattern, would become data."""
    above = {_identity(path) for path in (folder, *folder.parents)}
    written = [folder / name for name in names]
    for place in inputs:
        if identity := _identity(place):
            is_inside = identity in above
        else:
            is_inside = bool(WILDCARD.search(str(place))) and _any_matches(written, place)
        if is_inside:
            raise InputError(
                for_display(folder),
                f"the output would become part of '{for_display(os.fspath(place))}', which the "
                "command reads as input",
                "Choose a folder outside the inputs with --out.",
                "unsafe_output",
            )


def _any_matches(files: Iterable[Path], pattern: Place) -> bool:
    """A pattern that matches a folder takes in every file below it."""
    wanted = split(os.path.realpath(pattern))
    paths = {path for file in files for path in (file, *file.parents)}
    return any(matches(split(str(path)), wanted) for path in paths)


def refuse_foreign(
    folder: Path, names: Iterable[str], ours: Collection[str], through_links: bool = False
) -> None:
    """Any file that these would replace must be one that evalpipe wrote."""
    in_the_way = set()
    for name in names:
        if name not in ours and os.path.lexists(folder / name):
            in_the_way.add(name)
        for parent in PurePosixPath(name).parents[:-1]:
            step = folder / parent
            is_open = step.is_dir() and (through_links or not step.is_symlink())
            if os.path.lexists(step) and not is_open:
                in_the_way.add(str(parent))
    if in_the_way:
        raise InputError(
            for_display(folder),
            f"this would replace {examples(sorted(in_the_way))}, which evalpipe has no record of "
            "writing",
            "Move those files, or choose another folder. --force replaces only evalpipe's own "
            "files.",
            "unsafe_output",
        )


def refuse_inputs(folder: Path, replaced: Collection[str], inputs: Iterable[Place]) -> None:
    """Inputs are compared by inode, so a link or another spelling of a path is detected too."""
    if not replaced:
        return
    read = {_identity(place) for place in inputs} - {None}
    lost = [
        name
        for name in sorted(replaced)
        if any(_identity(folder / step) in read for step in (Path(name), *Path(name).parents[:-1]))
    ]
    if lost:
        raise InputError(
            for_display(folder),
            f"this would replace {examples(lost)}, which the command reads as input",
            "Choose another folder for the output.",
            "unsafe_output",
        )


def _identity(place: Place) -> tuple[int, int] | None:
    try:
        stat = Path(place).stat()
    except (OSError, ValueError):
        return None
    return stat.st_dev, stat.st_ino
