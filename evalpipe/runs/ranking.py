"""Ranks runs on the same truth, and tests the leader against the others from stored evidence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from evalpipe.config.metric_names import choices
from evalpipe.config.models import Config
from evalpipe.metrics.evidence import Evidence, Stored, Tables, restore
from evalpipe.model.errors import InputError, examples
from evalpipe.model.findings import with_choices_resolved
from evalpipe.model.results import Difference, Finding, Results
from evalpipe.model.results.leaderboard import Leaderboard, Standing
from evalpipe.parallel.executor import Executor
from evalpipe.stats.measure import measure
from evalpipe.stats.resampling import Sampling, numbered_by_name
from evalpipe.tasks.spec import task_for

_DEFAULT_SAMPLING = Sampling(0.95, 1000, 0)


@dataclass
class Contender:
    name: str
    place: str
    results: Results
    settings: Config
    evidence: Mapping[str, Path]  # its stored tables, if any
    report_id: str = ""

    def findings_if_ranked_by(self, metric: str) -> list[Finding]:
        return with_choices_resolved(self.results.findings, [(metric, None)])

    def tables(self) -> Tables:
        return {name: pl.read_parquet(file, glob=False) for name, file in self.evidence.items()}


# The leader minus each other run that can be tested, by position. It takes the runs best first.
Pairing = Callable[[Sequence[Contender], str], Mapping[int, Difference]]


def rank(runs: Sequence[Contender], metric: str | None, pairing: Pairing) -> Leaderboard:
    shared = [n for n in runs[0].results.metrics if all(n in run.results.metrics for run in runs)]
    headline = [name for name in runs[0].results.method.headline if name in shared]
    defined = [
        n for n in (*headline, *shared) if all(r.results.metrics[n].value is not None for r in runs)
    ]
    metric = runs[0].settings.metric_named(metric) if metric else next(iter(defined), "")
    if metric not in defined:
        fix = choices(defined) if defined else "Run them with a metric in common."
        raise InputError("--metric", f"not every run has a value for '{metric}'", fix)
    merit = runs[0].results.method.metrics[metric].merit
    most = max(run.results.accounting.scored for run in runs)

    def value_of(run: Contender) -> float:
        return run.results.metrics[metric].value or 0

    def lacking(run: Contender) -> int:
        return most - run.results.accounting.scored

    def place(run: Contender) -> tuple[bool, float]:
        """What a run leaves out may be the hard samples, so it stands below the whole ones."""
        return lacking(run) > 0, -merit(value_of(run))

    runs = sorted(runs, key=place)
    places = list(map(place, runs))
    whole = [run for run in runs if not lacking(run)]
    gaps = {
        i: Difference(value_of(run), value_of(runs[0]) - value_of(run))
        for i, run in enumerate(whole[1:], 1)
    }
    gaps |= pairing(whole, metric)
    columns = list(dict.fromkeys([metric, *headline]))
    standings = [
        Standing(
            rank=places.index(place(run)) + 1,
            name=run.name,
            model=run.settings.declared.model,
            report_id=run.report_id,
            verdict=run.results.verdict,
            metrics={name: run.results.metrics[name] for name in columns},
            behind=gaps.get(i),
            doubts=[f for f in run.findings_if_ranked_by(metric) if f.is_open_doubt],
            lacking=lacking(run),
        )
        for i, run in enumerate(runs)
    ]
    first = runs[0].results
    aggregation = first.accounting.aggregation
    return Leaderboard(
        first.task,
        metric,
        _sampling(runs).level,
        aggregation.units if aggregation else most,
        first.inputs[0].sha256,
        standings,
        first.shown_as,
        aggregation.by if aggregation else None,
    )


def _sampling(runs: Sequence[Contender]) -> Sampling:
    """As in the best run that has intervals."""
    ci = next((ci for run in runs if (ci := run.results.method.intervals)), None)
    return (
        Sampling(ci.level, ci.resamples, ci.seed, methods=ci.methods) if ci else _DEFAULT_SAMPLING
    )


def paired(executor: Executor, runs: Sequence[Contender], name: str) -> dict[int, Difference]:
    """The leader minus each run whose stored evidence gives the metric again."""
    tables = {i: found for i, run in enumerate(runs) if (found := run.tables())}
    if 0 not in tables:
        return {}
    ids = tables[0]["samples"]["id"]
    for i, found in tables.items():
        if not found["samples"]["id"].equals(ids):
            other = set(ids).symmetric_difference(found["samples"]["id"])
            raise InputError(
                runs[i].place,
                f"it scored other samples than {runs[0].place}, or in another order: "
                f"{examples(sorted(other))}",
                "Compare only runs on the same samples.",
            )
        if not _groups(found).equals(_groups(tables[0])):
            raise InputError(
                runs[i].place,
                f"its `intervals.group` joins other samples than that of {runs[0].place}",
                "Compare only runs with the same groups. Check `metadata`.",
            )
    classes = list(dict.fromkeys(c for run in runs for c in run.results.classes))
    tasks = {i: task_for(runs[i].settings) for i in tables}
    restored = {
        i: restore(
            tasks[i].evidence_types,
            Stored(found, classes, runs[i].results.method.settled, runs[i].settings),
        )
        for i, found in tables.items()
    }
    truth = _truth_by_sample(restored[0])
    for i, evidence in restored.items():
        if i and len(differing := _differing_samples(truth, _truth_by_sample(evidence))):
            raise InputError(
                runs[i].place,
                f"it read another truth than {runs[0].place} for the samples "
                f"{examples(ids.gather(differing), len(differing))}",
                "Compare only runs that read the truth alike. Check `classes` and `truth`.",
            )
    offered = tasks[0].catalogue(restored[0]).metrics
    metric = next((m for m in offered if m.key == (name, False)), None)
    if metric is None:
        return {}
    usable = {
        i: evidence
        for i, evidence in restored.items()
        if abs(metric.compute(evidence.plain) - runs[i].results.metrics[name].value) < 1e-12
    }
    if 0 not in usable:
        return {}
    sampling = _sampling(runs)
    if "group" in tables[0]["samples"]:
        groups = numbered_by_name(tables[0]["samples"]["group"])
        sampling = replace(sampling, groups=groups)
    others = {str(i): evidence for i, evidence in usable.items() if i}
    measured = measure(usable[0], [metric], others, sampling, {metric.key}, executor)
    return {int(i): comparison.metrics[name] for i, comparison in measured.comparisons.items()}


def _groups(tables: Tables) -> pl.Series:
    """For each sample, the first of its group, whatever the groups are called."""
    samples = tables["samples"]
    return samples.select(pl.col("sample").min().over("group" if "group" in samples else "sample"))[
        :, 0
    ]


def _truth_by_sample(evidence: Evidence) -> pl.DataFrame:
    """How much of each class each sample holds."""
    (sample, label), amount = evidence.presence("truth"), evidence.amounts("truth")
    held = pl.DataFrame({"sample": sample, "label": label}).with_columns(
        amount=1 if amount is None else pl.Series(amount)
    )
    return held.cast(pl.Int64).group_by("sample", "label").sum().filter(pl.col("amount") > 0)


def _differing_samples(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.Series:
    return pl.concat([ours, theirs]).unique(keep="none")["sample"].unique().sort()
