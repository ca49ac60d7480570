"""What holds for every metric of every task. A task joins through its example config."""

import io
import re
from functools import cache

import numpy as np
import polars as pl
import pytest

from evalpipe.config.loading import load
from evalpipe.data.job import Job
from evalpipe.metrics.evidence import Stored, restore
from evalpipe.model.wording import words
from evalpipe.registry import TASKS
from evalpipe.runs.evaluation import Evaluation
from tests.conftest import EXAMPLES

RELEASED = EXAMPLES.parent.parent / "tests/fixtures/format-1-by-1.1.0"
CLINICAL = "partial_auc_0.2, partial_auc_raw_0.2, net_benefit_0.3, interventions_avoided_0.3"
POINTS = "operating_points=[{precision: 0.9}, {recall: 0.8}, {best: f1}]"
# Each task has an example of its name, and may have more.
CONFIGS = {
    n: [EXAMPLES / f"{n}.yaml"] for n in {*TASKS, *(p.stem for p in EXAMPLES.glob("*.yaml"))}
}
# These bring in the metrics that no example asks for.
CONFIGS |= {
    "clinical": [*CONFIGS["binary"], "prevalence=[0.1]", f"metrics=[{CLINICAL}]"],
    "binary thresholds": [*CONFIGS["binary"], POINTS],
    "label thresholds": [*CONFIGS["multilabel"], POINTS],
    "grades": [*CONFIGS["multiclass"], "ordered=true"],
    "imagenet": [*CONFIGS["detection"], "protocol=imagenet", "criteria=null", POINTS],
    "boundary": [*CONFIGS["panoptic"], "boundary=true"],
    "lvis": [RELEASED / "lvis/config.yaml"],
    "openimages": [RELEASED / "openimages/config.yaml"],
}
each_task = pytest.mark.parametrize("task", sorted(CONFIGS))


@cache
def example(task):
    path, *changes = CONFIGS[task]
    root = RELEASED if path.is_relative_to(RELEASED) else None
    made = Evaluation.prepare(Job(load(path, [*changes, "diagnostics=true"], root)))
    assert made.job.config.task == task or task not in TASKS
    return made


def test_every_metric_with_words_is_among_them():
    met = {name for task in CONFIGS for name, _ in values(task, example(task).evidence.plain)}
    worded = dict(words("en", "metrics"))
    families = [re.sub(r"\{\w+\}", ".+", family) for family in worded.pop("families")]
    del worded["terms"]
    assert {name for group in worded.values() for name in group} - met == set()
    assert [f for f in families if not any(re.fullmatch(f, name) for name in met)] == []


def values(task, tally, counts=True):
    made = example(task)
    metrics = made.task.catalogue(made.evidence).metrics
    return {m.key: m.compute(tally) for m in metrics if counts or not m.is_count}


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    assert sum(np.isfinite(value).any() for value in expected.values()) > len(expected) / 2
    for key, value in expected.items():
        assert np.allclose(found[key], value, rtol=1e-10, atol=1e-12, equal_nan=True), key


def some_weights(task):
    return np.random.default_rng(0).integers(0, 4, len(example(task).evidence))


def restored(task, tables):
    made = example(task)
    stored = Stored(tables, made.evidence.classes, made.method.resolved, made.job.config)
    return restore([type(made.evidence)], stored)


def with_repeats(table, weights):
    """Each sample's rows as often as its weight says, with every copy a sample of its own."""
    old = np.repeat(np.arange(len(weights)), weights)
    copies = pl.DataFrame({"sample": old}).with_row_index("copy").cast(pl.Int64)
    rows = table.cast({"sample": pl.Int64}).join(copies, "sample", maintain_order="left")
    boxes = [name for name in ("row", "object_row") if name in rows]
    rows = rows.with_columns(pl.col(boxes) * len(old) + pl.col("copy"), sample="copy").drop("copy")
    return rows if boxes else rows.sort("sample", maintain_order=True)  # boxes are by score


@each_task
def test_whole_weights_equal_repeated_rows(task):
    evidence, weights = example(task).evidence, some_weights(task)
    repeated = restored(task, {n: with_repeats(t, weights) for n, t in evidence.tables().items()})
    assert len(repeated) == weights.sum()
    assert_same(values(task, evidence.tally(weights)), values(task, repeated.plain))


@each_task
@pytest.mark.parametrize("scale", [1.0, 0.001, 0.37, 250.5])
def test_scaled_weights_leave_rates_unchanged(task, scale):
    evidence, weights = example(task).evidence, some_weights(task)
    scaled, whole = (values(task, evidence.tally(w), False) for w in (weights * scale, weights))
    # These count rows: n - 1 is in their formulas.
    for name in (
        ("sd", "median", "p90", "p95", "p99", "min", "max") if task == "measurement" else ()
    ):
        del scaled[name, False], whole[name, False]
    assert_same(scaled, whole)


@each_task
def test_a_subset_stores_the_rows_of_its_samples(task):
    evidence = example(task).evidence
    first = len(evidence) // 3
    subset = evidence.take(np.arange(first, len(evidence))).tables()
    for name, table in evidence.tables().items():
        rows = table.filter(pl.col("sample") >= first).with_columns(pl.col("sample") - first)
        assert subset[name].equals(rows), name


@each_task
def test_a_slice_equals_weights_of_0_and_1(task):
    evidence, inside = example(task).evidence, some_weights(task) > 1
    weighted = evidence.tally(inside.astype(np.int64))
    assert_same(values(task, evidence.take(np.flatnonzero(inside)).plain), values(task, weighted))


@each_task
def test_stored_tables_give_the_same_values(task):
    made, stored = example(task), {}
    for name, table in made.tables().items():
        file = io.BytesIO()
        table.write_parquet(file)
        stored[name] = pl.read_parquet(file.getvalue())
    assert_same(values(task, restored(task, stored).plain), values(task, made.evidence.plain))
