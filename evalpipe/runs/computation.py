"""Plans which metrics to compute on which samples, and first checks every name in the config."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import polars as pl

from evalpipe.config import models
from evalpipe.config.metric_names import choices
from evalpipe.config.models import Slice
from evalpipe.data.checks.near_duplicates import near_duplicates
from evalpipe.io.formats.labels import Lookup, natural_order
from evalpipe.metrics.arrays import Ints
from evalpipe.metrics.custom import custom_metrics
from evalpipe.metrics.metric import Catalogue, Key, Metric
from evalpipe.model import limits
from evalpipe.model.errors import (
    ErrorCode,
    InputError,
    Problem,
    Problems,
    counted,
    examples,
    nearest,
)
from evalpipe.model.roles import Role
from evalpipe.runs.limits import doubt_one_sided_limits, limits_of
from evalpipe.stats import slices
from evalpipe.stats.criteria import EACH, Criterion
from evalpipe.stats.formulas import percentile_rank
from evalpipe.stats.intervals import suits
from evalpipe.stats.resampling import Sampling, numbered_by_name
from evalpipe.stats.slices import ObjectSlices, Part, Wanted
from evalpipe.tasks.spec import Scored

MOST_HEADLINES = 7


@dataclass
class UnpairedBaseline:
    """How the samples of a baseline that has its own are grouped and sliced."""

    sampling: Sampling | None
    slices: dict[str, dict[str, Ints]]


@dataclass
class Computation:
    metrics: list[Metric]
    headline: list[Metric]
    class_metric: Metric | None
    with_interval: set[Key]
    criteria: list[Criterion]
    slices: dict[str, dict[str, Ints]]
    sampling: Sampling | None
    groups: pl.Series | None
    gaps: dict[str, list[Wanted]]  # by column
    unpaired: dict[str, UnpairedBaseline]
    # The columns that slice objects. For these, `slices` has the samples with such an object.
    object_slices: dict[str, ObjectSlices]

    def part(self, scored: Scored, column: str, name: str, baseline: str | None = None) -> Part:
        """The evidence and sampling of one slice, for the model or a paired baseline."""
        role = next(role for role in scored.models if role.baseline == baseline)
        if column in self.object_slices:
            return self.object_slices[column].evidence(role, name), self.sampling
        samples = self.slices[column][name]
        return scored.models[role].take(samples), self.sampling and self.sampling.take(samples)


def plan_computation(scored: Scored, catalogue: Catalogue) -> Computation:
    job, config, problems = scored.job, scored.job.config, Problems()
    named = [name for name in config.named_metrics if name != "all"]
    if unknown := [name for name in named if name not in catalogue.names()]:
        extra = custom_metrics(unknown, config.task, job.loaded.place("metrics"))
        catalogue = replace(catalogue, metrics=[*catalogue.metrics, *extra])
    _check_names(scored, catalogue, problems)

    cut: dict[str, dict[str, Ints]] = {}
    orders: dict[str, list[str]] = {}
    of_objects: dict[str, ObjectSlices] = {}
    for entry, place in _slice_columns(scored):
        with problems.collect():
            orders[entry.column], cut[entry.column], objects = _cut(scored, entry, place)
            of_objects |= {entry.column: objects} if objects else {}
    criteria = []
    for index, criterion in enumerate(config.criteria):
        with problems.collect():
            criteria += _resolved(scored, catalogue, criterion, index, orders)
    sampling, groups = None, None
    with problems.collect():
        sampling, groups = _sampling(scored)
    problems.raise_any()
    by_key = {metric.key: metric for metric in catalogue.metrics}
    judged = [(c, by_key[c.metric, c.class_name is not None]) for c in config.required_criteria]
    doubt_one_sided_limits(job, judged)

    standard = [name for name in catalogue.names() if name not in catalogue.optional]
    metrics = catalogue.select([*(config.metrics or standard), *named, *catalogue.requested])
    headline = _headline(catalogue, metrics, config.metrics)
    per_class = {metric.name: metric for metric in metrics if metric.per_class}
    class_metric = per_class.get(catalogue.class_metric, next(iter(per_class.values()), None))

    asked = config.intervals.named_metrics if config.intervals else []
    wanted = catalogue.select([*(m.name for m in headline), *asked, *catalogue.requested])
    keys = {metric.key for metric in (metrics if "all" in asked else wanted)}
    keys |= {m.key for m in metrics if m.name in catalogue.with_interval and not m.per_class}
    keys |= {criterion.key for criterion in criteria}
    keys |= {class_metric.key} if class_metric else set()
    if sampling:
        methods = _named_methods(scored, [m for m in metrics if m.key in keys], sampling)
        sampling = replace(sampling, methods=methods)
    gaps = _gaps(scored, metrics, headline, criteria)
    unpaired = {name: _unpaired(scored, name, criteria, sampling) for name in scored.unpaired}
    return Computation(
        metrics,
        headline,
        class_metric,
        keys,
        criteria,
        cut,
        sampling,
        groups,
        gaps,
        unpaired,
        of_objects,
    )


def _unpaired(
    scored: Scored, name: str, criteria: list[Criterion], sampling: Sampling | None
) -> UnpairedBaseline:
    """It needs only the columns that it is judged by."""
    role = Role.of_baseline(name)
    alone = replace(scored, models={role: scored.models[role]}, columns=scored.unpaired[name])
    place = scored.job.loaded.place("baselines", name)
    judged = {column for c in criteria if c.baseline == name for column in c.slice or ()}
    entries = [entry for entry, _ in _slice_columns(scored) if entry.column in judged]
    own = _sampling(alone)[0]
    return UnpairedBaseline(
        replace(sampling, groups=own.groups) if sampling and own else None,
        {entry.column: _cut(alone, entry, place)[1] for entry in entries},
    )


def _gaps(
    scored: Scored, metrics: list[Metric], headline: list[Metric], criteria: list[Criterion]
) -> dict[str, list[Wanted]]:
    evidence, by_key = scored.evidence, {metric.key: metric for metric in metrics}
    asked: dict[str, list[tuple[Key, str | None]]] = {
        entry.column: [(metric.key, None) for metric in headline]
        for entry in scored.job.config.slices
        if entry.gaps
    }
    for criterion in criteria:
        if criterion.gap is None:
            continue
        names = [criterion.class_name]
        if criterion.class_name == EACH:
            names = [*compress(evidence.classes, evidence.support)] or [*evidence.classes]
        asked.setdefault(criterion.gap, []).extend((criterion.key, n) for n in names)
    return {
        column: [(by_key[key], name) for key, name in dict.fromkeys(wanted)]
        for column, wanted in asked.items()
    }


def _headline(
    catalogue: Catalogue, metrics: list[Metric], listed: list[str] | None
) -> list[Metric]:
    """A short `metrics` list is itself the headline."""
    overall = {metric.name: metric for metric in metrics if not metric.per_class}
    chosen = [name for name in dict.fromkeys(listed or ()) if name in overall]
    if not 0 < len(chosen) <= MOST_HEADLINES:
        chosen = [name for name in catalogue.headline if name in overall] or list(overall)
    return [overall[name] for name in chosen[:MOST_HEADLINES]]


def _check_names(scored: Scored, catalogue: Catalogue, problems: Problems) -> None:
    config, known = scored.job.config, catalogue.names()
    asked = config.intervals.metrics if config.intervals else []
    method = config.intervals.method if config.intervals else {}
    uses: list[tuple[str, tuple[str | int, ...]]] = [
        *((name, ("metrics", i)) for i, name in enumerate(config.metrics or ())),
        *((c.metric, ("criteria", i, "metric")) for i, c in enumerate(config.criteria)),
        *((name, ("intervals", "metrics")) for name in asked if name != "all"),
        *((name, ("intervals", "method")) for name in method if isinstance(method, dict)),
    ]
    for name, path in uses:
        if name not in known:
            place, cause = scored.job.loaded.place(*path), f"{config.metrics_owner} has no metric"
            problem = Problem(place, f"{cause} '{name}'", choices(known), "unknown_metric", name)
            problems.found.append(problem)


def _slice_columns(scored: Scored) -> list[tuple[Slice, str]]:
    """A column that only a criterion names is sliced too."""
    config, place = scored.job.config, scored.job.loaded.place
    columns = [(entry, place("slices", i)) for i, entry in enumerate(config.slices)]
    for i, criterion in enumerate(config.criteria):
        for column in criterion.columns:
            if all(entry.column != column for entry, _ in columns):
                where = place("criteria", i, "slice" if criterion.slice else "gap")
                columns.append((Slice(column=column, bins=[], gaps=False), where))
    return columns


def _cut(
    scored: Scored, entry: Slice, place: str
) -> tuple[list[str], dict[str, Ints], ObjectSlices | None]:
    """The names that a slice may have, and the samples of each slice that is not empty."""
    objects = scored.object_columns
    objects = objects if objects and objects.has(entry.column) else None
    values = (objects or scored.columns).get(entry.column, place, numeric=bool(entry.bins))
    if entry.bins:
        values, order = slices.binned(values, entry.bins), slices.bin_names(entry.bins)
    elif values.n_unique() > limits.SLICES_IN_A_COLUMN:
        raise InputError(
            place,
            f"'{entry.column}' has {values.n_unique():,} values, more than the limit of "
            f"{limits.SLICES_IN_A_COLUMN} slices",
            f"Group numeric values into bins, such as {{column: {entry.column}, bins: [40, 65]}}.",
            "too_large",
        )
    else:
        order = natural_order(values.drop_nulls().unique())
        similar = near_duplicates(order)
        findings = scored.job.findings
        findings.add("label_twins", len(similar), column=entry.column, labels=examples(similar))
    names = [*order, slices.MISSING]
    if objects is None:
        return names, slices.members(values, order), None
    sliced = objects.sliced(entry.column, values, partial(slices.binned, edges=entry.bins))
    members = {name: samples for name in names if len(samples := sliced.samples(name))}
    return names, members, sliced


def _resolved(
    scored: Scored,
    catalogue: Catalogue,
    criterion: models.Criterion,
    index: int,
    orders: dict[str, list[str]],
) -> list[Criterion]:
    """One criterion for each baseline that it names, with names as the data spells them."""
    place, name = scored.job.loaded.place("criteria", index), criterion.metric
    resolved = Criterion(**criterion.model_dump(exclude={"max_drop", "expected", "expected_sd"}))
    metric = next((m for m in catalogue.metrics if m.key == resolved.key), None)
    if metric is None and name in catalogue.names():
        per_class = criterion.class_name is not None
        raise InputError(
            place,
            f"'{name}' has {'no per-class values' if per_class else 'only per-class values'}",
            f"Use one of {examples(catalogue.names(True), most=20)}, or remove `class`."
            if per_class
            else "Add `class: each` or one class, or use an average. "
            + choices(catalogue.names(False)),
            "invalid_setting",
        )
    if metric is None:
        return []  # its name is reported as unknown
    lowest, highest = limits_of(scored.job, index, metric)
    resolved = replace(resolved, min=lowest, max=highest)

    def spelled(text: str, known: list[str], what: str) -> str:
        at = Lookup((choice, i) for i, choice in enumerate(known)).get(text)
        if text != EACH and at is None:
            code: ErrorCode = "unknown_class" if what == "a class" else "invalid_setting"
            raise InputError(place, f"'{text}' is not {what}", nearest(text, [*known, EACH]), code)
        return text if text == EACH or at is None else known[at]

    if criterion.class_name is not None:
        class_name = spelled(criterion.class_name, scored.evidence.classes, "a class")
        resolved = replace(resolved, class_name=class_name)
    if criterion.class_name == EACH:
        resolved = replace(resolved, untested=_untested_classes(scored))
    for column, value in (criterion.slice or {}).items():
        if column in orders:
            value = spelled(value, orders[column], f"a slice of '{column}'")
            resolved = replace(resolved, slice={column: value})
    return [replace(resolved, baseline=name) for name in scored.job.config.baselines_of(criterion)]


def _untested_classes(scored: Scored) -> frozenset[str]:
    """The classes without samples, except those that occur only in predictions."""
    evidence = scored.evidence
    absent = frozenset(compress(evidence.classes, evidence.support == 0))
    return absent - scored.class_map.unlisted() if absent and scored.class_map else absent


def _named_methods(scored: Scored, metrics: list[Metric], sampling: Sampling) -> dict[str, str]:
    """The interval method that the config names for each of these metrics, if any."""
    assert scored.job.config.intervals
    named, place = (
        scored.job.config.intervals.method,
        scored.job.loaded.place("intervals", "method"),
    )
    has_plain_rows = sampling.groups is None and scored.evidence.sample_weights() is None
    wanted = named if isinstance(named, dict) else {metric.name: named for metric in metrics}
    methods: dict[str, str] = {
        m.name: wanted[m.name]
        for m in metrics
        if m.name in wanted and suits(wanted[m.name], m, has_plain_rows)
    }
    unsuited = [name for name in wanted if name not in methods]
    if unsuited and (isinstance(named, dict) or not methods):
        method = wanted[unsuited[0]]
        use = "ROC AUC without groups or sampling weights" if method == "delong" else "proportions"
        raise InputError(
            place,
            f"the method {method} is for {use}, so it does not apply to "
            + examples([name for name in unsuited if wanted[name] == method]),
            "Use `t` or `percentile`, which apply to every metric, or keep the default.",
            "conflicting_settings",
        )
    if "percentile" in methods.values() and not percentile_rank(sampling.resamples, sampling.level):
        raise InputError(
            place,
            f"{sampling.resamples} resamples are too few for percentile limits at this level",
            f"Set `resamples` to at least {round(50 / (1 - sampling.level))}.",
            "conflicting_settings",
        )
    return methods


def _sampling(scored: Scored) -> tuple[Sampling | None, pl.Series | None]:
    settings = scored.job.config.intervals
    if not settings:
        return None, None
    sampling = Sampling(settings.level, settings.resamples, settings.seed)
    if settings.group is None:
        return sampling, None
    place = scored.job.loaded.place("intervals", "group")
    groups = scored.columns.get(settings.group, place)
    if groups.has_nulls():
        without = scored.evidence.ids.gather(np.flatnonzero(groups.is_null().to_numpy()))
        raise InputError(
            place,
            f"{counted(len(without), 'sample has', 'samples have')} no '{settings.group}': "
            f"{examples(without, len(without))}",
            "Fill in this column for every sample.",
            "missing_value",
        )
    return replace(sampling, groups=numbered_by_name(groups)), groups
