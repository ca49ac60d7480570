"""Lists what an amended report changes in the one that it replaces."""

from collections.abc import Iterator

from evalpipe.model.errors import shorten
from evalpipe.model.results import Input, Results
from evalpipe.model.results.record import criterion_name
from evalpipe.model.results.suite import ItemResults, SuiteResults
from evalpipe.runs.folder.manifest import Amendment, Change
from evalpipe.runs.folder.run_folder import Folder, declared

_MOST_CHANGES = 100
_KINDS = ("verdict", "criterion", "metric", "samples", "input", "setting", "declared", "class")
_OF_THE_AMENDMENT = ("replaces", "amendment_reason")

Key = tuple[str, str, str]  # the kind of fact, a suite's item, and its name
Fact = str | float | None


def changes_from(earlier: Folder, run: Folder) -> Amendment:
    # The earlier report may name slices that this one must hide.
    before, after = (dict(_facts(f, run.config.settings.report.anonymize)) for f in (earlier, run))
    changes = [
        Change(*key, before.get(key), after.get(key))
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    changes.sort(key=lambda change: _KINDS.index(change.kind))
    return Amendment(changes[:_MOST_CHANGES], len(changes))


def _facts(run: Folder, hides_slices: bool) -> Iterator[tuple[Key, Fact]]:
    results = run.results
    yield ("verdict", "", ""), results.verdict
    parts = results.items if isinstance(results, SuiteResults) else {"": results}
    for item, part in parts.items():
        for kind, name, fact in _facts_of(part, hides_slices):
            yield (kind, item, name), fact
    stated = declared(run.config.settings)
    extra = stated.pop("extra", {})
    for key, value in (stated | extra if isinstance(extra, dict) else stated).items():
        if key not in _OF_THE_AMENDMENT and isinstance(value, str):
            yield ("declared", "", key), value


def _facts_of(part: Results | ItemResults, hides_slices: bool) -> Iterator[tuple[str, str, Fact]]:
    yield "verdict", "", part.verdict
    for criterion in part.criteria:
        if not (hides_slices and criterion.slice):
            yield "criterion", criterion_name(criterion), criterion.verdict
    yield from (("metric", name, entry.value) for name, entry in part.metrics.items())
    if part.method:
        yield "setting", "decision_rule", part.method.decision_rule
        yield from (("setting", key, shorten(v, 120)) for key, v in part.method.settings.items())
    runs = [part] if isinstance(part, Results) else part.runs
    yield "samples", "", sum(run.accounting.scored for run in runs if run.accounting)
    inputs: list[Input] = [entry for run in runs for entry in run.inputs]
    for role in dict.fromkeys(entry.role for entry in inputs):
        digests = dict.fromkeys(entry.sha256[:12] for entry in inputs if entry.role == role)
        yield "input", role, ", ".join(digests)
    if isinstance(part, Results) and (metric := part.method.class_metric):
        for name, entry in part.classes.items():
            yield "class", f"{metric} {name}", entry.metrics[metric].value
