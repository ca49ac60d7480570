"""Finds the image that another file refers to by path, file name or number."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Ints

# Every extension is removed, so that b.png.jpg and its stem, b.png, have the same key.
_ENDING = re.compile(
    r"(\.(jpe?g|jpe|jfif|jp2|jpeg2000|png|bmp|tiff?|webp|gif|avif|hei[cf]|dng|mpo|p[bfgnp]m|npy|dcm"
    r"|xml|txt|json))+$",
    re.IGNORECASE,
)
_AMBIGUOUS = -2


def path_key(name: str) -> str:
    return _ENDING.sub("", unicodedata.normalize("NFC", name).replace("\\", "/")).removeprefix("./")


def stem_key(name: str) -> str:
    return path_key(name).rpartition("/")[2]


def _tail_key(name: str) -> str:
    return "/".join(path_key(name).split("/")[-2:])


def _number_key(name: str) -> str:
    """Turn `000042` into `42`, as COCO results must write it."""
    stem = name if name.isdigit() else stem_key(name)
    return stem.lstrip("0") or "0" if stem.isdigit() else stem


_RULES: tuple[Callable[[str], str], ...] = (str, path_key, _tail_key, stem_key, _number_key)


class ImageIndex:
    def __init__(self, names: Sequence[str], ids: Sequence[str] | None = None) -> None:
        self.names, self.ids = names, ids
        self._tables: dict[Callable[[str], str], dict[str, int]] = {}

    def find(self, references: Sequence[str], ids_first: bool = False) -> Ints:
        """Return each reference's image, or -1, by the strictest rule that finds the most."""
        ways: list[Callable[[Sequence[str]], Ints]] = [partial(self._by_name, r) for r in _RULES]
        if self.ids is not None:
            ways.insert(0 if ids_first else len(ways) - 1, self._by_id)
        best: Ints = np.full(len(references), -1)
        for way in ways:
            found = way(references)
            if (found >= 0).sum() > (best >= 0).sum():
                best = found
            # If half of the references are known ids, all are ids, and the others are errors.
            if (best >= 0).all() or (way == self._by_id == ways[0] and (best >= 0).mean() >= 0.5):
                break
        return best

    def find_rows(self, references: pl.Series) -> Ints:
        """Like `find`, for a column in which references repeat."""
        distinct = references.unique(maintain_order=True)
        return looked_up(references, distinct, self.find(distinct.cast(pl.String).to_list()))

    def doubt(self, references: Sequence[str], found: Ints, ids_first: bool) -> str | None:
        """Return a finding's code if the references fit as names and as other images' ids."""
        if self.ids is None or not references:
            return None
        by_id = self._by_id(references)
        valid = by_id >= 0
        if (by_id != found)[valid].any():
            return "names_or_ids" if ids_first or valid.all() else None
        if not valid.all():
            return None
        by_name = self._by_name(_number_key, references)
        return "ids_or_names" if (by_name >= 0).all() and (by_name != by_id).any() else None

    @cached_property
    def _id_table(self) -> dict[str, int]:
        return {key: index for index, key in enumerate(self.ids or ())}

    def _by_id(self, references: Sequence[str]) -> Ints:
        return np.array([self._id_table.get(r, -1) for r in references], np.int64)

    def _by_name(self, rule: Callable[[str], str], references: Sequence[str]) -> Ints:
        if rule not in self._tables:
            table = self._tables[rule] = {}
            for index, key in enumerate(map(rule, self.names)):
                table[key] = _AMBIGUOUS if key in table else index
        found = np.array([self._tables[rule].get(rule(r), -1) for r in references], np.int64)
        # Two references that find one image, such as a/1.jpg and b/1.jpg, are different images.
        shared = np.bincount(found[found >= 0], minlength=len(self.names) + 1) > 1
        return np.where((found >= 0) & ~shared[np.maximum(found, 0)], found, -1)


def looked_up(column: pl.Series, keys: pl.Series, values: Ints) -> Ints:
    """Return the value of each row's key."""
    # With nothing to replace, Polars keeps the column's type whatever `return_dtype` says.
    return column.replace_strict(keys, values, return_dtype=pl.Int64).cast(pl.Int64).to_numpy()


def without_suffix(names: Sequence[str], suffix: str | None) -> list[str]:
    if not suffix:
        return list(names)
    return [path_key(name.removesuffix(suffix)).removesuffix(suffix) for name in names]
