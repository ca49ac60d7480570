"""From a config's path, pattern or list of paths to the files that it means."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import NoReturn

from evalpipe.config.addresses import WILDCARD, matches, shared_start, split, unsplit
from evalpipe.io.storage.files import File, without_gz
from evalpipe.model.errors import InputError, MachineError, nearest
from evalpipe.model.roles import Role

# The rows of such files are joined end to end; any other shards are read as a folder of them.
ROW_ENDINGS = (".csv", ".tsv", ".tab", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx", ".npy")
_OTHER_ARCHIVES = re.compile(r"\.(tar(\.\w+)?|tgz|7z|rar|alz|egg|bz2|xz|zst)$", re.I)


@dataclass(frozen=True)
class Found:
    """A file or folder; or, with `shards`, those files and folders within their common folder."""

    file: File
    shards: tuple[str, ...] = ()


def find(role: Role, paths: Sequence[str], visit: str) -> Found:
    named = [File(path, visit) for path in paths]
    files = [
        _unwrapped(f) for file in named for f in files_matching(file) or _not_found(role, file)
    ]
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


def files_matching(pattern: File) -> list[File]:
    """In natural order. A path that exists is never taken for a pattern."""
    if pattern.exists():
        return [pattern]
    if not WILDCARD.search(pattern.address):
        return []
    base, rest = _existing_part(pattern)
    return sorted(_expanded(base, rest), key=_natural) if base and base.kind() == "folder" else []


def _existing_part(file: File) -> tuple[File | None, list[str]]:
    """The longest start of the address that exists, and the parts after it."""
    parts = split(file.address)
    for count in range(len(parts) - 1, 0, -1):
        if (start := File(unsplit(parts[:count]), file.visit)).exists():
            return start, parts[count:]
    return None, parts


def _not_found(role: Role, file: File) -> NoReturn:
    cause, fix = (
        "names a file or folder that does not exist",
        "Paths start from the config's folder.",
    )
    with suppress(MachineError):  # a server may refuse to list the folder
        base, rest = _existing_part(file)
        if base and base.kind() == "file":
            _refuse_other_archives(base)
        if any(map(WILDCARD.search, rest)):
            cause = "names no file that exists, and as a pattern it matches none"
        elif base and (close := nearest(rest[0], base.children())).startswith("Did"):
            fix = close
    raise InputError(file.place, f"`{role}` {cause}", fix)


def _expanded(folder: File, pattern: list[str]) -> Iterator[File]:
    first, *rest = pattern
    if first == "**":
        yield from (folder.child(n) for n in folder.walk() if matches(n.split("/"), pattern))
        return
    for name in folder.children():
        if matches([name], [first]):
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
