"""What a config changes in the benchmark that it extends."""

import json
from operator import attrgetter
from pathlib import Path
from typing import Any

from evalpipe.config.models import Config
from evalpipe.model.errors import shorten

_TRUTH_KEYS = ("truth.label_map", "truth.label_offset", "truth.classes")
# These depart where the benchmark brings its own truth, since they say how that is read.
_READING_KEYS = (
    "truth.columns", "truth.sheet", "truth.box_format", "truth.normalized", "truth.palette",
)  # fmt: skip


def with_departures(official: Config, used: Config, brings_truth: bool) -> Config:
    """Both are parsed, so another spelling of the same value departs from nothing."""
    assert used.benchmark is not None
    changed = dict(used.benchmark.overridden)
    exempt = {"truth", "predictions", *used.reporting_keys, *used.pinned_keys}
    keys = {**type(official).model_fields, **type(used).model_fields}
    always = [
        key for key in keys if key not in exempt | official.reporting_keys | official.pinned_keys
    ]
    always += [*_TRUTH_KEYS, *(_READING_KEYS if brings_truth else ())]
    pinned = [key for key in keys if key in used.pinned_keys] + ["truth.sha256"]
    for key in (*always, *pinned):
        before, after = _setting(official, key), _setting(used, key)
        is_pinned = before and key.partition(".")[0] in official.model_fields_set
        if before != after and (is_pinned or key in always):
            changed[key] = (_summary(before), _summary(after))
    benchmark = used.benchmark.model_copy(update={"overridden": changed})
    return used.model_copy(update={"benchmark": benchmark}).departing_from(official, changed)


def _setting(config: Config, key: str) -> Any:
    """None for a key of another task."""
    return attrgetter(key)(config) if hasattr(config, key.partition(".")[0]) else None


def _summary(value: Any) -> str:
    def plain(model: Any) -> Any:
        fields = model.model_dump(by_alias=True, exclude_none=True)
        return Path(fields["path"]).name if "path" in fields else fields

    if value in (None, [], {}):
        return "-"
    return shorten(json.dumps(value, default=plain, ensure_ascii=False).replace('"', ""), 120)
