"""A run's samples and items as scripts, since a page on disk may load nothing else."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Array
from evalpipe.metrics.class_numbers import as_indices
from evalpipe.metrics.items import Items
from evalpipe.model import wording
from evalpipe.model.resources.palette import class_colours
from evalpipe.report.language import Words
from evalpipe.runs.folder.run_folder import RunFolder

_SLICE = "slice."
_SIDES = ["truth", "predicted"]


def script(name: str, content: object) -> bytes:
    """JSON inside a string is parsed far faster than the same data as code."""
    text = msgspec.json.encode(msgspec.json.encode(content).decode())
    return b'explorerData["%s"] = JSON.parse(%s);\n' % (name.encode(), text)


def run_content(
    run: RunFolder, samples: pl.DataFrame, pictures: Mapping[int, Any], language: str
) -> dict[str, Any]:
    results, t = run.results, Words.of(run, language)
    metric = results.method.class_metric
    colours = class_colours(len(results.classes))
    slices = {}
    for column in samples.columns:
        if (name := column.removeprefix(_SLICE)) in results.slices and name != column:
            values = list(results.slices[name])
            slices[name] = {
                "values": values,
                "labels": [wording.printable(t.slice_name(name, value)) for value in values],
                "ofSample": _packed(as_indices(values, samples.get_column(column)), "int32"),
            }
    return {
        "name": wording.printable(run.manifest.name),
        "reportId": run.manifest.report_id,
        "words": wording.words(language, "explorer"),
        "counts": results.shown_as.counts,
        "isWeighted": results.method.is_weighted,
        "ids": [wording.printable(name) for name in samples["id"].cast(pl.String)],
        "classes": [
            {
                "name": wording.printable(name),
                "value": entry.metrics[metric].value if metric else None,
                "colour": f"#{bytes(colour).hex()}",
            }
            for (name, entry), colour in zip(results.classes.items(), colours, strict=True)
        ],
        "classMetric": t.metric(metric) if metric else "",
        "lowerIsBetter": bool(metric and results.method.metrics[metric].direction == "lower"),
        "kinds": [{"code": code, "label": t.named("error_kinds", code)} for code in kinds_of(run)],
        "slices": slices,
        "baselines": [wording.printable(name) for name in results.comparisons],
        "frames": {
            side: _packed(samples[side].cast(pl.Float64).to_numpy(), "float32")
            for side in ("width", "height")
            if side in samples
        },
        "pictures": pictures,
    }


def kinds_of(run: RunFolder) -> list[str]:
    diagnostics = run.results.diagnostics
    return list(diagnostics.errors.kinds) if diagnostics and diagnostics.errors else []


def items_content(items: Items, classes: Sequence[str], kinds: Sequence[str]) -> dict[str, Any]:
    """Classes, kinds and sides as positions; -1 is none, and the kind past the last, ignored."""
    rows = items.rows

    def positions(column: str, names: Sequence[str]) -> dict[str, str]:
        if rows[column].null_count() == len(rows):
            found = np.full(len(rows), -1)
        else:
            found = as_indices(names, rows[column])
        dtype = "int8" if len(names) < 128 else "int32"
        return _packed(np.where(found < len(names), found, -1), dtype)

    def numbers(column: str, dtype: str) -> dict[str, str]:
        return _packed(rows[column].cast(pl.Float64).to_numpy(), dtype)

    is_whole = bool(rows["weight"].cast(pl.Float64).is_in([0.0, 1.0]).all())
    columns = {
        "sample": _packed(rows["sample"].to_numpy(), "int32"),
        **{name: positions(name, classes) for name in ("truth", "predicted", "otherwise")},
        "confusedWith": positions("confused_with", classes),
        "kind": positions("kind", [*kinds, "ignored"]),
        "side": positions("side", _SIDES),
        "taken": _packed(rows["taken"].to_numpy(), "int8"),
        "weight": numbers("weight", "int8" if is_whole else "float64"),
        "score": numbers("score", "float64"),
        "suspicion": numbers("suspicion", "float32"),
    }
    if rows["side"].null_count() < len(rows):
        columns |= {name: numbers(name, "float32") for name in ("x", "y", "w", "h")}
    positive = None if items.positive is None else list(classes).index(items.positive)
    return {"columns": columns, "threshold": items.threshold, "positive": positive}


def _packed(values: Array, dtype: str) -> dict[str, str]:
    data = values.astype(np.dtype(dtype).newbyteorder("<")).tobytes()
    return {"type": dtype, "base64": base64.b64encode(data).decode()}
