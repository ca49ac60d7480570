"""`class_thresholds`: a threshold for each class, in the config or in a small file."""

from typing import Any

from evalpipe.config.sources import ClassThresholds, TextFile
from evalpipe.config.yaml_text import parse_yaml
from evalpipe.data.class_map import ClassMap
from evalpipe.data.job import Job
from evalpipe.io.formats.class_lists import TREE_ENDINGS
from evalpipe.io.formats.labels import finite_number, tidy
from evalpipe.io.formats.tables import read_small_table
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, Problems, nearest, shorten
from evalpipe.model.roles import FITTED_ON, FITTING_ROLES, IMAGE_LIST, PREDICTIONS, TRUTH, Role

KEY = "class_thresholds"
_CLASS_HEADERS = ("class", "label", "name", "class_name", "클래스", "레이블", "라벨")
_THRESHOLD_HEADERS = ("threshold", "score_threshold", "cutoff", "임계값", "임계치")

_Stated = tuple[str, float, str]  # the class as written, its threshold, and its location


def read_class_thresholds(
    job: Job, stated: ClassThresholds | None, class_map: ClassMap
) -> dict[str, float]:
    """By class name, in the order of the classes. Call it after the last source is added."""
    if isinstance(stated, TextFile):
        entry = job.store.open(Role(KEY), stated.path, stated.encoding)
        listed = _from_tree(job, entry) if entry.ending in TREE_ENDINGS else _from_table(entry)
    else:
        listed = [(k, v, job.loaded.place(KEY, k)) for k, v in (stated or {}).items()]
    problems, by_name = Problems(), dict[str, float]()
    # Try names first, as a run writes them: classes named 0, 1, 2 may have the ids 1, 2, 3.
    are_names = {label for label, _, _ in listed} <= set(class_map.names)
    for label, threshold, place in listed:
        name = label if are_names else class_map.find(label)
        if name is None:
            problems.add(
                place, f"'{label}' is not a class", nearest(label, class_map.names), "unknown_class"
            )
        elif name in by_name:
            problems.add(
                place, f"the class '{name}' has two thresholds", "Keep one of them.", "duplicate"
            )
        else:
            by_name[name] = threshold
    problems.raise_any()
    return {name: by_name[name] for name in class_map.ordered() if name in by_name}


def _from_tree(job: Job, entry: Entry) -> list[_Stated]:
    """JSON is YAML too, and this parser refuses a repeated key."""
    text = entry.text()
    if entry.ending == ".json":  # JSON, unlike YAML, may be indented with tabs
        text = text.replace("\t", " ")
    document = parse_yaml(text, entry.place())
    if not isinstance(document.tree, dict) or not document.tree:
        raise InputError(
            entry.place(),
            "the file does not map classes to thresholds",
            'Write one threshold per class, as in {"cat": 0.3, "dog": 0.6}.',
            "wrong_shape",
        )
    by_class = dict(document.tree)
    if isinstance(by_class.get(FITTED_ON), dict):
        job.findings.add("thresholds_file_fitted", _is_this_data(job, by_class.pop(FITTED_ON)))
    places = {label: document.place((label,)) for label in by_class}
    return [(tidy(k), _number(v, places[k]), places[k]) for k, v in by_class.items()]


def _is_this_data(job: Job, fitted_on: dict[str, Any]) -> bool:
    """Whether the thresholds were fitted on this data. Splits may differ only in `image_list`."""
    digests = {str(entry.role): entry.sha256 for entry in job.store.used()}
    same = {role: digests.get(role.key) == fitted_on.get(role.key) for role in FITTING_ROLES}
    return same[PREDICTIONS] or (same[TRUTH] and same[IMAGE_LIST])


def _number(value: Any, place: str) -> float:
    if (number := finite_number(value)) is None:
        what = "the empty value" if value is None else f"'{shorten(str(value))}'"
        raise InputError(
            place, f"{what} is not a threshold", "Write a number, such as 0.3.", "invalid_value"
        )
    return number


def _from_table(entry: Entry) -> list[_Stated]:
    table = read_small_table(entry, [*_CLASS_HEADERS, *_THRESHOLD_HEADERS])
    names, values = table.find("class", _CLASS_HEADERS), table.find("threshold", _THRESHOLD_HEADERS)
    if names is None or values is None or table.frame.is_empty():
        raise InputError(
            entry.place(),
            "the file is not a table of classes and their thresholds",
            "Use the header `class,threshold`, followed by one row per class.",
            "missing_column",
        )
    table.note_unused()
    rows = zip(table.texts(names), table.numbers(values), strict=True)
    return [(name, value, table.place(row)) for row, (name, value) in enumerate(rows)]
