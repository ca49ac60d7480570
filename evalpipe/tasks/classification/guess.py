"""Fills in a config for one label or value per sample. It chooses the task with the columns."""

from contextlib import suppress

import numpy as np
import polars as pl

from evalpipe.init.nearby_files import class_lists
from evalpipe.init.proposal import ConfigProposal
from evalpipe.init.unknown_json import map_samples
from evalpipe.io.formats import column_roles as words
from evalpipe.io.formats.labels import natural_order, plain_numbers
from evalpipe.io.formats.ranked_lists import find_ranked_lists
from evalpipe.io.formats.samples import score_matrix
from evalpipe.io.formats.tables.table import fold
from evalpipe.metrics.arrays import Array
from evalpipe.model.errors import InputError, Problems
from evalpipe.tasks.classification.truth import label_series
from evalpipe.tasks.rows.guess_columns import (
    Model,
    add_baselines,
    class_models,
    guess_threshold,
    is_marked,
    truth_as_predicted,
    truth_by_content,
    value_models,
)
from evalpipe.tasks.rows.reading import ByHeader, headed_alike, wide_readings
from evalpipe.tasks.rows.survey import Column, TableSurvey, guess_score_type

_MANY_VALUES = 20  # whole numbers, past which near misses suggest a quantity
_MOST_GRADES, _FEWEST_MISSES = 10, 10
_POSITIVE_WORDS = {
    "yes": "no",
    "y": "n",
    "positive": "negative",
    "pos": "neg",
    "1": "-1",
    "양성": "음성",
}


def recognises(proposal: ConfigProposal) -> bool:
    return True  # whatever no other task takes


def fill(proposal: ConfigProposal, task: str | None) -> None:
    if task:
        proposal.guess("task", task, "")
    map_samples(proposal, "truth", "predictions")
    map_samples(proposal, "predictions", "truth")
    survey = TableSurvey(proposal)
    labels, why = _truth(survey)
    truth = Column(survey.truth.table, labels.gather(survey.truth_rows))
    taken = {labels.name, *survey.truth.table.used} if survey.shared else set()
    free = [column for name, column in survey.model_columns.items() if name not in taken]
    if task == "regression" or (not task and _is_regression(survey, truth, free)):
        proposal.guess("task", "regression", "" if task else "the values are quantities")
        role = "value"
    else:
        role = "label"
    if why is not None:
        survey.name_column("truth", role, survey.truth.table, labels.name, why)
    if role == "value":
        _name_models(survey, truth, value_models(free, truth, survey.shared))
    else:
        _fill_classes(survey, labels, truth, free, task)


def _truth(survey: TableSurvey) -> tuple[pl.Series, str | None]:
    """Each row's label or value, and the reason to name its column; None if it needs no name."""
    rows, table = survey.truth, survey.truth.table
    if not rows.is_array and (plain := list(table.candidates(words.ANY_TRUTH))):
        if "label" not in table.named and (other := truth_as_predicted(survey, plain[0])):
            return table.keys(other), f"it is '{plain[0]}' in the labels that the model uses"
        # Naming one of two columns would make a choice that is the user's.
        is_sure = len(plain) == 1 and not rows.of_files and "label" not in table.named
        return table.keys(plain[0]).alias(plain[0]), "" if is_sure and table.has_header else None
    found = None
    with suppress(InputError):
        found = label_series(rows, survey.model.table.frame.columns)
    column = None if rows.is_array else table.column(table.entry.columns.get("label", ""))
    if found and column is None:  # an array, or one column per class
        labels, numbering = found
        return labels if numbering is None else pl.Series(numbering.names).gather(labels), None
    if rows.is_array:
        return label_series(rows, ())[0], None
    if column and "label" in table.named:
        return table.keys(column), None
    if not (column and words.says_truth(column)):
        with suppress(InputError):
            column = words.true_value_column(table) or column
    why = "its header says so"
    if column is None or not words.says_truth(column):  # `category` may be anything
        try:
            by_content, why = truth_by_content(survey)
            column = by_content.name
        except InputError:
            if column is None:
                raise
    return table.keys(column), why


def _is_regression(survey: TableSurvey, truth: Column, free: list[Column]) -> bool:
    if truth.numbers is None or survey.model.matrix is not None:
        return False
    if truth.has_fractions:
        return True
    if len(truth.values) <= 2 or len(_class_columns(survey, truth.values, free)) > 1:
        return False
    is_often_right = any(c.name in words.ANY_PREDICTED and c.agreement(truth) > 0.5 for c in free)
    scores = words.SCORE | words.CONFIDENCE
    free = [
        c for c in free if not (c.is_probability and (c.name in scores or scores.subject(c.name)))
    ]
    if not (models := value_models(free, truth, survey.shared)):
        return False
    column = models[0].column
    if len(truth.values) > _MOST_GRADES and _misses_by_one(column, truth):
        return True
    if is_often_right:
        return False
    is_near_miss = column.agreement(truth) < 0.3 and column.correlation(truth) > 0.5
    return column.has_fractions or (len(truth.values) > _MANY_VALUES and is_near_miss)


def _misses_by_one(column: Column, truth: Column) -> bool:
    """Whether most errors are by one, as with counts. Class numbers have no such neighbours."""
    assert column.numbers is not None and truth.numbers is not None
    errors = np.abs(column.numbers - truth.numbers)
    misses = errors[errors > 0]
    return len(misses) >= _FEWEST_MISSES and bool(np.mean(misses == 1) > 0.5)


def _fill_classes(
    survey: TableSurvey, labels: pl.Series, truth: Column, free: list[Column], task: str | None
) -> None:
    proposal, table = survey.proposal, survey.model.table
    counts = labels.drop_nulls().cast(pl.String).alias("label").value_counts()
    counts = counts.sort("count", "label")
    names = plain_numbers(counts["label"].to_list())
    lists = find_ranked_lists(table, [table.entry.columns.get("id")])
    wide = {} if lists else _class_columns(survey, set(names), free)
    matrix = None if lists else _matrix(survey, wide, free)
    width = 0 if matrix is None else matrix.shape[1]
    if not task:
        listed = lists.labels.n_unique() if lists else 0
        predicted = [c for c in free if c.name in words.PREDICTED and not c.has_fractions]
        if len(names) > 1:
            predicted = [column for column in predicted if column.has_classes_of(truth)]
        size = max(len(names), width, listed, *(len(c.values | truth.values) for c in predicted))
        why = f"the files have {size:,} {'class' if size == 1 else 'classes'}"
        proposal.guess("task", "binary" if size <= 2 else "multiclass", why)
    _guess_classes(proposal, names, width or len(names))
    binary = proposal.task == "binary"
    models, question = list[Model](), Problems()
    with question.collect():  # the positive class does not wait for the answer
        others = [column for column in free if column.name not in wide]
        models = [] if lists else _models(others, truth, binary, width)
    score = next((model.column for model in models[:1] if model.role == "score"), None)
    if binary and _guess_confidence(survey, free):
        models, score = [], None
    if binary:
        has_one_score = score is not None or width == 1 or bool(question.found)
        scored = list(wide.values()) if width == 1 else _class_of_high_scores(score, free, names)
        _guess_positive(proposal, names, counts["count"].to_list(), scored, has_one_score)
    question.raise_any()
    if matrix is not None:
        guess_score_type(proposal, matrix)
        if wide:
            firsts = [survey.model_columns[column] for column in list(wide)[:3]]
            survey.pair_by_position(any(_follows_class(c, wide[c.name], truth) for c in firsts))
        add_baselines(survey, models)
    else:
        _name_models(survey, truth, models)


def _models(free: list[Column], truth: Column, binary: bool, width: int) -> list[Model]:
    """Beside a score for each class, only a header can show that a column is another model's."""
    if not width:
        return class_models(free, truth, binary)
    marked = [column for column in free if is_marked(column.name) and not column.has_fractions]
    models = class_models(marked, truth, False)
    return [model for model in models if model.why] if len(models) > 1 else []


def _name_models(survey: TableSurvey, truth: Column, models: list[Model]) -> None:
    """The first model is proposed, and the others become its baselines."""
    if not models:
        return
    first, *others = models
    proposal, table, column = survey.proposal, survey.model.table, first.column
    why = f"the first of {len(models)} models in the table" if others and first.why else first.why
    rivals = list(table.candidates(words.SCORE if first.role == "score" else words.PREDICTED))
    is_sure = first.role != "label" and rivals == [column.name]  # a named label hides the scores
    is_unnamed = survey.model.is_array or (column.name == "label" and not table.has_header)
    if (why or is_sure) and not (is_unnamed or {"label", "score", "value"} & set(table.named)):
        survey.name_column("predictions", first.role, table, column.name, why)
    if first.role == "score" and column.numbers is not None:
        key = "predictions.score_type" if others else "score_type"
        guess_score_type(proposal, column.numbers[:, None], key)
        guess_threshold(survey, first, "threshold")
    survey.pair_by_position(column.beats_chance(truth))
    add_baselines(survey, others)


def _class_columns(survey: TableSurvey, names: set[str], free: list[Column]) -> ByHeader:
    """The columns that each score one class."""
    table, known, own = survey.model.table, set(map(fold, names)), {c.name for c in free}
    readings = wide_readings(table, set(table.frame.columns) - own, lambda t: fold(t) in known)
    if not readings:
        return {}
    alike = headed_alike(readings[0], [c.name for c in free if c.is_probability])
    found = readings[0] | {c: label for c, label in alike.items() if c not in words.KNOWN}
    numbers = [survey.model_columns[column].numbers for column in found]
    if any(own is None for own in numbers):
        return {}
    sums_to_one = not (np.abs(np.sum(np.array(numbers), axis=0) - 1) > 0.02).any()
    is_marked_as_label = any(
        words.predicted_in_header(c).isdigit() and not c.isdigit() for c in found
    )
    if sums_to_one:
        return found
    return {} if is_marked_as_label and len(names) <= 2 else readings[0]


def _matrix(survey: TableSurvey, wide: ByHeader, free: list[Column]) -> Array | None:
    """The scores, where the model gives them by class."""
    table = survey.model.table
    if survey.model.matrix is not None:
        return survey.model.matrix
    if listed := table.find("scores", words.SCORE_LIST):
        return score_matrix(table, table.number_lists(listed))
    columns = list(wide)
    is_numbered = [column.name for column in free] == list(map(str, range(len(free))))
    if not wide and len(free) > 1 and (is_numbered or not table.has_header):
        columns = [c.name for c in free] if all(c.has_fractions for c in free) else []
    cells = [table.numbers(column, optional=True).to_numpy() for column in columns]
    return np.column_stack(cells) if cells else None


def _follows_class(score: Column, name: str, truth: Column) -> bool:
    return score.beats_chance(Column(truth.table, truth.labels == name.lower()))


def _guess_confidence(survey: TableSurvey, free: list[Column]) -> bool:
    """Whether the score is that of the predicted label, as in PyCaret and Hugging Face."""
    table, columns = survey.model.table, {column.name: column for column in free}
    labels, scores = (
        headers.among(columns) for headers in (words.ANY_PREDICTED, words.SCORE | words.CONFIDENCE)
    )
    if not labels or not scores or len(columns[labels[0]].values) != 2:
        return False
    score = columns[scores[0]]
    if not (score.lies_between(0.5, 1) or score.lies_between(50, 100)):
        return False
    why = "no value is below a half, so each is the probability of its row's label"
    survey.name_column("predictions", "label", table, labels[0], "")
    survey.name_column("predictions", "confidence", table, score.name, why)
    return True


def _guess_classes(proposal: ConfigProposal, names: list[str], size: int) -> None:
    for listed in class_lists(proposal):
        known = listed.numbering
        if None not in known.name_all(names, False) and len(known.names) == max(size, len(names)):
            proposal.adopt(listed.under("classes"))
            return


def _class_of_high_scores(score: Column | None, free: list[Column], names: list[str]) -> list[str]:
    """By the model's own labels. The truth must not tell, or an inverted model would look good."""
    label = next((c for c in free if c.name in words.PREDICTED and len(c.values) == 2), None)
    if score is None or label is None or label.numbers is not None:
        return []
    high = sorted(label.values)[score.correlation(label) > 0]
    return [name for name in names if name.lower() == high]


def _guess_positive(
    proposal: ConfigProposal,
    names: list[str],
    counts: list[int],
    scored: list[str],
    has_score: bool,
) -> None:
    """`names` has the rarer class first, and `scored` holds the class of a lone score if known."""
    folded = {name.casefold(): name for name in names}
    if set(folded) <= {"0", "1"} or set(folded) <= {"false", "true"} or len(names) != 2:
        return
    by_word = [folded[yes] for yes, no in _POSITIVE_WORDS.items() if {yes, no} == set(folded)]
    by_word += [name for name in names if name.endswith("+") and f"{name[:-1]}-" in names]
    rarer = names[:1] if counts[0] < counts[1] else []
    if scored:
        proposal.guess("positive", scored[0], "the model's score is for this class")
    elif rarer and by_word in ([], rarer):
        proposal.guess("positive", rarer[0], "the rarer class; a high score must mean this class")
    elif by_word:
        proposal.guess("positive", by_word[0], "by its name; a high score must mean this class")
    elif not has_score:
        why = "the classes are equally common; precision and recall are for this one"
        proposal.guess("positive", natural_order(names)[-1], why)
