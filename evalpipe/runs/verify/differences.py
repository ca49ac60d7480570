"""Compares a recorded results.json with a recomputed one."""

import math
from collections.abc import Collection, Iterator
from typing import Any

from evalpipe.model.checks import DOUBT_CODES
from evalpipe.model.errors import examples, shorten
from evalpipe.runs.folder.run_folder import RESULTS
from evalpipe.runs.verify import release_1_0_0
from evalpipe.runs.verify.verification import Verification

Tree = dict[str, Any]

TOLERANCE = 1e-12
_WORDING = {"reason", "ci_reason", "signature", "definition", "provider"}
_FIRST = ("verdict", "metrics", "criteria", "accounting", "classes")


def compare_results(recorded: Tree, now: Tree, by_1_0_0: bool, found: Verification) -> None:
    """A record of this release must be the same in every word; one of 1.0.0 in every value."""
    recorded, now = _with_keyed_lists(recorded), _with_keyed_lists(now)
    changes: list[str] = []
    if by_1_0_0:
        changes += _findings_since_1_0_0(recorded.pop("findings"), now.pop("findings"), found)
        now = _as_1_0_0_would_give(now, recorded, found)
    ordered = {key: recorded[key] for key in (*_FIRST, *recorded) if key in recorded}
    free = _WORDING if by_1_0_0 else {"provider"}
    changes = [*_walk(ordered, now, "", free), *changes]
    found.differences += [f"{RESULTS}: {change}" for change in changes]
    if changes:
        return
    found.confirmed.append("recomputing gives every recorded value")
    found.proved.append(f"every value in {RESULTS} follows from the inputs")
    if by_1_0_0:
        found.not_proved.append(f"the wording of messages in {RESULTS}")
    else:  # a custom metric's package may have been upgraded
        found.notes += [f"{RESULTS}: {change}" for change in _walk(ordered, now, "", ())]


def _with_keyed_lists(tree: Tree) -> Tree:
    findings: dict[str, list[Tree]] = {}
    for finding in tree["findings"]:
        name = " of ".join(filter(None, [finding["code"], finding.get("baseline")]))
        findings.setdefault(name, []).append(finding)
    inputs: Tree = {}
    for number, entry in enumerate(tree["inputs"], 1):
        repeated = entry["role"] in inputs
        inputs[f"{entry['role']} ({number})" if repeated else entry["role"]] = entry
    return {**tree, "findings": findings, "inputs": inputs}


def _as_1_0_0_would_give(now: Tree, recorded: Tree, found: Verification) -> Tree:
    shape, diagnostics = release_1_0_0.shape_of(now), now.get("diagnostics", {})
    if "thresholds" in diagnostics:
        fixed = [row for row in diagnostics["thresholds"] if not row.get("follows_curve")]
        now = now | {"diagnostics": diagnostics | {"thresholds": fixed}}
    then: Tree = release_1_0_0.pruned(now, shape | {"inputs": release_1_0_0.Each(shape["inputs"])})
    for role, entry in then["inputs"].items():  # later releases name more of the columns they use
        named = {"id", "label", "score", *recorded["inputs"].get(role, {}).get("columns", ())}
        columns = {key: name for key, name in entry.pop("columns", {}).items() if key in named}
        if columns:
            entry["columns"] = columns
    all_pass = all(criterion["verdict"] == "pass" for criterion in then["criteria"])
    if then["verdict"] == "inconclusive" and all_pass:  # 1.0.0 knew no doubts
        then["verdict"] = "pass"
        found.notes.append(
            "every criterion passes, but with these doubts the verdict would now be inconclusive"
        )
    return then


def _findings_since_1_0_0(
    recorded: dict[str, list[Tree]], now: dict[str, list[Tree]], found: Verification
) -> Iterator[str]:
    """Whatever the record lacks is a difference or is mentioned, so no deletion stays hidden."""
    new_notes = []
    # An input that is now doubted may also raise an older finding about the same reading.
    has_new_doubt = any(f.get("doubt") for name in now.keys() - recorded for f in now[name])
    required = release_1_0_0.FINDINGS - (DOUBT_CODES if has_new_doubt else set())
    for name, findings in now.items():
        for finding, then in _paired(findings, recorded.get(name, [])):
            told, level = f"({name}): {finding['message']}", finding["level"]
            if finding.get("doubt"):
                history = "not in the record" if then is None else f"recorded as a {then['level']}"
                found.notes.append(f"this release raises a doubt, {history} {told}")
            elif then is None and finding["code"] in required:
                yield f"findings.{name} is missing"
            elif then is None and level == "warning":
                found.notes.append(f"this release adds a warning {told}")
            elif then is None:
                new_notes.append(name)
            elif then["count"] != finding["count"]:
                yield f"findings.{name} counts {then['count']}, recomputed as {finding['count']}"
            elif then["level"] != level:
                found.notes.append(f"a {level} is recorded as a {then['level']} {told}")
    if new_notes:
        found.notes.append(
            f"this release adds notes: {examples(dict.fromkeys(new_notes), most=20)}"
        )
    if gone := [name for name in recorded if len(recorded[name]) > len(now.get(name, ()))]:
        found.notes.append(f"this release no longer raises {examples(gone, most=20)}")


def _paired(now: list[Tree], recorded: list[Tree]) -> Iterator[tuple[Tree, Tree | None]]:
    """Each finding of one code with its recorded one, which has the same count if any has."""
    left, unmatched = list(recorded), []
    for finding in now:
        if then := next((other for other in left if other["count"] == finding["count"]), None):
            left.remove(then)
            yield finding, then
        else:
            unmatched.append(finding)
    for finding in unmatched:
        yield finding, left.pop(0) if left else None


def _walk(recorded: Any, now: Any, path: str, free: Collection[str]) -> Iterator[str]:
    """The text under a `free` key may differ."""
    if isinstance(recorded, dict) and isinstance(now, dict):
        prefix = f"{path}." if path else ""
        for key, value in recorded.items():
            if key not in now:
                yield f"{prefix}{key} is recorded, but recomputing does not give it"
            elif not (key in free and isinstance(value, str) and isinstance(now[key], str)):
                yield from _walk(value, now[key], prefix + key, free)
        yield from (f"{prefix}{key} is missing" for key in now if key not in recorded)
    elif isinstance(recorded, list) and isinstance(now, list):
        if len(recorded) != len(now):
            yield f"{path} has {len(recorded)} entries, and recomputing gives {len(now)}"
            return
        for index, pair in enumerate(zip(recorded, now, strict=True)):
            yield from _walk(*pair, f"{path}[{index}]", free)
    elif {type(recorded), type(now)} <= {int, float}:
        if not _same_number(recorded, now):
            yield f"{path} is recorded as {recorded}, recomputed as {now} ({now - recorded:+.3g})"
    elif recorded != now:
        yield f"{path} is recorded as {shorten(repr(recorded))}, recomputed as {shorten(repr(now))}"


def _same_number(recorded: float, now: float) -> bool:
    if isinstance(recorded, int) and isinstance(now, int):
        return recorded == now
    return math.isclose(recorded, now, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
