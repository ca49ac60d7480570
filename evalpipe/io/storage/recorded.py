"""Finds and hashes again the inputs that a run recorded, wherever they lie now."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from evalpipe.config.addresses import join, split, unsplit
from evalpipe.io.storage.files import File, new_visit
from evalpipe.model.errors import InputError, MachineError


def addresses_under(root: str, address: str) -> list[str]:
    """Where an input may lie under a new root: each end of its address, the longest first.

    The root itself comes last, since it may be the common folder of shards.
    """
    first, *parts = split(address)
    bucket = first.partition("://")[2]
    parts = [bucket, *parts] if bucket else parts
    return [join(root, "/".join(parts[start:])) for start in range(len(parts) + 1)]


def find_again(candidates: Iterable[str], names: Iterable[str] = ()) -> File | None:
    """The likeliest of these addresses. `names` are a folder's recorded files; a file has none.

    A folder must hold one of the names, or else be called as the first candidate is. Hash a file
    of the result with `found.child(name).digest()`.
    """
    visit, names, folders = new_visit(), list(names), []
    files = [File(address, visit) for address in candidates]
    for file in files:
        try:
            kind = file.kind()
            if kind == "file" and not names:
                return file
            if kind == "folder" and names:
                if any(file.child(name).exists() for name in names):
                    return file
                if file.name == files[0].name:
                    folders.append(file)
        except (InputError, MachineError):
            continue
    return next(iter(folders), None)


def moved_path(path: str, moves: Mapping[str, str]) -> str:
    """A config's path, pattern or shard, given each recorded address and where it is now."""
    parts = split(path)

    def closeness(old: str) -> tuple[bool, int]:
        """An address that the path spells out comes before one that it only matches."""
        return parts[: len(split(old))] == split(old), len(split(old))

    for old in sorted(moves, key=closeness, reverse=True):
        before = split(old)
        fitting = _fitting_start(parts, before)
        if fitting == len(before):  # shards within the recorded folder, or a pattern's one match
            return unsplit([*split(moves[old]), *parts[fitting:]])
        if fitting == len(parts) and parts[-1].lower().endswith(".zip"):  # stood for its content
            return moves[old]
        if parts[fitting : fitting + 1] == ["**"]:
            is_the_match = fitting + 1 < len(parts) and fnmatchcase(before[-1], parts[-1])
            return moves[old] if is_the_match else unsplit([*split(moves[old]), *parts[fitting:]])
    return path


def _fitting_start(pattern: list[str], parts: list[str]) -> int:
    """How many of the leading parts the pattern spells or matches."""
    for count, (wanted, part) in enumerate(zip(pattern, parts, strict=False)):
        if wanted == "**" or not (wanted == part or fnmatchcase(part, wanted)):
            return count
    return min(len(pattern), len(parts))
