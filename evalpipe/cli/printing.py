"""What each command prints."""

import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalpipe.cli.console import say, say_error, say_lines, warn
from evalpipe.config.accept import accept_key
from evalpipe.config.loading import shipped_benchmarks
from evalpipe.config.paths import for_display
from evalpipe.config.suite import Slot
from evalpipe.config.yaml_text import read_yaml
from evalpipe.model.errors import Problem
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
from evalpipe.model.results.suite import Mean, SuiteCriterion, SuiteResults
from evalpipe.model.results.sweep import Sweep
from evalpipe.report.language import Words
from evalpipe.report.numbers import DIGITS, digits_to_decide, figure, p_value, span
from evalpipe.runs.folder.run_folder import HTML, PDF, RESULTS, Folder
from evalpipe.runs.verify.verification import Verification

if TYPE_CHECKING:
    from evalpipe.api.run import Outcome
    from evalpipe.api.suite import Checked, SuiteOutcome
    from evalpipe.runs.evaluation import Evaluation

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
_MOST_CRITERIA = 20
_MOST_DIFFERENCES = 40
_MOST_RUNS = 5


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


def print_outcome(outcome: "Outcome", quiet: bool) -> None:
    manifest = outcome.folder.manifest
    print_findings(outcome.results.findings, notes=not quiet)
    for warning in (*outcome.warnings, *manifest.warnings):
        warn(warning)
    if quiet:
        return
    print_results(manifest.name, outcome.results)
    print_folder(outcome.folder)


def print_folder(run: Folder) -> None:
    manifest, folder = run.manifest, run.path
    shown = [
        name for name in (PDF, HTML, RESULTS, "summary.md", "junit.xml") if name in manifest.outputs
    ]
    say_lines(["", f"Run folder: {for_display(folder)}", f"  {', '.join(shown)}"])


def print_suite_outcome(outcome: "SuiteOutcome", quiet: bool) -> None:
    results = outcome.results
    runs = {Slot(n, r.repeat, r.fold): r for n, item in results.items.items() for r in item.runs}
    _print_findings_by_run({slot: run.findings for slot, run in runs.items()})
    for slot, run in runs.items():
        for error in [*map(str, outcome.problems.get(slot, ()))] or [e.message for e in run.errors]:
            say_error(f"{slot}: {error}")
        if run.same_as and not run.errors:
            warn(f"{slot} has the same inputs, byte for byte, as {run.same_as}.")
    for warning in (*outcome.warnings, *outcome.folder.manifest.warnings):
        warn(warning)
    if not quiet:
        print_suite(results)
        print_folder(outcome.folder)


def print_suite(results: SuiteResults) -> None:
    print_open_doubts(results.open_doubts)
    rows = [["item", "criterion", "runs", "result", "outcome"]]
    for name, item in results.items.items():
        for criterion in item.criteria:
            digits = digits_to_decide(criterion)
            over = f" ({criterion.over})" if len(item.runs) > 1 else ""
            reason = f": {criterion.reason}" if criterion.reason else ""
            outcome = criterion.verdict.upper() + reason
            rows.append(
                [name, criterion_name(criterion) + over, *_runs(criterion, digits), outcome]
            )
        if not item.criteria:
            rows += [[name, m, *_runs(item.metrics[m], DIGITS), ""] for m in item.main_metrics[:1]]
        if item.errors:
            rows.append([name, "", "", "", "ERROR"])
    shown = [at for at, column in enumerate(zip(*rows, strict=True)) if any(column[1:])]
    print_table([[row[at] for at in shown] for row in rows])
    lines = [
        f"  {name}: {metric} minus {baseline}: {_gap(comparison.metrics[metric])}"
        for name, item in results.items.items()
        for baseline, comparison in item.comparisons.items()
        for metric in item.main_metrics[:1]
        if metric in comparison.metrics
    ]
    say_lines(["", *lines] if lines else [])
    if results.verdict is not None:
        verdicts = [item.verdict for item in results.items.values() if item.verdict]
        passed = f"{verdicts.count('pass')} of {len(verdicts)} items pass"
        say(f"\nVerdict: {results.verdict} ({passed})", _COLOURS[results.verdict])


def _runs(entry: Mean | SuiteCriterion, digits: int) -> tuple[str, str]:
    """Each repeat or fold, and their mean."""
    values = entry.repeat_means or entry.values
    each = " ".join(figure(v, digits) for v in values) if 1 < len(values) <= _MOST_RUNS else ""
    spread = "" if entry.sd is None else f" ± {figure(entry.sd, digits)}"
    return each, figure(entry.value, digits) + spread


def _print_findings_by_run(findings: Mapping[Any, Sequence[Finding]]) -> None:
    """Doubts and warnings. One that several runs raise is printed once, after their names."""
    concerned: dict[tuple[bool, str], list[str]] = {}
    for name, found in findings.items():
        for finding in (finding for finding in found if finding.level == "warning"):
            kind = f"a doubt [{accept_key(finding)}]: " if finding.is_open_doubt else ""
            whose = f"baseline {finding.baseline}: " if finding.baseline else ""
            why = f" Accepted: {finding.accepted}" if finding.accepted else ""
            key = finding.is_open_doubt, kind + whose + finding.message + why
            concerned.setdefault(key, []).append(str(name))
    for (_, message), names in sorted(concerned.items(), key=lambda pair: not pair[0][0]):
        warn(message if len(names) == len(findings) else f"{'; '.join(names)}: {message}")


def print_suite_check(
    checked: Mapping[Slot, "Checked"], problems: Mapping[Slot, Sequence[Problem]], quiet: bool
) -> None:
    _print_findings_by_run({slot: run.findings for slot, run in checked.items()})
    for slot, found in problems.items():
        for problem in found:
            say_error(f"{slot}: {problem}")
    if not quiet:
        print_open_doubts([finding for run in checked.values() for finding in run.findings])
        counts = {slot: run.accounting for slot, run in checked.items()}
        print_table([[str(slot), f"{c.scored:,} {c.unit}s"] for slot, c in counts.items()], [1])
        say(f"{len(checked)} of {len(checked) + len(problems)} runs can be scored.")


def print_check(evaluation: "Evaluation", quiet: bool) -> None:
    config, findings = evaluation.job.config, evaluation.job.findings.ordered()
    print_findings(findings, notes=not quiet)
    if quiet:
        return
    print_open_doubts(findings)
    print_accounting(config.name or "", config.task, evaluation.accounting)
    print_inputs(evaluation.job.store.inputs())
    counts = {**evaluation.accounting.counts, "classes": len(evaluation.evidence.classes)}
    print_table([[key.replace("_", " "), f"{n:,}"] for key, n in counts.items() if n], right=[1])
    warnings = sum(finding.level == "warning" for finding in findings)
    say(f"The inputs can be scored. Warnings: {warnings}.")


def print_comparison(board: Leaderboard, page: Path, quiet: bool) -> None:
    for standing in board.runs:
        for doubt in standing.doubts:
            warn(f"{standing.name}: a doubt [{accept_key(doubt)}]: {doubt.message}")
    if not quiet:
        print_leaderboard(board)
        say(f"\nLeaderboard: {for_display(page)}")


def print_sweep(found: Sweep, page: Path, quiet: bool) -> None:
    _print_findings_by_run({run.name: run.findings for run in found.runs})
    for entry in found.unscored:
        say_error(f"{entry.name} was not scored. {entry.error}")
    if not quiet:
        print_leaderboard(found.ranking)
        say()
        say(f"Best: {found.best}. The best of many reads high; confirm it on other data.")
        best = next(run for run in found.runs if run.name == found.best)
        if best.verdict is not None:
            print_criteria(best.criteria)
            say(f"Verdict for {best.name}: {best.verdict}")
        say(f"Sweep: {for_display(page)}")


def print_benchmarks() -> None:
    rows = [["benchmark", "task", "samples", "split"]]
    for name, path in shipped_benchmarks().items():
        tree = read_yaml(path, name).tree
        info = tree["benchmark"]
        rows.append(
            [
                f"{name}@{info['version']}",
                tree["task"],
                f"{int(info['samples']):,}" if "samples" in info else "any",
                info["description"],
            ]
        )
    print_table(rows, right=[2])


def print_verification(found: Verification, quiet: bool) -> None:
    """`quiet` leaves out only the lines on what held."""
    for name, check in found.checks.items():
        lines: list[tuple[str, str | None]] = []
        lines += [(f"ok         {line}", None) for line in check.confirmed if not quiet]
        lines += [(f"DIFFERS    {line}", "red") for line in check.differences[:_MOST_DIFFERENCES]]
        if more := len(check.differences[_MOST_DIFFERENCES:]):
            lines.append((f"           ... and {more:,} more differences", "red"))
        lines += [(f"UNCHECKED  {line}", "yellow") for line in check.unchecked]
        lines += [(f"note       {line}", "yellow") for line in check.notes]
        if lines:
            say(name.capitalize())
        for line, colour in lines:
            say(f"  {line}", colour)
    _print_recomputed(found.results)
    outcome, *sentences = found.sentences
    say(f"\n{outcome}", "green" if found.ok else "red")
    say_lines(sentences)


def _print_recomputed(results: Results | SuiteResults | None) -> None:
    if results is None:
        say("\nVerdict: unknown, since the results were not recomputed.", "yellow")
        return
    say("\nRecomputed from the inputs, under the rules of this release:")
    for doubt in results.open_doubts:
        say(f"  doubt [{doubt.code}]: {doubt.message}", "red")
    if results.verdict is None:
        say("Verdict: none, since the config has no criteria.")
    if isinstance(results, SuiteResults):
        print_suite(results)
    else:
        print_verdict(results)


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
