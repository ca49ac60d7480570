"""The explorer's files. Data goes into scripts, since a page on disk may load nothing else."""

import base64
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Array
from evalpipe.metrics.class_numbers import as_indices
from evalpipe.model import wording
from evalpipe.model.items import Drawing, Items
from evalpipe.model.resources.files import TEMPLATES
from evalpipe.model.resources.palette import OUTCOME_COLOURS, class_colours
from evalpipe.report.fonts import cut_faces
from evalpipe.report.language import Words
from evalpipe.report.templating import Templates
from evalpipe.runs.folder.run_folder import RunFolder

INDEX = "index.html"
SLICE = "slice."
_SIDES = ["truth", "predicted"]
_COUNTED_BY = ("truth", "predicted", "otherwise", "taken", "kind", "side", "confused_with")
_HANGUL = re.compile("[\u1100-\u11ff\u3130-\u318f\uac00-\ud7a3]")


def explorer_files(
    run: RunFolder,
    samples: pl.DataFrame,
    total: int,
    items: Items,
    baselines: Mapping[str, Items],
    pictures: Mapping[int, Any],
    language: str,
) -> dict[str, bytes]:
    """`samples` has those that are listed, of `total`. Rows without an id stand for the others."""
    kinds = _kinds(run, items, language)
    content = _run_content(run, samples, items, language) | {
        "total": total,
        "kinds": kinds,
        "baselines": [wording.printable(name) for name in baselines],
        "pictures": pictures,
    }
    files = {"data/run.js": script("data/run", content)}
    names = ["model", *(f"baseline-{number}" for number in range(1, len(baselines) + 1))]
    for name, model in zip(names, [items, *baselines.values()], strict=True):
        columns = _items_content(run, model, [kind["code"] for kind in kinds])
        files[f"data/{name}.js"] = script(f"data/{name}", columns)
    files[INDEX] = (
        Templates()
        .render(
            "explorer/index.html.j2",
            language=language,
            w=content["words"],
            manifest=run.manifest,
        )
        .encode()
    )
    files["page/theme.css"] = _theme(files["data/run.js"].decode()).encode()
    parts = [*(TEMPLATES / "explorer").glob("*.js"), *(TEMPLATES / "explorer").glob("*.css")]
    return files | {f"page/{part.name}": part.read_bytes() for part in parts}


def script(name: str, content: object) -> bytes:
    """JSON inside a string is parsed far faster than the same data as code."""
    text = msgspec.json.encode(msgspec.json.encode(content).decode())
    return b'explorerData["%s"] = JSON.parse(%s);\n' % (name.encode(), text)


def drawing_content(drawing: Drawing) -> dict[str, Any]:
    """The shapes are a list: the model's, and then each baseline's."""
    return {**vars(drawing), "shapes": list(drawing.shapes.values())}


def summed(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for all the items that no count and no filter can tell apart."""
    keys = [*_COUNTED_BY, *(name for name in rows.columns if name.startswith(SLICE))]
    counted = rows.filter(pl.col("weight") > 0).cast({"weight": pl.Float64})
    return counted.group_by(keys).agg(pl.col("weight").sum()).sort(keys)


def with_unlisted(
    samples: pl.DataFrame, items: Items, sums: pl.DataFrame
) -> tuple[pl.DataFrame, Items]:
    """Each sum becomes a sample without an id, so that the page's counts stay the run's."""
    sums = sums.with_row_index("sample", offset=len(samples))
    slices = [name for name in samples.columns if name.startswith(SLICE)]
    samples = pl.concat([samples, sums.select("sample", *slices)], how="diagonal_relaxed")
    rows = pl.concat([items.rows, Items.of(sums).rows], how="diagonal_relaxed")
    return samples, replace(items, rows=rows, lowest_threshold=math.inf)


def _theme(text: str) -> str:
    """The reports' colours, and their font if there is Hangul, which many machines cannot show."""
    colours = (f"--{name}: {_hex(colour)};" for name, colour in OUTCOME_COLOURS.items())
    hangul = "".join(set(_HANGUL.findall(text)))
    return f":root {{ {' '.join(colours)} }}\n{cut_faces(hangul) if hangul else ''}"


def _run_content(
    run: RunFolder, samples: pl.DataFrame, items: Items, language: str
) -> dict[str, Any]:
    results, t = run.results, Words.of(run, language)
    metric, words = results.method.class_metric, wording.words(language, "explorer")
    colours = class_colours(len(results.classes))
    slices = []
    for name, by_value in results.slices.items():
        column, values = SLICE + name, list(by_value)
        if column in samples or column in items.rows:
            labels = [wording.printable(t.slice_name(name, value)) for value in values]
            of_sample = _positions(samples[column], values) if column in samples else None
            slices.append({"name": name, "values": values, "labels": labels, "ofSample": of_sample})
    return {
        "name": wording.printable(run.manifest.name),
        "reportId": run.manifest.report_id,
        "words": words | words["by_wording"].get(results.shown_as.wording, {}),
        "counts": results.shown_as.counts,
        "isWeighted": results.method.is_weighted,
        "unit": getattr(results.method.metrics[results.method.headline[0]], "unit", None),
        "ids": [wording.printable(name) for name in samples["id"].drop_nulls().cast(pl.String)],
        "size": len(samples),
        "classes": [
            {
                "name": wording.printable(name),
                "value": entry.metrics[metric].value if metric else None,
                "colour": _hex(colour),
            }
            for (name, entry), colour in zip(results.classes.items(), colours, strict=True)
        ],
        "classMetric": t.metric(metric) if metric else "",
        "lowerIsBetter": bool(metric and results.method.metrics[metric].direction == "lower"),
        "slices": slices,
        "frames": {
            side: _numbers(samples[side], "float32")
            for side in ("width", "height")
            if side in samples
        },
    }


def _kinds(run: RunFolder, items: Items, language: str) -> list[dict[str, Any]]:
    """The report's kinds of error, and then those that only a threshold brings."""
    diagnostics, t = run.results.diagnostics, Words.of(run, language)
    if not diagnostics or not diagnostics.errors:
        return []
    reported, own = diagnostics.errors.kinds, wording.words(language, "explorer")["kind_names"]
    present = set(items.rows["kind"].unique())
    return [
        {
            "code": code,
            "label": own.get(code) or t.named("error_kinds", code),
            "isReported": code in reported,
        }
        for code in dict.fromkeys([*reported, *(code for code in own if code in present)])
    ]


def _items_content(run: RunFolder, items: Items, kinds: Sequence[str]) -> dict[str, Any]:
    """Classes, kinds and sides become positions. The kind past the last is `ignored`."""
    rows, classes = items.rows, list(run.results.classes)
    is_whole = bool(rows["weight"].cast(pl.Float64).is_in([0.0, 1.0]).all())
    columns = {
        "sample": _numbers(rows["sample"], "int32"),
        **{name: _positions(rows[name], classes) for name in ("truth", "predicted", "otherwise")},
        "confusedWith": _positions(rows["confused_with"], classes),
        "kind": _positions(rows["kind"], [*kinds, "ignored"]),
        "side": _positions(rows["side"], _SIDES),
        "taken": _numbers(rows["taken"], "int8"),
        "weight": _numbers(rows["weight"], "int8" if is_whole else "float64"),
        "score": _numbers(rows["score"], "float64"),
        "suspicion": _numbers(rows["suspicion"], "float32"),
    }
    if not rows["side"].is_null().all():
        columns["partner"] = _numbers(rows["partner"].fill_null(0), "int32")
    if not rows["x"].is_null().all():
        columns |= {name: _numbers(rows[name], "float32") for name in ("x", "y", "w", "h")}
    if not rows["value"].is_null().all():
        named = {"trueValue": "true_value", "value": "value", "error": "error"}
        columns |= {name: _numbers(rows[column], "float64") for name, column in named.items()}
    lowest, has_scores = items.lowest_threshold, not rows["score"].is_null().all()
    return {
        "columns": columns,
        "slices": {
            name: _positions(rows[SLICE + name], list(values))
            for name, values in run.results.slices.items()
            if SLICE + name in rows
        },
        "threshold": items.threshold,
        "hasClassThresholds": items.class_thresholds,
        "hasDecisions": items.has_decisions,
        "hasScores": has_scores,
        "hasSlider": has_scores and lowest != math.inf,
        "lowestThreshold": lowest,
        "positive": None if items.positive is None else classes.index(items.positive),
    }


def _positions(column: pl.Series, names: Sequence[str]) -> dict[str, str]:
    """A null, or a value that is not among the names, becomes -1."""
    found = np.full(len(column), -1) if column.is_null().all() else as_indices(names, column)
    return _packed(np.where(found < len(names), found, -1), "int8" if len(names) < 128 else "int32")


def _numbers(column: pl.Series, dtype: str) -> dict[str, str]:
    return _packed(column.cast(pl.Float64).to_numpy(), dtype)


def _packed(values: Array, dtype: str) -> dict[str, str]:
    data = values.astype(np.dtype(dtype).newbyteorder("<")).tobytes()
    return {"type": dtype, "base64": base64.b64encode(data).decode()}


def _hex(colour: Sequence[int]) -> str:
    return f"#{bytes(colour).hex()}"
