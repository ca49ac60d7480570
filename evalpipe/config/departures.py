"""What a config changes in the benchmark that it extends."""

import json
import re
from operator import attrgetter
from pathlib import Path
from typing import Any

from evalpipe.config.models import Config
from evalpipe.errors import shorten

# Changing one of these departs from a benchmark, whether or not the benchmark sets it.
_METHOD_KEYS = (
    "task", "protocol", "classes", "positive", "threshold", "class_weights", "on_missing", "iou",
    "max_detections", "ignore", "truth.label_map", "truth.label_offset", "truth.classes",
)  # fmt: skip
# These depart only where the benchmark sets them.
_PINNED_KEYS = (
    "metrics", "top_k", "score_type", "score_threshold", "image_list", "blacklist", "colors",
    "criteria", "decision_rule", "truth.sha256",
)  # fmt: skip
# These depart where the benchmark brings its own truth, since they say how that is read.
_READING_KEYS = (
    "truth.columns", "truth.sheet", "truth.box_format", "truth.normalized", "truth.palette",
)  # fmt: skip


def with_departures(official: Config, used: Config, brings_truth: bool) -> Config:
    """Both are parsed, so another spelling of the same value departs from nothing."""
    assert used.benchmark is not None
    changed = dict(used.benchmark.overridden)
    always = (*_METHOD_KEYS, *(_READING_KEYS if brings_truth else ()))
    for key in (*always, *_PINNED_KEYS):
        before, after = attrgetter(key)(official), attrgetter(key)(used)
        is_pinned = before and key.partition(".")[0] in official.model_fields_set
        if before != after and (is_pinned or key in always):
            changed[key] = (_summary(before), _summary(after))
    update: dict[str, Any] = {
        "benchmark": used.benchmark.model_copy(update={"overridden": changed})
    }
    if used.metrics and used.metrics == official.metrics and "max_detections" in changed:
        update["metrics"] = _under_cap(used.metrics, used.max_detections)
    return used.model_copy(update=update)


def _under_cap(metrics: list[str], cap: int | None) -> list[str]:
    """The benchmark's recall at its largest cap becomes recall at the new one."""
    caps = {name: int(name[3:]) for name in metrics if re.fullmatch(r"mar\d+", name)}
    cap, largest = cap or 100, max(caps.values(), default=0)
    moved = [name for name, own in caps.items() if own >= cap or own == largest > 10]
    return list(dict.fromkeys(f"mar{cap}" if name in moved else name for name in metrics))


def _summary(value: Any) -> str:
    def plain(model: Any) -> Any:
        fields = model.model_dump(by_alias=True, exclude_none=True)
        return Path(fields["path"]).name if "path" in fields else fields

    if value in (None, [], {}):
        return "-"
    return shorten(json.dumps(value, default=plain, ensure_ascii=False).replace('"', ""), 120)
