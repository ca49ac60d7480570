"""Every value and difference in a record, wherever it stands."""

from collections.abc import Iterator
from typing import NamedTuple

from evalpipe.model.results import Difference, Results, SliceResult, Value


class Estimate(NamedTuple):
    metric: str
    entry: Value | Difference
    class_name: str | None = None
    slice: tuple[str, str] | None = None  # the column and its value
    baseline: str | None = None

    @property
    def number(self) -> float | None:
        return self.entry.value if isinstance(self.entry, Value) else self.entry.difference


def estimates(results: Results) -> Iterator[Estimate]:
    """Without the gaps between slices, which are made from these."""
    scopes: list[tuple[tuple[str, str] | None, Results | SliceResult]] = [(None, results)]
    scopes += (((c, name), s) for c, cut in results.slices.items() for name, s in cut.items())
    for where, scope in scopes:
        by_class = {name: entry.metrics for name, entry in scope.classes.items()}
        for name, values in ((None, scope.metrics), *by_class.items()):
            yield from (Estimate(metric, v, name, where) for metric, v in values.items())
        for baseline, other in scope.comparisons.items():
            for name, found in ((None, other.metrics), *other.classes.items()):
                yield from (Estimate(m, d, name, where, baseline) for m, d in found.items())
