"""Finds and hashes again the inputs that a run recorded, wherever they lie now."""

from collections.abc import Iterable, Iterator, Mapping

from evalpipe.config.addresses import join, matches, split, unsplit
from evalpipe.io.storage.files import File, new_visit
from evalpipe.io.storage.shards import files_matching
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

    candidates = []
    for old in sorted(moves, key=closeness, reverse=True):
        before, now = split(old), split(moves[old])
        candidates += [unsplit([*now, *rest]) for rest in _remainders(parts, before)]
        if parts[-1].lower().endswith(".zip") and matches(before[: len(parts)], parts):
            candidates.append(moves[old])  # the zip stood for its only file or folder
    # With `**`, a pattern can reach a recorded address in several ways.
    found = (new for new in candidates if "**" not in parts or files_matching(File(new)))
    return next(found, candidates[0] if candidates else path)


def _remainders(pattern: list[str], folder: list[str]) -> Iterator[list[str]]:
    """What is left of the pattern, for each way in which its start matches the folder."""
    for used in range(1, len(pattern) + 1):
        if pattern[used - 1] != "**":
            if matches(folder, pattern[:used]):
                yield pattern[used:]
        elif matches([*folder, "any"], pattern[:used]):
            yield pattern[used - 1 :]
