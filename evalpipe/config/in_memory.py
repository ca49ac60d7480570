"""Separates in-memory data from paths in a config that is passed from Python."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalpipe.config.models import Config
from evalpipe.config.task_keys import keys_of_sources
from evalpipe.config.values import as_keyword
from evalpipe.model.errors import InputError, examples
from evalpipe.registry import TASKS, settings_class

_LIKE_A_PATH = re.compile(r"[/\\*]|\.[A-Za-z][A-Za-z0-9]*$")
# These describe a file of predictions. The other keys describe the model, and hold for batches too.
_KEYS_OF_A_FILE = (
    "path", "format", "records", "columns", "encoding", "sheet", "box_format", "normalized",
    "header", "skip_rows", "kpt_shape", "annotator", "palette", "suffix", "sha256",
)  # fmt: skip


class Held:
    """Wraps a list or dict of data, so that merging and dumping a config do not walk through it."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Awaited:
    """A placeholder for the batches that an Evaluator will receive."""


def with_data_held(config: Mapping[str, Any]) -> dict[str, Any]:
    truth = config.get("truth")
    truth = truth.get("data") if isinstance(truth, Mapping) else truth

    def source(value: Any, place: str) -> Any:
        if isinstance(value, Mapping) and "data" in value:
            return _source({**value, "data": in_order_of(truth, value["data"], place)})
        return _source(in_order_of(truth, value, place))

    keys = keys_of_sources(config.get("task"))
    tree = {key: source(v, key) if key in keys else v for key, v in config.items()}
    if isinstance(baselines := tree.get("baselines"), Mapping):
        tree["baselines"] = {name: source(v, f"baselines.{name}") for name, v in baselines.items()}
    return tree


def in_order_of(truth: Any, data: Any, place: str) -> Any:
    """Joins two pandas objects by their index. Anything else comes back unchanged.

    A default index (0, 1, 2, ...) holds no ids, so rows are then paired by position.
    """
    if not (_is_pandas(truth) and _is_pandas(data)) or truth.index.equals(data.index):
        return data
    ours, theirs = truth.index, data.index
    has_default = any(x.index.equals(x.reset_index(drop=True).index) for x in (truth, data))
    unmatched = ours.symmetric_difference(theirs, sort=False)
    is_reordered = ours.is_unique and theirs.is_unique and unmatched.empty
    if is_reordered and not has_default:
        return data.reindex(ours)
    # Two frames may be joined by a column of ids, and a named index is such a column.
    may_have_ids = truth.ndim == data.ndim == 2 or ours.name or theirs.name
    if may_have_ids or (has_default and not is_reordered):
        return data
    if is_reordered:
        cause = "its rows pair differently with the truth by pandas index than by position"
    elif unmatched.empty:
        cause = "its pandas index differs from the truth's and has repeated labels"
    else:
        cause = f"its pandas index differs from the truth's in {examples(unmatched)}"
    fix = (
        'To join by index, call .rename_axis("id") on both. To pair by position, pass .to_numpy().'
    )
    raise InputError(place, cause, fix, "ambiguous_input" if is_reordered else "unmatched_samples")


def _is_pandas(value: Any) -> bool:
    return type(value).__module__.startswith("pandas") and hasattr(value, "iloc")


def awaiting_batches(tree: Mapping[str, Any]) -> dict[str, Any]:
    """Batches take the place of the predictions, and of the truth unless the config names one."""
    changed, task = dict(tree), as_keyword(tree.get("task"))
    settings = settings_class(task) if task in list(TASKS) else Config
    truth = tree.get("truth", {}) if "truth" in settings.model_fields else None
    predictions = tree.get(settings.main_role.key, {})
    if isinstance(truth, Mapping) and truth.get("path") is None and truth.get("data") is None:
        changed["truth"] = {**truth, "data": Awaited()}
    if isinstance(predictions, Mapping):
        dropped = _KEYS_OF_A_FILE if predictions.get("path") is not None else ()
        kept = {key: value for key, value in predictions.items() if key not in dropped}
        changed[settings.main_role.key] = {**kept, "data": Awaited()}
    return changed


def _source(value: Any) -> Any:
    if isinstance(value, Mapping) and "annotations" not in value:
        return {**value, "data": _held(value["data"])} if "data" in value else value
    if isinstance(value, list | tuple):
        return value if _are_paths(value) else {"data": Held(value)}
    # Asking a lazy frame for its `shape` would fail, or warn.
    if isinstance(value, Mapping) or hasattr(type(value), "collect"):
        return {"data": _held(value)}
    return value


def _held(data: Any) -> Any:
    return Held(data) if isinstance(data, Mapping | list | tuple) else data


def _are_paths(items: Sequence[Any]) -> bool:
    """Tells paths from labels: paths look like files or exist, and rarely repeat."""
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        return False
    distinct = set(items)
    alike = [not isinstance(item, str) or bool(_LIKE_A_PATH.search(item)) for item in distinct]
    if all(alike):
        return True
    if len(distinct) < len(items):
        return False
    return any(alike) or any(os.path.lexists(Path(item)) for item in distinct)
