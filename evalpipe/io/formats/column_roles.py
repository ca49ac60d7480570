"""The words that give a column of a table of samples its role, in English and Korean.

A header that is made of these words alone fills a role. One that also has a subject, such as
`Actual Spam` or `xgb_prob`, fills it only if no plainer header does and its content fits.
"""

import re
from collections.abc import Callable, Collection, Iterable

from evalpipe.io.formats.tables.headers import Headers
from evalpipe.io.formats.tables.table import Table, same_labels, same_numbers

Taken = Collection[str | None]

_TRUTH = "truth|groundtruth|actual|actuals|gt|정답|실제|참값"
# These are also the names of classes, or mean other things, so they need a second word.
_MAYBE_TRUTH = "true|real|gold|observed|obs|expected|reference|correct|test|measured|실측"
_PREDICTED = "predicted|prediction|predictions|predict|pred|preds|hat|forecast|예측|추론"
_LABEL = "label|class|라벨|레이블|클래스"
_LABELS = "labels|classes|tags|targets|findings|소견|태그"
_MAYBE_LABEL = "target|category|y|cls|lbl|범주|분류"
_ANY_LABEL = f"{_LABEL}|{_LABELS}|{_MAYBE_LABEL}"
_SCORE = "score|probability|prob|proba|logit|점수|확률"
_SCORES = "scores|probabilities|probs|probas|logits"
_CONFIDENCE = "confidence|conf|신뢰도|확신도"
_VALUE = "value|values|result|값|결과"
_FORM = (
    f"{_VALUE}|name|id|idx|index|명"  # only beside a word for a label, since `pred_id` is a row's
)
_IMAGE = "image|img|이미지|사진"
_FILE = "file|파일"

ID = Headers(
    "id", "sample id", "image id", "image", "image name", "file", "file name", "path", "아이디",
    "파일 명",
)  # fmt: skip
# These are the id only where the other side has ids, and so needs a partner.
MAYBE_ID = Headers(
    f"{_IMAGE} {_FILE}? id|name|path|명|이름|경로?",
    f"{_FILE} id|name|path|이름|경로?",
    "fname|name",
    "시료|검체|관리 번호",
)

LABEL = Headers(_LABEL)  # the truth's or the model's
LABEL_LIST = Headers(f"{_LABELS} finding?")
# Beside one of these, `label` is the prediction.
TRUTH = Headers(
    f"{_TRUTH} {_VALUE}?",
    f"{_TRUTH}|true|gold {_ANY_LABEL} {_FORM}?",
)
LIKELY_TRUTH = Headers("label", "target", _LABEL)
_MAYBE_TRUTHS = (
    Headers(f"{_MAYBE_TRUTH} {_ANY_LABEL} {_FORM}?", f"true|real|gold|observed|실측 {_VALUE}?"),
    Headers(f"{_ANY_LABEL} {_FORM}?"),
)
ANY_TRUTH = TRUTH | LIKELY_TRUTH
PREDICTED = Headers(
    f"{_PREDICTED} {_VALUE}? model|모델?", f"{_PREDICTED} {_ANY_LABEL} {_FORM}? model|모델?"
)
ANY_PREDICTED = PREDICTED | LABEL

SCORE = Headers(_SCORE, f"{_SCORE} y|pred|predicted|predict|예측 y?")
SCORE_LIST = Headers(f"{_SCORES} y? pred|predicted?")
# Beside a predicted label these are usually its own probability, and so are not read.
CONFIDENCE = Headers(f"{_CONFIDENCE} {_PREDICTED}?", f"prediction {_SCORE}")
VALUE = Headers("value|값")
MODEL = Headers("model|method|algorithm|classifier|모델 name|id|type|명?")

NEVER_ID = ANY_TRUTH | PREDICTED | SCORE
# What tells the header row from a title or from data.
KNOWN = ID | NEVER_ID | SCORE_LIST | CONFIDENCE

# The words around a subject, which is a class, a quantity or a model.
TRUTH_OF = Headers(f"{_TRUTH}|true|real|gold|observed|measured|실측 {_ANY_LABEL}?")
LABEL_OF = Headers(f"{_TRUTH}|true y?", f"{_LABEL}|target|y|is")
PREDICTED_OF = Headers(f"{_PREDICTED} {_ANY_LABEL}?")
SCORE_OF = Headers(f"{_SCORE}|{_SCORES} {_PREDICTED}? y? {_LABEL}|of|for?", "class|p")


def class_in_header(header: str) -> str:
    """`prob_cat`, `cat_score` and `P(cat)` are columns for the class `cat`."""
    return SCORE_OF.subject(header) or header


def predicted_in_header(header: str) -> str:
    """`pred_cat` is a column for the class `cat`, and `prob0` one for the class 0."""
    numbered = re.fullmatch(r"(\D+)(\d+)", header)
    if numbered and numbered[1] in SCORE_OF | PREDICTED_OF:
        return numbered[2]
    return PREDICTED_OF.subject(header) or header


def says_truth(header: str) -> bool:
    """As `true` and `actual_species` may, although they could also mean something else."""
    return header in _MAYBE_TRUTHS[0] or TRUTH_OF.subject(header) is not None


def with_subject(table: Table, words: Headers, taken: Taken = ()) -> list[str]:
    """The unused columns that are headed by these words and a subject."""
    return [c for c in table.unused() if c not in taken and words.subject(c) and c not in KNOWN]


def true_label_column(table: Table) -> str | None:
    """The column that the config names, or whose header says that it holds the truth."""
    # `actual_value` may be a measurement beside the label that it led to.
    plain = list(table.candidates(ANY_TRUTH))
    measured = [column for column in plain if table.has_fractions(column)]
    taken = measured if measured != plain else []
    return table.choose("label", TRUTH, taken) or table.choose("label", LIKELY_TRUTH, taken)


def likely_true_label_column(table: Table) -> str | None:
    """For a table in which `true_label_column` finds none."""

    def holds_labels(column: str) -> bool:
        return not (table.frame[column].dtype.is_nested() or table.has_fractions(column))

    return _first_fitting(table, "label", _truth_candidates(table), holds_labels)


def true_value_column(table: Table) -> str | None:
    """The column of a regression's true values."""
    plain = [list(table.candidates(headers)) for headers in (TRUTH, LIKELY_TRUTH)]
    groups = [*plain, *_truth_candidates(table), list(table.candidates(VALUE))]
    return _first_fitting(table, "value", groups, table.is_mostly_numeric)


def predicted_value_column(table: Table, taken: Taken = ()) -> str | None:
    """The column of a regression's predicted values. `taken` holds the truth's, in one table."""
    groups = [
        list(table.candidates(PREDICTED, taken)),
        with_subject(table, PREDICTED_OF, taken),
        list(table.candidates(VALUE | SCORE | LIKELY_TRUTH, taken)),
    ]
    return _first_fitting(table, "value", groups, table.is_mostly_numeric)


def _truth_candidates(table: Table) -> list[list[str]]:
    by_side, by_kind = (list(table.candidates(headers)) for headers in _MAYBE_TRUTHS)
    return [by_side, with_subject(table, TRUTH_OF), by_kind]


def _first_fitting(
    table: Table, role: str, groups: Iterable[list[str]], fits: Callable[[str], bool]
) -> str | None:
    """Of the first group that has fitting columns. Those must agree with each other."""
    fitting = next(filter(None, ([c for c in group if fits(c)] for group in groups)), [])
    return table.choose(role, fitting, agree=same_numbers if role == "value" else same_labels)
