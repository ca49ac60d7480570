"""Compares a recorded results.json with a recomputed one."""

import math
from collections.abc import Iterator
from typing import Any

from evalpipe.errors import shorten

TOLERANCE = 1e-12
_WORDING = {"message", "reason", "ci_reason", "signature", "definition", "provider"}
_FIRST = ("verdict", "metrics", "criteria", "accounting", "classes")


def differences(recorded: dict[str, Any], now: dict[str, Any], same_release: bool) -> list[str]:
    """A later release may add fields and findings, and reword; it may change no recorded value."""
    recorded, now = (_with_keyed_lists(tree, same_release) for tree in (recorded, now))
    ordered = {key: recorded[key] for key in (*_FIRST, *recorded) if key in recorded}
    return list(_walk(ordered, now, "", same_release))


def _with_keyed_lists(tree: dict[str, Any], same_release: bool) -> dict[str, Any]:
    findings: dict[str, list[Any]] = {}
    for finding in tree["findings"]:
        name = " of ".join(filter(None, [finding["code"], finding.get("baseline")]))
        findings.setdefault(name, []).append(finding if same_release else finding["count"])
    return {**tree, "findings": findings, "inputs": {i["role"]: i for i in tree["inputs"]}}


def _walk(recorded: Any, now: Any, path: str, same_release: bool) -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(now, dict):
        for key, value in recorded.items():
            place = f"{path}.{key}" if path else key
            if key not in now:
                yield f"{place} is recorded, but recomputing does not give it"
            elif not (key in _WORDING and isinstance(value, str)):
                yield from _walk(value, now[key], place, same_release)
        if same_release:
            yield from (
                f"{path}.{key} is missing".lstrip(".") for key in now if key not in recorded
            )
    elif isinstance(recorded, list) and isinstance(now, list):
        if len(recorded) != len(now):
            yield f"{path} has {len(recorded)} entries, and recomputing gives {len(now)}"
            return
        for index, pair in enumerate(zip(recorded, now, strict=True)):
            yield from _walk(*pair, f"{path}[{index}]", same_release)
    elif {type(recorded), type(now)} <= {int, float}:
        exact = isinstance(recorded, int) and isinstance(now, int)
        if (
            recorded != now
            if exact
            else not math.isclose(recorded, now, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        ):
            yield f"{path} is recorded as {recorded}, recomputed as {now} ({now - recorded:+.3g})"
    elif recorded != now:
        yield f"{path} is recorded as {shorten(repr(recorded))}, recomputed as {shorten(repr(now))}"
