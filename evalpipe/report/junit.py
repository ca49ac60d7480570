"""The test cases of junit.xml: doubts first, and then the criteria."""

from collections import Counter
from dataclasses import dataclass, replace

from evalpipe.model.results import CriterionResult, Finding, Results
from evalpipe.model.results.record import criterion_name
from evalpipe.report.numbers import digits_to_decide, figure, span
from evalpipe.runs.folder.run_folder import RunFolder


@dataclass(frozen=True)
class Case:
    name: str
    detail: str
    failure: str | None = None  # its type
    is_skipped: bool = False


def cases(run: RunFolder) -> list[Case]:
    """A case fails exactly where it makes the exit status 1."""
    results = run.results
    doubts_fail = results.verdict is not None or "--no-strict" not in run.manifest.command
    found = [_doubt(finding, doubts_fail) for finding in results.findings if finding.doubt]
    found += map(_criterion, results.criteria) if results.criteria else [_no_criteria(results)]
    seen, distinct = Counter[str](), []
    for case in found:
        seen[case.name] += 1
        suffix = f" ({seen[case.name]})" if seen[case.name] > 1 else ""
        distinct.append(replace(case, name=case.name + suffix))
    return distinct


def _no_criteria(results: Results) -> Case:
    """Jenkins fails a report without test cases. It is skipped, because nothing has passed."""
    values = (f"{name} {figure(results.metrics[name].value)}" for name in results.method.headline)
    return Case("no criteria", f"The config sets no criteria. {', '.join(values)}", is_skipped=True)


def _doubt(finding: Finding, fails: bool) -> Case:
    name = f"no doubt: {finding.code}" + (f" [{finding.baseline}]" if finding.baseline else "")
    if finding.accepted is not None:
        return Case(name, f"{finding.message} Accepted: {finding.accepted}")
    return Case(name, finding.message, "doubt" if fails else None, is_skipped=not fails)


def _criterion(criterion: CriterionResult) -> Case:
    digits = digits_to_decide(criterion)
    detail = [figure(criterion.value, digits), span(criterion.ci, digits), criterion.reason]
    name, text = criterion_name(criterion), "; ".join(filter(None, detail))
    if criterion.verdict == "pass":
        return Case(name, text)
    if criterion.required:
        return Case(name, text, criterion.verdict)
    return Case(name, f"{criterion.verdict}: {text}", is_skipped=True)
