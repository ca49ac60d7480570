"""From a config's path, pattern or list of paths to the files that it means."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import PurePosixPath

from evalpipe.config.addresses import shared_start, split, unsplit
from evalpipe.io.storage.files import File, without_gz
from evalpipe.model.errors import InputError, nearest
from evalpipe.model.roles import Role

# The rows of such files are joined end to end; any other shards are read as a folder of them.
ROW_ENDINGS = (".csv", ".tsv", ".tab", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx", ".npy")
_MAGIC = re.compile(r"[*?[]")
_OTHER_ARCHIVES = re.compile(r"\.(tar(\.\w+)?|tgz|7z|rar|alz|egg|bz2|xz|zst)$", re.I)


@dataclass(frozen=True)
class Found:
    """A file or folder; or, with `shards`, those files and folders within their common folder."""

    file: File
    shards: tuple[str, ...] = ()


def find(role: Role, paths: Sequence[str], visit: str) -> Found:
    files = [_unwrapped(file) for path in paths for file in _matches(role, File(path, visit))]
    if len(files) == 1:
        return Found(files[0])
    parts = [split(file.address) for file in files]
    _refuse_repeats(role, files, parts)
    depth = shared_start(parts)
    if depth == 0:
        raise InputError(
            files[0].place,
            f"the shards of `{role}` do not all lie on one drive or in one bucket",
            "Bring them together.",
        )
    shards = tuple("/".join(own[depth:]) for own in parts)
    return Found(File(unsplit(parts[0][:depth]), visit), shards)


def _refuse_repeats(role: Role, files: list[File], parts: list[list[str]]) -> None:
    ordered = sorted(range(len(files)), key=lambda at: parts[at])
    for before, after in pairwise(ordered):
        is_within = parts[after][: len(parts[before])] == parts[before]
        if is_within or without_gz(files[after].address) == files[before].address:
            raise InputError(
                files[after].place,
                f"`{role}` takes it twice, so its rows would count twice",
                "Name each shard once.",
            )


def _matches(role: Role, file: File) -> list[File]:
    if file.exists():
        return [file]
    parts = split(file.address)
    starts = (File(unsplit(parts[:n]), file.visit) for n in range(len(parts) - 1, 0, -1))
    base = next((start for start in starts if start.exists()), None)
    rest = parts[len(split(base.address)) :] if base else []
    if base is not None and base.kind() == "file":
        _refuse_other_archives(base)
    if base is not None and any(map(_MAGIC.search, rest)):
        if matched := sorted(_expanded(base, rest), key=_natural):
            return matched
        raise InputError(
            file.place,
            f"`{role}` names no file that exists, and as a pattern it matches none",
            "Paths start from the config's folder.",
        )
    close = nearest(rest[0], base.children()) if base and rest else ""
    raise InputError(
        file.place,
        f"`{role}` names a file or folder that does not exist",
        close if close.startswith("Did") else "Paths start from the config's folder.",
    )


def _expanded(folder: File, pattern: list[str]) -> Iterator[File]:
    first, *rest = pattern
    if first == "**":
        below = "/".join(rest) or "*"
        yield from (folder.child(n) for n in folder.walk() if PurePosixPath(n).match(below))
        return
    for name in folder.children():
        if name == first or fnmatchcase(name, first):
            child = folder.child(name)
            if not rest:
                yield child
            elif child.kind() == "folder":
                yield from _expanded(child, rest)


def _natural(file: File) -> list[int | str]:
    """Sorts `part-2` before `part-10`."""
    pieces = re.split(r"([0-9]{1,18})", file.address)
    return [*(int(piece) if i % 2 else piece for i, piece in enumerate(pieces)), -1, file.address]


def _unwrapped(file: File) -> File:
    """A zip that holds a single table or JSON file, or a single folder, stands for that."""
    if not file.name.lower().endswith(".zip"):
        if _OTHER_ARCHIVES.search(file.name) and file.kind() == "file":
            _refuse_other_archives(file)
        return file
    names = file.children()
    if len(names) != 1 or not file.is_in_zip():
        return file
    only = file.child(names[0])
    is_table = without_gz(only.name).lower().endswith((*ROW_ENDINGS, ".json"))
    return only if is_table or only.kind() == "folder" else file


def _refuse_other_archives(file: File) -> None:
    if match := _OTHER_ARCHIVES.search(file.name):
        raise InputError(
            file.place,
            f"{match[0]} files are not read; zip and gzip are",
            "Unpack it, and name what it holds.",
        )
