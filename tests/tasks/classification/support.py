"""Short ways to run a classification on data written in the test."""

import msgspec
import polars as pl
import pytest

from evalpipe import InputError, evaluate


def record(truth, predictions, task="multiclass", **settings):
    """The record as JSON data. A list, or a dict of lists, is a table with ids 0, 1, 2 ..."""
    config = {"task": task, "truth": _source(truth), "predictions": _source(predictions)}
    results = evaluate({**config, "intervals": False, "diagnostics": True, **settings})
    return msgspec.json.decode(msgspec.json.encode(results))


def binary(truth, scores, **settings):
    return record(truth, {"score": scores}, "binary", **settings)


def refusal(*arguments, **settings):
    with pytest.raises(InputError) as caught:
        record(*arguments, **settings)
    return str(caught.value)


def values(results):
    return {name: entry["value"] for name, entry in results["metrics"].items()}


def per_class(results, metric):
    return [entry["metrics"][metric]["value"] for entry in results["classes"].values()]


def findings(results):
    return {finding["code"]: finding for finding in results["findings"]}


def confusion(results):
    sparse = results["diagnostics"]["confusion"]
    classes, *columns = sparse.values()
    dense = [[0] * len(classes) for _ in classes]
    for row, column, count in zip(*columns, strict=True):
        dense[row][column] = count
    return dense


def _source(data):
    data = {"label": data} if isinstance(data, list) else data
    if isinstance(data, dict) and not {"path", "data"} & set(data):
        frame = pl.DataFrame(data, strict=False)
        return frame if "id" in data else frame.with_row_index("id")
    return data
