"""The test cases of junit.xml: doubts first, and then the criteria."""

from collections import Counter
from dataclasses import dataclass, replace

from evalpipe.config.suite import Slot
from evalpipe.model.results import CriterionResult, Finding, Results
from evalpipe.model.results.record import criterion_name
from evalpipe.report.numbers import digits_to_decide, figure, span
from evalpipe.runs.folder.run_folder import RunFolder, SuiteFolder


@dataclass(frozen=True)
class Case:
    name: str
    detail: str
    failure: str | None = None  # its type
    is_skipped: bool = False
    item: str = ""  # of a suite


def cases(run: RunFolder, is_strict: bool) -> list[Case]:
    """A case fails exactly where it makes the exit status 1."""
    results = run.results
    doubts_fail = results.verdict is not None or is_strict
    found = [_doubt(finding, doubts_fail) for finding in results.findings if finding.doubt]
    found += map(_criterion, results.criteria) if results.criteria else [_no_criteria(results)]
    return _distinct(found)


def suite_cases(suite: SuiteFolder, is_strict: bool) -> list[Case]:
    """The suite's own criteria decide, since a single fold may miss what the mean meets."""
    doubts_fail = suite.results.verdict is not None or is_strict
    found: list[Case] = []
    for name, item in suite.results.items.items():
        own = []
        for run in item.runs:
            label = str(Slot(name, run.repeat, run.fold))
            own += [Case(f"evaluated: {label}", e.message or e.code, "error") for e in run.errors]
            doubts = (_doubt(finding, doubts_fail) for finding in run.findings if finding.doubt)
            own += [replace(case, name=f"{case.name} ({label})") for case in doubts]
        for criterion in item.criteria:
            case, values = _criterion(criterion), ", ".join(map(figure, criterion.values))
            detail = f"mean {case.detail}; runs: {values}" if len(item.runs) > 1 else case.detail
            own.append(replace(case, detail=detail))
        own = own or [Case("no criteria", "This item has no criteria.", is_skipped=True)]
        found += [replace(case, item=name) for case in _distinct(own)]
    return found


def _distinct(found: list[Case]) -> list[Case]:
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
