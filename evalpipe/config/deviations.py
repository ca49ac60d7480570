"""What a config changes in a benchmark, or in a parent config that has acceptance criteria."""

import json
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from evalpipe.config.models import EACH, Config
from evalpipe.config.resolved import Setting, Settings, resolve
from evalpipe.config.tags import METHOD
from evalpipe.model.errors import shorten
from evalpipe.model.roles import METADATA, TRUTH

Changes = dict[str, tuple[str, str]]  # by key: the parent's value, and the one that is used

UNNAMED = "."  # the path of a source that a parent leaves for its children to name
_UNSET = "-"
# The other keys of the truth describe its file, which a benchmark may leave to its users.
_TRUTH_LABELS = ("label_map", "label_offset", "classes")


def from_benchmark(benchmark: Config, used: Config) -> Changes:
    """Both are parsed, so another spelling of the same value is no deviation."""
    before, after = resolve(benchmark), resolve(used)

    def is_fixed(key: str, setting: Setting) -> bool:
        if key == "truth.sha256" or setting.only_if_stated:
            return key in before and before[key].is_stated and bool(before[key].value)
        if setting.source == TRUTH and benchmark.truth.path == UNNAMED:
            return setting.field in _TRUTH_LABELS
        return setting.effect is METHOD and not setting.is_of_predictions

    return _changes(before, after, (k for k, s in (after | before).items() if is_fixed(k, s)))


def from_test_plan(plan: Config, used: Config) -> Changes:
    """The changes that can affect the verdict on a parent's criteria, apart from the predictions.

    A benchmark, or a parent that names its truth or needs none, is a whole test, so its defaults
    count too. Any other parent is a template, and fixes only what it states.
    """
    before, after = resolve(plan), resolve(used)
    criteria = [criterion for criterion in plan.criteria if criterion.required]
    if not criteria:
        return {}
    is_whole = not plan.has_truth or plan.truth.path != UNNAMED or plan.benchmark is not None
    baselines = {criterion.baseline for criterion in criteria}
    by_interval = plan.decision_rule == "interval"
    columns = {column for criterion in criteria for column in criterion.columns}
    grouping = plan.model_copy(update={"slices": [], "criteria": criteria}).named_columns

    def decides(key: str, setting: Setting) -> bool:
        is_stated = key in before and before[key].is_stated and before[key].value != UNNAMED
        source = setting.source
        if key == "decision_rule":
            return by_interval  # the interval rule passes nothing that the point rule fails
        if key.startswith("intervals."):
            is_on = bool(used.intervals) and setting.field != "metrics"
            return is_on and (by_interval or is_stated)
        if source is None:
            return setting.effect is METHOD and (is_stated or is_whole)
        if setting.is_of_predictions:
            # The other keys only describe the file.
            chooses_values = setting.field == "columns" and not plan.has_truth
            return is_stated and (chooses_values or setting.field in ("cuts", "threshold"))
        if source.baseline and baselines.isdisjoint({source.baseline, EACH}):
            return False
        if source == METADATA and not grouping:
            return False
        prefix = key.rpartition(".")[0]
        path, digest = before.get(f"{prefix}.path"), before.get(f"{prefix}.sha256")
        if setting.field in ("path", "data") and digest and digest.value:
            return False  # pinned data may move
        if setting.field in ("sha256", "format", "encoding"):
            return is_stated
        if path is not None and path.value != UNNAMED:
            return True
        if source == TRUTH:
            return is_stated or (is_whole and setting.field in _TRUTH_LABELS)
        return is_stated or (is_whole and setting.effect is METHOD)

    changes = _changes(before, after, (k for k, s in (after | before).items() if decides(k, s)))
    bins = [{s.column: s.bins for s in config.slices} for config in (plan, used)]
    for column in sorted(columns & bins[0].keys()):
        if bins[0][column] != bins[1].get(column, []):
            changes[f"slices.{column}"] = _summary(bins[0][column]), _summary(bins[1].get(column))
    if removed := [criterion for criterion in criteria if criterion not in used.criteria]:
        stated = [c.model_dump(by_alias=True, exclude_defaults=True) for c in removed]
        changes["criteria"] = _summary(stated), _UNSET
    return changes


def _changes(before: Settings, after: Settings, keys: Iterable[str]) -> Changes:
    """A key that one side lacks, such as another task's, counts as being at its default there."""
    changes = {}
    for key in keys:
        sides = before.get(key), after.get(key)
        old, new = (side.value if side else None for side in sides)
        if old == new or all(side is None or side.is_default for side in sides):
            continue
        if key.endswith(".path"):
            old, new = ({"path": path} if path else None for path in (old, new))
        elif key == "exclude":  # reports may have to withhold the ids
            old, new = (f"{len(entries)} listed" if entries else None for entries in (old, new))
        was, now = _summary(old), _summary(new)
        changes[key] = was, f"another {now}" if now == was else now
    return changes


def _summary(value: Any) -> str:
    """A short text for a value. Files are shown by name, so that moving them changes no result."""
    if value in (None, [], {}):
        return _UNSET
    if isinstance(value, dict) and "path" in value:
        paths = value["path"] if isinstance(value["path"], list) else [value["path"]]
        return shorten(", ".join(PurePath(path.partition("?")[0]).name for path in paths), 120)
    return shorten(json.dumps(value, ensure_ascii=False).replace('"', ""), 120)
