"""What a summary picks out of a record. The pages and the terminal make the same choices."""

from collections.abc import Iterator, Mapping, Sequence

from evalpipe.model.errors import shorten
from evalpipe.model.results import Comparison, Finding, Results, Value
from evalpipe.report.language import Words


def describe_test(t: Words, results: Results) -> str:
    """The task, and how much data it was evaluated on."""
    amounts = ", ".join(_amounts(t, results))
    return t("test_size", task=t.named("tasks", results.task), amounts=amounts)


def _amounts(t: Words, results: Results) -> Iterator[str]:
    counts, classes, intervals = results.accounting, results.classes, results.method.intervals
    yield t.by_unit("scored", counts, scored=counts.scored, excluded=counts.excluded)
    if results.shown_as.counts == "boxes":
        yield t("size_objects", count=sum(entry.support for entry in classes.values()))
    if (positive := results.method.settings.get("positive", "")) in classes:
        yield t("size_positives", count=classes[positive].support, name=shorten(positive))
    elif classes:
        yield t("size_classes", count=sum(entry.support > 0 for entry in classes.values()))
    if intervals and intervals.group:
        yield t("size_groups", count=intervals.groups, column=shorten(intervals.group))
    if counts.excluded:
        yield t("size_excluded", count=counts.excluded)


def describe_settings(t: Words, results: Results) -> str:
    """The benchmark, protocol or threshold that the numbers rest on."""
    method, parts = results.method, []
    if method.benchmark:
        parts.append(t("benchmark", name=method.benchmark.name, version=method.benchmark.version))
    if protocol := method.settings.get("protocol"):
        parts.append(t("protocol", name=t.named("protocols", protocol)))
    if parts:
        parts = [t("standard" if method.standard else "not_standard", basis=", ".join(parts))]
    if "overlap" in method.settings:
        parts.append(t("by_boundary_iou"))
    if "positive" in method.settings:
        parts.append(t("basis_positive", name=shorten(method.settings["positive"])))
    if "threshold" in method.settings:
        parts.append(t("basis_threshold", value=method.settings["threshold"]))
    if "score_threshold" in method.settings:
        parts.append(t("threshold_not_for_ap", value=method.settings["score_threshold"]))
    if by_class := method.resolved.get("class_thresholds"):
        parts.append(t("classes_with_own_threshold", count=len(by_class)))
    return " ".join(parts)


def ranked_classes(results: Results) -> list[str]:
    """The classes that have a value of the class metric, best first."""
    merits = _class_merits(results)
    return sorted(merits, key=lambda name: -merits[name])


def weakest_classes(results: Results) -> list[str]:
    """All that tie for last. A binary task has none, since its two classes mirror each other."""
    return [] if results.shown_as.one_score else _last(_class_merits(results))


def _class_merits(results: Results) -> dict[str, float]:
    if (metric := results.method.class_metric) is None:
        return {}
    return _merits(results, metric, {name: c.metrics for name, c in results.classes.items()})


def slice_metric(results: Results, column: str) -> str | None:
    """What a column's slices are ranked by: a metric that criteria judge, or else the main one.

    Criteria on this column come first, and then those that did not pass.
    """
    overall = [c for c in results.criteria if c.class_name is None and c.baseline is None]
    overall.sort(key=lambda c: (column not in (*(c.slice or ()), c.gap), c.verdict == "pass"))
    names = [*(criterion.metric for criterion in overall), *results.method.headline]
    slices = results.slices[column].values()
    return next((name for name in names if all(name in s.metrics for s in slices)), None)


def ranked_slices(results: Results, column: str, metric: str) -> list[str]:
    """Best first, and then those without a value."""
    merits = _slice_merits(results, column, metric)
    return sorted(results.slices[column], key=lambda name: -merits.get(name, float("-inf")))


def worst_slices(results: Results, column: str, metric: str) -> list[str]:
    return _last(_slice_merits(results, column, metric))


def _slice_merits(results: Results, column: str, metric: str) -> dict[str, float]:
    return _merits(results, metric, {name: s.metrics for name, s in results.slices[column].items()})


def _merits(
    results: Results, metric: str, values: Mapping[str, Mapping[str, Value]]
) -> dict[str, float]:
    merit = results.method.metrics[metric].merit
    return {name: merit(v) for name, own in values.items() if (v := own[metric].value) is not None}


def _last(merits: Mapping[str, float]) -> list[str]:
    """Empty if all are equal."""
    lowest = min(merits.values(), default=0)
    last = [name for name, merit in merits.items() if merit == lowest]
    return last if len(last) < len(merits) else []


def compared_metric(results: Results, comparison: Comparison) -> str | None:
    """The first headline metric that the baseline has too. One of labels has no ROC AUC."""
    headline = results.method.headline
    return next((m for m in headline if comparison.metrics[m].difference is not None), None)


def without_repeats(findings: Sequence[Finding]) -> list[tuple[Finding, list[str]]]:
    """Each finding with the baselines that repeat it. Doubts stay apart: each is accepted alone."""
    kept: list[tuple[Finding, list[str]]] = []
    repeats: dict[tuple[str, str], list[str]] = {}
    for finding in findings:
        kind = finding.code, finding.level
        if finding.baseline and not finding.doubt and kind in repeats:
            repeats[kind].append(finding.baseline)
            continue
        kept.append((finding, []))
        if not finding.doubt:
            repeats.setdefault(kind, kept[-1][1])
    return [(finding, list(dict.fromkeys(baselines))) for finding, baselines in kept]
