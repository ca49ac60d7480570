"""CSV files that hold, in full precision, everything that the report shortens."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from evalpipe.model.results import Difference, Results, Value
from evalpipe.model.results.diagnostics import DataTable
from evalpipe.model.wording import printable
from evalpipe.report.estimates import estimates

Rows = Iterable[Sequence[object]]
Table = tuple[Sequence[str], list[Sequence[object]]]

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
_VALUE = ("value", "ci_low", "ci_high", "reason")
DIFFERENCE = ("baseline_value", "difference", "ci_low", "ci_high", "p_value", "p_holm")


def to_csv(heads: Sequence[str], rows: Rows) -> bytes:
    """With a byte-order mark for Excel, and no text that it or a terminal would act on."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (heads, *rows):
        writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue().encode("utf-8-sig")


def _inert(text: str) -> str:
    return f"'{printable(text)}" if _FORMULA.match(text) else printable(text)


def _value(value: Value) -> tuple[object, ...]:
    return (value.value, *(value.ci or (None, None)), value.reason or value.ci_reason)


def difference_cells(entry: Difference) -> tuple[object, ...]:
    return (
        entry.baseline,
        entry.difference,
        *(entry.ci or (None, None)),
        entry.p_value,
        entry.p_holm,
    )


def spreadsheets(results: Results) -> dict[str, bytes]:
    tables = {name: make(results) for name, make in _TABLES.items()}
    own_tables = results.diagnostics.exhibits if results.diagnostics else []
    tables |= {csv_name(own_tables, e): (e.columns, list(e.rows)) for e in own_tables}
    return {
        f"tables/{name}.csv": to_csv(heads, rows) for name, (heads, rows) in tables.items() if rows
    }


def csv_name(own_tables: Sequence[DataTable], table: DataTable) -> str:
    """Its name, numbered where another table has that too."""
    stems = [re.sub(r"[^a-z0-9_]", "_", other.name.lower()) for other in own_tables]
    at = next(i for i, other in enumerate(own_tables) if other is table)
    earlier = [*_TABLES, *stems[:at]].count(stems[at])
    return f"{stems[at]}-{earlier + 1}" if earlier else stems[at]


def _metrics(results: Results) -> Table:
    return ("metric", *_VALUE), [(name, *_value(v)) for name, v in results.metrics.items()]


def _classes(results: Results) -> Table:
    classes = results.classes
    columns: dict[str, list[object]] = {
        "class": list(classes),
        "support": [entry.support for entry in classes.values()],
    }
    for name in next((entry.metrics for entry in classes.values()), {}):
        values = [entry.metrics[name] for entry in classes.values()]
        columns[name] = [value.value for value in values]
        if any(value.ci for value in values):
            columns[f"{name}_ci_low"] = [value.ci and value.ci[0] for value in values]
            columns[f"{name}_ci_high"] = [value.ci and value.ci[1] for value in values]
    if any(entry.units is not None for entry in classes.values()):
        columns["units"] = [entry.units for entry in classes.values()]
    return list(columns), list(zip(*columns.values(), strict=True))


def _slices(results: Results) -> Table:
    return ("column", "slice", "samples", "metric", *_VALUE), [
        (column, key, entry.samples, name, *_value(value))
        for column, entries in results.slices.items()
        for key, entry in entries.items()
        for name, value in entry.metrics.items()
    ]


def _slice_counts(results: Results) -> Table:
    return ("column", "slice", "class", "support", "units"), [
        (column, key, name, support, entry.class_units.get(name))
        for column, entries in results.slices.items()
        for key, entry in entries.items()
        for name, support in entry.support.items()
    ]


def _comparisons(results: Results) -> Table:
    return ("baseline", "class", "metric", *DIFFERENCE), [
        (baseline, scope, name, *difference_cells(entry))
        for baseline, comparison in results.comparisons.items()
        for scope, entries in (("", comparison.metrics), *comparison.classes.items())
        for name, entry in entries.items()
    ]


def _intervals(results: Results) -> Table:
    """All that is needed to compute each interval again."""
    fields = ("ci_method", "standard_error", "se_method", "degrees_of_freedom", "units")
    heads = ("metric", "class", "slice", "baseline", "value", "ci_low", "ci_high", *fields)
    rows: list[Sequence[object]] = []
    for found in estimates(results):
        if (entry := found.entry).ci:
            where = found.metric, found.class_name, ": ".join(found.slice or ()), found.baseline
            counts = (
                (entry.n_effective, None, None)
                if isinstance(entry, Value)
                else (None, *(entry.discordant or (None, None)))
            )
            rows.append(
                (*where, found.number, *entry.ci, *(getattr(entry, f) for f in fields), *counts)
            )
    return (*heads, "n_effective", "only_model", "only_baseline"), rows


def _criteria(results: Results) -> Table:
    rows: list[Sequence[object]] = []
    for c in results.criteria:
        where = "".join(f"{column}: {value}" for column, value in (c.slice or {}).items())
        where = where if c.gap is None else f"gap by {c.gap}"
        found = (c.value, *(c.ci or (None, None)), c.reason, c.verdict, c.required)
        rows.append((c.metric, c.class_name, where, c.baseline, c.min, c.max, *found))
    heads = ("metric", "class", "slice", "baseline", "min", "max", *_VALUE, "verdict", "required")
    return heads, rows


def _gaps(results: Results) -> Table:
    return ("column", "metric", "class", "highest", "lowest", "ratio", *_VALUE), [
        (g.column, g.metric, g.class_name, g.highest, g.lowest, g.ratio, *_value(g))
        for g in results.gaps
    ]


def _confusion(results: Results) -> Table:
    heads = ("truth", "predicted", "count")
    if results.diagnostics is None or (found := results.diagnostics.confusion) is None:
        return heads, []
    labels = [*found.labels, None]
    cells = zip(found.truth, found.predicted, found.counts, strict=True)
    return heads, [(labels[row], labels[column], count) for row, column, count in cells]


_TABLES = {
    "metrics": _metrics,
    "classes": _classes,
    "slices": _slices,
    "slice_counts": _slice_counts,
    "gaps": _gaps,
    "comparisons": _comparisons,
    "intervals": _intervals,
    "criteria": _criteria,
    "confusion": _confusion,
}
