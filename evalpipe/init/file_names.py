"""Finds how the names of the truth's files and the predictions' files pair up."""

import re
from collections.abc import Collection, Iterator
from itertools import product, takewhile
from pathlib import PurePosixPath

from evalpipe.init.proposal import ROLES, ConfigProposal, Reading

_SEPARATOR = re.compile(r"(?<=.)[_.-]")
_NUMBER = re.compile(r"(\d+)")
_NAMES_SAMPLED = 8

# A config line for one source, and what remains of its files' names under that line.
Naming = tuple[Reading, set[str]]


def pairing_of_names(proposal: ConfigProposal, endings: Collection[str]) -> Reading:
    """Return the simplest suffixes or patterns that pair the most files."""
    suffixes, patterns = (
        [list(namings(proposal, role, endings)) for role in ROLES]
        for namings in (_suffixes, _patterns)
    )
    truth, predicted = max(
        (*product(*suffixes), *product(*patterns)), key=lambda pair: len(pair[0][1] & pair[1][1])
    )
    return {**truth[0], **predicted[0]}


def _stems(proposal: ConfigProposal, role: str, endings: Collection[str]) -> list[str]:
    entry = proposal.entry(role)
    return [PurePosixPath(entry.stem(name)).name for name in entry.files(endings)]


def _suffixes(proposal: ConfigProposal, role: str, endings: Collection[str]) -> Iterator[Naming]:
    stems = _stems(proposal, role, endings)
    yield {}, set(stems)
    ends = {s[m.start() :] for s in stems[:_NAMES_SAMPLED] for m in _SEPARATOR.finditer(s)}
    # Cityscapes keeps colour and instance maps beside its `_labelIds` files.
    for end in sorted(ends, key=lambda end: ("label" not in end.lower(), len(end), end)):
        kept = {stem.removesuffix(end) for stem in stems if stem.endswith(end)}
        # A suffix skips the files without it, which is safe only if they show the same images.
        if role != "truth" or all(s.endswith(end) or _starts(s) & kept for s in stems):
            yield {f"{role}.suffix": (end, "the file names match once it is removed")}, kept


def _starts(stem: str) -> set[str]:
    return {stem, *(stem[: match.start()] for match in _SEPARATOR.finditer(stem))}


def _patterns(proposal: ConfigProposal, role: str, endings: Collection[str]) -> Iterator[Naming]:
    """Yield patterns that match all of a folder's files, with `*` for the parts that vary."""
    entry, stems = proposal.entry(role), _stems(proposal, role, endings)
    yield {}, set(stems)
    if entry.shards or not entry.is_folder or len(stems) < 2:
        return
    names = [entry.stored_name(name) for name in entry.files(endings)]
    extensions = {name.removeprefix(stem) for name, stem in zip(names, stems, strict=True)}
    if len(extensions) > 1 or any(char in name for name in names for char in "/*?["):
        return
    folder, extension = proposal.values[f"{role}.path"], extensions.pop()
    for pattern in filter(None, (_varying_numbers(stems), _varying_middle(stems))):
        regex = re.compile("(.*)".join(map(re.escape, pattern.split("*"))))
        matches = filter(None, map(regex.fullmatch, stems))
        why = "the files pair up by what `*` matches"
        path = {f"{role}.path": (f"{folder}/{pattern}{extension}", why)}
        yield path if pattern != "*" else {}, {"/".join(match.groups()) for match in matches}


def _varying_numbers(stems: list[str]) -> str | None:
    """Return a pattern such as `case*-seg-*`, if the names differ only in their numbers."""
    parts = [_NUMBER.split(stem) for stem in stems]
    if len({tuple(own[::2]) for own in parts}) > 1:
        return None
    columns = map(set, zip(*parts, strict=True))
    return "".join(column.pop() if len(column) == 1 else "*" for column in columns)


def _varying_middle(stems: list[str]) -> str:
    """Return a pattern such as `mask_*`, from the words that all names start or end with."""
    start = re.sub(r"[^_.-]*$", "", _common_start(stems))
    end = _common_start([stem.removeprefix(start)[::-1] for stem in stems])[::-1]
    return f"{start}*{re.sub(r'^[^_.-]*', '', end)}"


def _common_start(texts: list[str]) -> str:
    shared = takewhile(lambda chars: len(set(chars)) == 1, zip(*texts, strict=False))
    return "".join(chars[0] for chars in shared)
