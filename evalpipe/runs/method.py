"""States how the numbers were made: the method, the signature line and the id."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from pydantic_core import to_jsonable_python

from evalpipe.config.models import Config
from evalpipe.config.paths import map_paths
from evalpipe.config.sources import Source, TextFile
from evalpipe.io.storage.store import Store
from evalpipe.model.digests import digest_of, short_digest
from evalpipe.model.results import Benchmark, Departure, Input, IntervalMethod, Method, MetricInfo
from evalpipe.model.roles import PREDICTIONS, TRUTH, Role
from evalpipe.model.wording import exact
from evalpipe.runs.plan import Plan
from evalpipe.stats.resampling import STREAMS
from evalpipe.tasks.spec import Description, Scored

_PRESENTATION = {"name", "declared", "report", "diagnostics", "images"}
_WHERE_FROM = {"path", "data", "sha256", "encoding", "format"}
_LONG_SETTING = 60


def describe(scored: Scored, description: Description, plan: Plan) -> Method:
    config, size = scored.job.config, len(scored.evidence)
    departures, benchmark = list(description.departures), None
    if (info := config.benchmark) is not None:
        benchmark = Benchmark(info.name or "", info.version, info.samples)
        # The protocol's own comparison is exact, so `iou: "0.5:0.95"` departs from nothing.
        own = {d.setting for d in departures}
        departures += [
            Departure(key, standard, used)
            for key, (standard, used) in info.overridden.items()
            if key not in own and not (key in description.judges and standard == "-")
        ]
        if info.needs_blacklist and "blacklist" not in description.settings:
            departures.append(Departure("blacklist", "official", "-"))
        if info.samples is not None and info.samples != size:
            departures.append(Departure("samples", str(info.samples), str(size)))
    intervals = None
    if plan.sampling and config.intervals:
        sampling, groups = plan.sampling, None if plan.groups is None else plan.groups.n_unique()
        intervals = IntervalMethod(
            sampling.level,
            sampling.resamples,
            sampling.seed,
            STREAMS[sampling.version],
            config.intervals.group,
            groups,
            sampling.version,
        )
    settings, entries = dict(description.settings), scored.job.store.entries
    for role, source in ((TRUTH, config.truth), (PREDICTIONS, config.predictions)):
        if source.classes is not None:
            file = entries.get(role.class_list)
            settings[f"{role}.classes"] = (
                f"#{(file.sha256 if file else digest_of(source.classes))[:8]}"
            )
        if source.label_map:
            settings[f"{role}.label_map"] = ",".join(
                f"{k}>{v}" for k, v in source.label_map.items()
            )
        if source.label_offset:
            settings[f"{role}.label_offset"] = str(source.label_offset)
    for role, source in config.models.items():
        if source.threshold is not None:
            scored.job.findings.about(role).add("own_threshold", threshold=exact(source.threshold))
    if config.exclude:  # the reasons move no number
        ids = sorted(entry.id for entry in config.exclude)
        settings["exclude"] = f"{len(ids)}{short_digest(ids)}"
    return Method(
        settings=settings,
        standard=not departures and (benchmark is not None or description.follows_protocol),
        departures=departures,
        headline=[metric.name for metric in plan.headline],
        class_metric=plan.class_metric.name if plan.class_metric else None,
        decision_rule=config.decision_rule,
        metrics={
            m.name: MetricInfo(m.direction, m.definition, m.provider, m.bounds == (0, 1), m.ideal)
            for m in plan.metrics
        },
        intervals=intervals,
        benchmark=benchmark,
        parameters=description.parameters,
    )


def signature(scored: Scored, description: Description, method: Method) -> str:
    classes = scored.evidence.classes
    parts: dict[str, str] = {"task": scored.job.config.task}
    if method.benchmark:
        parts["benchmark"] = f"{method.benchmark.name}@{method.benchmark.version}"
    settings = dict(method.settings)
    for key, text in _stated(scored.job.config, scored.job.store):
        if key.rpartition(".")[2] not in description.covers:
            settings.setdefault(key, text)
    parts |= {k: v if len(v) <= _LONG_SETTING else short_digest(v) for k, v in settings.items()}
    parts["classes"] = f"{len(classes)}{short_digest(classes)}"
    if (ci := method.intervals) is not None:
        group = f",group={ci.group}" if ci.group else ""
        version = f",version={ci.version}" if ci.version > 1 else ""
        parts["ci"] = f"{ci.level:g},draws={ci.resamples},seed={ci.seed}{group}{version}"
    return "|".join(f"{key}:{' '.join(value.split())}" for key, value in parts.items())


def _stated(config: Config, store: Store) -> Iterator[tuple[str, str]]:
    yield from stated_keys(config, lambda key: store.entries[Role(key)].sha256)
    for role, source in ((TRUTH, config.truth), (PREDICTIONS, config.predictions)):
        yield from ((f"{role}.{key}", text) for key, text in stated_reading(source))


def stated_keys(
    config: Config, file_digest: Callable[[str], str | None]
) -> Iterator[tuple[str, str]]:
    """Every key that is not at its default, unless it is known to move no number."""
    unsigned = {"task", "truth", "predictions", *config.reporting_keys, *Config.pinned_keys}
    own = config.model_dump(exclude=unsigned, exclude_defaults=True, warnings=False)
    for key in own:
        value = getattr(config, key)
        if key == "classes" and isinstance(value, list):
            continue  # the names, which the signature ends with, say it all
        name = "class_values" if key == "classes" else key
        is_file = isinstance(value, TextFile | Source)
        content = file_digest(key) if is_file else None
        if content is None:
            yield name, _compact(own[key])
        else:
            how = {k: v for k, v in own[key].items() if k not in _WHERE_FROM}
            yield name, short_digest([content, how])


def stated_reading(source: Source) -> Iterator[tuple[str, str]]:
    """Every key that says how to read a source, and not where it lies."""
    for key, value in source.model_dump(exclude=_WHERE_FROM, exclude_defaults=True).items():
        yield key, _compact(value)


def _compact(value: object) -> str:
    text = json.dumps(to_jsonable_python(value), ensure_ascii=False, separators=(",", "="))
    return text.replace('"', "")


def results_id(config: Config, inputs: list[Input]) -> str:
    """Defaults are left out, so that a later release's new keys do not change it."""
    hidden: dict[str, Any] = dict.fromkeys(_PRESENTATION, True)
    hidden |= {key: {"data", "sha256"} for key in ("truth", "predictions", "metadata")}
    hidden["baselines"] = {"__all__": {"data", "sha256"}}
    tree = config.model_dump(by_alias=True, exclude=hidden, exclude_defaults=True, warnings=False)
    if config.intervals:  # version 1 is what ids meant before there were versions
        stated = tree.pop("intervals", {}) | {"version": config.intervals.version}
        if config.intervals.version == 1:
            del stated["version"]
        tree |= {"intervals": stated} if stated else {}
    return digest_of([map_paths(tree, lambda _: ""), {i.role: i.sha256 for i in inputs}])
