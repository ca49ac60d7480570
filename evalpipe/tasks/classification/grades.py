"""Classes in a stated order: the whole scale, and grades cut from a continuous output."""

import numpy as np

from evalpipe.data.job import Job
from evalpipe.io.formats.labels import whole
from evalpipe.io.formats.samples import PREDICTED_HEADERS, SCORE_HEADERS
from evalpipe.metrics.score_precision import in_precision_of
from evalpipe.model.errors import InputError, examples
from evalpipe.tasks.classification.model_source import ModelSource, Predictions


def refuse_unknown_order(job: Job, classes: list[str]) -> None:
    """Names have no order of their own, and a grade that no sample has still counts as a step."""
    if job.config.classes is not None:
        return
    numbers = [whole(name) for name in classes]
    first = numbers[0]
    if first is None or numbers != list(range(first, first + len(numbers))):
        raise InputError(
            job.loaded.place("ordered"),
            f"the labels {examples(classes)} do not give the whole scale in order",
            "List every grade in `classes`, from the lowest to the highest.",
        )


def cut_into_grades(model: ModelSource, taken: set[str | None]) -> Predictions:
    """A value on a cut goes up."""
    table, cuts, grades = model.table, model.source.cuts or [], model.class_map.ordered()
    if len(cuts) != len(grades) - 1:
        raise InputError(
            model.place,
            f"{len(grades)} grades need {len(grades) - 1} `cuts`, not {len(cuts)}",
            "Give one cut between each grade and the next.",
        )
    role = "label" if "label" in model.source.columns else "score"
    usual = [*SCORE_HEADERS, *PREDICTED_HEADERS]
    column = "values" if model.rows.is_array else table.choose(role, usual, taken)
    if column is None or model.rows.matrix is not None:
        raise InputError(
            model.place,
            "`cuts` needs one number a sample",
            "Name its column with `columns: {score: ...}`, or remove `cuts`.",
        )
    values = table.numbers(column, optional=not model.rows.is_array).to_numpy()
    cuts = [in_precision_of(values, cut) for cut in cuts]
    codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right"))
    return Predictions(model.rows, names=list(grades), codes=codes)
