"""How the confidence intervals were made, with the numbers that reproduce them."""

from dataclasses import replace

from evalpipe.model.errors import shorten
from evalpipe.model.results import CriterionResult, Difference, IntervalMethod
from evalpipe.model.wording import fill
from evalpipe.report.estimates import Estimate, estimates
from evalpipe.report.grid import Cell, Cells, Grid, grid, interval, number, numeric, with_methods
from evalpipe.report.page import Page

_MOST_ROWS = 40


def interval_methods(page: Page) -> list[str | Grid | None]:
    t, ci = page.t, page.results.method.intervals
    if ci is None:
        return [t("no_intervals")]
    general = [t("intervals", level=f"{ci.level * 100:g}")]
    if ci.group:
        general.append(t("intervals_on_groups", groups=ci.groups, column=shorten(ci.group)))
    if ci.is_retired:
        is_resampled = any(code.startswith("bootstrap") for code in t.methods)
        return [" ".join([*general, *[_bootstrap(page, ci)] * is_resampled])]
    blocks: list[str | Grid | None] = [
        " ".join(general),
        _methods(page, ci),
        _unseen_failures(page),
    ]
    if page.is_for_lab and not page.is_short:
        return [*blocks, with_methods(t, _inputs(page))]
    return [*blocks, t("interval_inputs_note")]


def _bootstrap(page: Page, ci: IntervalMethod) -> str:
    drawn = page.t("drawn_groups") if ci.group else page.by_unit("drawn")
    text = page.t("bootstrap", draws=ci.resamples, seed=str(ci.seed), drawn=drawn)
    return f"{text} {page.t('random_stream', stream=ci.stream)}" if page.is_for_lab else text


def _methods(page: Page, ci: IntervalMethod) -> str:
    t = page.t
    parts = [sentence for code in t.methods if (sentence := t.find("method_sentences", code))]
    sources = dict.fromkeys(filter(None, (e.entry.se_method for e in estimates(page.results))))
    if sources:
        named = (
            fill(t.named("standard_error_sources", s), {"seed": str(ci.seed)}) for s in sources
        )
        parts.append(t("standard_errors_from", sources=", ".join(named)))
    if "bootstrap" in sources or "percentile" in t.methods:
        parts.append(_bootstrap(page, ci))
    return " ".join(parts)


def _unseen_failures(page: Page) -> str:
    """The sample-size rule, and its bound for each headline value where that is the worse one."""
    t, results = page.t, page.results
    decides = results.criteria and results.method.decision_rule == "interval"
    parts = [t("sample_size_rule")] if decides else []
    for name in results.method.headline:
        entry, side = results.metrics[name], int(results.method.metrics[name].direction == "lower")
        if entry.ci and entry.sample_size_bounds:
            bound, end = map(
                t.notation(name).figure, (entry.sample_size_bounds[side], entry.ci[side])
            )
            if bound != end:
                key = ("could_be_as_low", "could_be_as_high")[side]
                parts.append(t(key, metric=t.metric(name), units=entry.units, bound=bound))
    return " ".join(parts)


def _inputs(page: Page) -> Grid | None:
    """For the values that are judged, and then the headline ones."""
    t, results = page.t, page.results
    judged = {
        (c.metric, c.class_name, next(iter((c.slice or {}).items()), None), c.baseline)
        for c in results.criteria
        if c.gap is None
    }

    def is_judged(e: Estimate) -> bool:
        return (e.metric, e.class_name, e.slice, e.baseline) in judged

    def is_headline(e: Estimate) -> bool:
        return e.metric in results.method.headline and e.class_name is None and e.slice is None

    shown = [e for e in estimates(results) if e.entry.ci and (is_judged(e) or is_headline(e))]
    shown.sort(key=lambda e: not is_judged(e))
    heads = [t("metric"), t("value"), page.level, t("standard_error"), t("effective_n")]
    return grid(
        [*heads, t("degrees_of_freedom"), t("independent_units")],
        [_row(page, e) for e in shown[: page.most(12, _MOST_ROWS, _MOST_ROWS)]],
        t("interval_inputs"),
        notes=[t("interval_inputs_note")],
        file=page.file("intervals"),
    )


def _row(page: Page, estimate: Estimate) -> Cells:
    t, entry, name = page.t, estimate.entry, page.t.metric(estimate.metric)
    where = CriterionResult(
        metric=estimate.metric,
        class_name=estimate.class_name,
        slice=dict([estimate.slice]) if estimate.slice else None,
        baseline=estimate.baseline,
        value=None,
        verdict="pass",
    )
    if scope := t.scope(where):
        name = t("criterion_on", metric=name, scope=scope)
    counts, effective = "", None
    if not isinstance(entry, Difference):
        effective = entry.n_effective
    elif entry.discordant:
        counts = t("only_one_model", model=entry.discordant[0], baseline=entry.discordant[1])
    # Never in percent, so that the numbers go into the formulas as they stand.
    notation = replace(t.notation(estimate.metric), percent_sign="")
    error = Cell("")
    if entry.standard_error is not None:
        source = t.named("standard_error_names", entry.se_method or "")
        error = Cell(f"{entry.standard_error:.4g}", "num", entry.standard_error, source)
    return [
        Cell(name, below=counts),
        number(estimate.number, notation),
        interval(entry.ci, notation, t.method(entry.ci_method)),
        error,
        numeric(f"{effective:,.1f}" if effective else "", effective),
        *(numeric(f"{n:,}" if n else "", n) for n in (entry.degrees_of_freedom, entry.units)),
    ]
