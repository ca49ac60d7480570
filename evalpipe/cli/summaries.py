"""What the commands print."""

import unicodedata
from collections.abc import Sequence

from evalpipe.cli.console import say, say_lines, warn
from evalpipe.config.accept import accept_key
from evalpipe.model.results import (
    Accounting,
    CriterionResult,
    Difference,
    Finding,
    Input,
    Results,
    Value,
)
from evalpipe.model.results.leaderboard import Leaderboard
from evalpipe.model.results.record import criterion_name
from evalpipe.report.language import Words
from evalpipe.report.numbers import digits_to_decide, figure, p_value, span

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
_MOST_CRITERIA = 20


def print_table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    def width(text: str) -> int:
        return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)

    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (total - width(cell)) for cell, total in zip(row, widths, strict=True)]
        cells = (gaps[i] + cell if i in right else cell + gaps[i] for i, cell in enumerate(row))
        say(("  " + "  ".join(cells)).rstrip())


def print_findings(findings: Sequence[Finding], notes: bool = True) -> None:
    for finding in findings:
        text = (
            f"baseline {finding.baseline}: {finding.message}"
            if finding.baseline
            else finding.message
        )
        if finding.is_open_doubt:
            say(f"doubt [{finding.code}]: {text}", "red", err=True)
        elif finding.accepted is not None:
            warn(f"{text} Accepted: {finding.accepted}")
        elif finding.level == "warning":
            warn(text)
        elif notes:
            say(f"note: {text}", err=True)


def print_open_doubts(findings: Sequence[Finding]) -> None:
    """On stdout, above the numbers, for whoever keeps only that."""
    if codes := list(dict.fromkeys(accept_key(f) for f in findings if f.is_open_doubt)):
        say(f"Doubts: {', '.join(codes)}. A number may be wrong.", "red")
        say(f"  Fix it, or say why it is right: `accept: {{{codes[0]}: <reason>}}`.")


def print_accounting(name: str, task: str, counts: Accounting) -> None:
    say(
        f"{name}: {task}, {counts.scored:,} {counts.unit}s scored ({counts.read:,} read, "
        f"{counts.matched:,} matched, {counts.missing:,} missing, {counts.excluded:,} excluded)"
    )


def print_inputs(inputs: Sequence[Input]) -> None:
    """How each input was read, and which column filled each role."""
    rows = [
        [i.role, i.format or "", ", ".join(f"{role} = {name}" for role, name in i.columns.items())]
        for i in inputs
        if i.format
    ]
    print_table(rows)


def print_results(name: str, results: Results) -> None:
    print_open_doubts(results.findings)
    print_accounting(name, results.task, results.accounting)
    method = results.method
    if protocol := method.settings.get("protocol"):
        say(f"Protocol: {protocol}{'' if method.standard else ', with deviations'}")
    level = f"{method.intervals.level * 100:g}% interval" if method.intervals else ""
    rows = [["metric", "value", level]]
    unavailable: dict[str, list[str]] = {}
    for metric, value in results.metrics.items():
        if value.value is None:
            unavailable.setdefault(value.reason or "", []).append(metric)
        else:
            rows.append([metric, figure(value.value), _interval(value)])
    say()
    print_table(rows, right=[1])
    for reason, metrics in unavailable.items():
        say(f"  n/a ({reason}): {', '.join(metrics)}")
    for main in method.headline[:1]:
        lines = [
            f"{main} minus {n}: {_gap(c.metrics[main])}" for n, c in results.comparisons.items()
        ]
        lines += [
            f"worst slice of {column}: {key} ({main} {figure(entry.metrics[main].value)})"
            for column, entries in results.slices.items()
            for key, entry in entries.items()
            if entry.worst
        ]
        lines += [
            f"map under {n}: {figure(p.metrics['map'].value)}" for n, p in results.protocols.items()
        ]
        if lines:
            say_lines(["", *(f"  {line}" for line in lines)])
    print_verdict(results)


def print_criteria(criteria: Sequence[CriterionResult], results: Results | None = None) -> None:
    """Only the whole record tells what the samples that a criterion needs would count."""
    shown = criteria
    if len(shown) > _MOST_CRITERIA:
        unmet = [c for verdict in ("fail", "inconclusive") for c in shown if c.verdict == verdict]
        shown = sorted(unmet, key=lambda c: not c.required)[:_MOST_CRITERIA]
    for criterion in shown:
        digits = digits_to_decide(criterion)
        parts = [figure(criterion.value, digits)]
        if criterion.ci is not None:
            parts.append(f"({span(criterion.ci, digits)})")
        if criterion.reason is not None:
            parts.append(f"- {criterion.reason}")
        if criterion.sample_size_bound is not None:
            bound = figure(criterion.sample_size_bound, digits)
            parts.append(f"- {Words('en')('sample_size_bound', bound=bound)}")
        if criterion.samples_needed and results:
            parts.append(f"- {Words('en').units_needed(criterion, results)}")
        line = f"  {criterion.verdict.upper():<4}  {criterion_name(criterion)}: {' '.join(parts)}"
        say(line, _COLOURS[criterion.verdict] if criterion.required else None)


def print_verdict(results: Results) -> None:
    if results.criteria:
        say()
        print_criteria(results.criteria, results)
    if results.verdict is None:
        return
    required = [criterion for criterion in results.criteria if criterion.required]
    passed = sum(criterion.verdict == "pass" for criterion in required)
    rule, total = results.method.decision_rule, len(required)
    kind = "criteria" if total == len(results.criteria) else "required criteria"
    reason = f": {results.verdict_reason}" if results.verdict_reason else ""
    say(
        f"Verdict: {results.verdict} ({passed} of {total} {kind} pass, {rule} rule){reason}",
        _COLOURS[results.verdict],
    )


def print_leaderboard(board: Leaderboard) -> None:
    rows = [["rank", "run", board.metric, "interval", "leader minus run"]]
    for run in board.runs:
        value = run.metrics[board.metric]
        gap = _gap(run.behind, board.is_adjusted) if run.behind else ""
        if run.lacking:
            gap = f"ranked last: it scored {run.lacking:,} fewer"
        rows.append([str(run.rank), run.name, figure(value.value), _interval(value), gap])
    print_table(rows, right=[0, 2])


def _interval(value: Value) -> str:
    return span(value.ci) if value.ci else f"n/a ({value.ci_reason})" if value.ci_reason else ""


def _gap(entry: Difference, is_adjusted: bool = False) -> str:
    text = figure(entry.difference, signed=True)
    if is_adjusted and entry.p_holm is not None:
        return f"{text}, p (Holm) {p_value(entry.p_holm, '= ')}"
    text += f" ({span(entry.ci, signed=True)})" if entry.ci else ""
    return text + (f", p {p_value(entry.p_value, '= ')}" if entry.p_value is not None else "")
