"""Results side by side: by slice, against baselines, and under other protocols."""

from evalpipe.model.errors import shorten
from evalpipe.model.results import Comparison, Difference, ProtocolResult, SliceResult
from evalpipe.report.charts import Row
from evalpipe.report.grid import (
    Cell,
    Cells,
    Grid,
    grid,
    interval,
    number,
    numeric,
    stacked,
    undefined_note,
)
from evalpipe.report.language import Words
from evalpipe.report.numbers import NOT_AVAILABLE, p_value
from evalpipe.report.page import Block, Figure, Page, Topic, ends
from evalpipe.report.sections.gaps import gaps
from evalpipe.report.svg import BLUE, GREY, RED

MOST_SLICE_COLUMNS = 6
MOST_SLICE_ROWS = 30
MOST_BASELINE_CHART = 35


def slices(page: Page) -> list[Topic]:
    every = list(page.results.slices.items())
    shown = every[:2] if page.is_short else every
    blocks = [
        block
        for column, entries in shown
        for block in (*_slice(page, column, entries), gaps(page, column))
    ]
    if len(shown) < len(every):
        blocks.append(page.t("see_csv", file=page.file("slices")))
    return page.topic("slices", *blocks)


def _slice(page: Page, column: str, entries: dict[str, SliceResult]) -> list[Block | None]:
    t, results = page.t, page.results
    names = results.method.headline[:MOST_SLICE_COLUMNS]
    if not names:
        return []
    main, shown, notes = names[0], list(entries), []
    if page.is_short:  # fewer columns, those that criteria judge first
        judged = {main, *(criterion.metric for criterion in results.criteria)}
        names = sorted(names, key=lambda name: name not in judged)[:4]
    by_value = sorted(entries, key=lambda key: -(entries[key].metrics[main].value or 0))
    if len(entries) > (most := page.most(8, MOST_SLICE_ROWS, len(entries))):
        shown = ends(by_value, most, most // 2)
        notes = [t("slices_cut", shown=len(shown), total=len(entries), file=page.file("slices"))]

    def label(key: str) -> str:
        name = t.slice_name(column, key)
        return t("worst", name=name) if entries[key].worst else name

    values = [entries[key].metrics[name] for key in shown for name in names]
    if any(value.ci for value in values):
        notes.append(t("interval_beneath", level=page.level))
    table = grid(
        [column, page.by_unit("unit"), *map(t.metric, names)],
        [
            [
                Cell(label(key), "strong" if entries[key].worst else ""),
                number(entries[key].samples),
                *(stacked(t, name, entries[key].metrics[name]) for name in names),
            ]
            for key in shown
        ],
        notes=[*notes, undefined_note(t, values)],
        file=page.file("slices"),
    )
    denominators = _slice_counts(page, column, {key: entries[key] for key in shown})
    if page.is_short:
        return [table, denominators]
    rows = []
    for key in ends(by_value, MOST_SLICE_ROWS, 15) if len(shown) > MOST_SLICE_ROWS else shown:
        value, worst = entries[key].metrics[main], entries[key].worst
        text = f"{t.notation(main).figure(value.value)} (n = {entries[key].samples:,})"
        colour = RED if worst else BLUE
        rows.append(Row(label(key), text, None, value.value, value.ci, colour, worst))
    caption = t("figure_slices", metric=t.metric(main), column=shorten(column))
    chart = page.rows_figure(caption, rows, t.metric(main), main, results.metrics[main].value)
    return [chart, table, denominators]


def _slice_counts(page: Page, column: str, entries: dict[str, SliceResult]) -> Grid | None:
    """What each slice's rates rest on: its truth by class, and the units that hold that."""
    t, present = page.t, [name for name, entry in page.results.classes.items() if entry.support]
    if not any(entry.support for entry in entries.values()):
        return None
    has_units = any(e.class_units and e.class_units != e.support for e in entries.values())

    def amount(entry: SliceResult, name: str) -> Cell:
        support, units = entry.support.get(name, 0), entry.class_units.get(name, 0)
        return numeric(f"{support:,} ({units:,})" if has_units else f"{support:,}", support)

    def by_class(entry: SliceResult) -> Cells:
        if len(present) <= most:
            return [amount(entry, name) for name in present]
        rarest = min(present, key=lambda name: entry.support.get(name, 0))
        return [number(sum(entry.support.values())), rarest, amount(entry, rarest)]

    most = page.most(4, 10, 30)
    heads = present if len(present) <= most else [t("all"), t("rarest_class"), t("number")]
    is_grouped = any(entry.units not in (None, entry.samples) for entry in entries.values())
    caption = t("slice_counts", what=page.support_head)
    return grid(
        [column, page.units_head, *heads],
        [
            [t.slice_name(column, key), number(entry.units) if is_grouped else "", *by_class(entry)]
            for key, entry in entries.items()
        ],
        t("with_units", text=caption, units=page.units_head) if has_units else caption,
        [t("see_csv", file=page.file("slice_counts"))] if len(present) > most else [],
        page.file("slice_counts"),
    )


def baselines(page: Page) -> list[Topic]:
    t, results = page.t, page.results
    tables = [g for name, c in results.comparisons.items() for g in _baseline_grids(page, name, c)]
    chart = None if page.is_short else _baseline_chart(page)
    return page.topic("baselines", t("baselines_intro"), chart, *tables)


def _baseline_chart(page: Page) -> Figure | None:
    t, results = page.t, page.results
    rows = [
        Row(
            t.metric(name) if len(results.comparisons) == 1 else f"{t.metric(name)}: {baseline}",
            t.notation(name, signed=True).figure(entry.difference),
            point=entry.difference,
            interval=entry.ci,
        )
        for name in results.method.headline
        for baseline, comparison in results.comparisons.items()
        if not isinstance((entry := comparison.metrics[name]).difference, int)
    ][:MOST_BASELINE_CHART]
    if not rows:
        return None
    # The axis is in percent only if every row is.
    plainest = min(results.method.headline, key=lambda name: t.notation(name).percent_sign)
    return page.rows_figure(t("figure_baselines"), rows, t("model_minus_baseline"), plainest, 0)


def name_of_test(t: Words, entry: Difference) -> str:
    return t.method(entry.p_method or entry.ci_method)


def p_cell(t: Words, entry: Difference, p: float | None) -> Cell:
    if p is None:
        return numeric("")
    return Cell(p_value(p), "num", p, method=name_of_test(t, entry))


def _baseline_grids(page: Page, name: str, comparison: Comparison) -> list[Grid | None]:
    t, results, name = page.t, page.results, shorten(name)
    several = len(results.comparisons) > 1

    def row(label: str, metric: str, own: float | None, entry: Difference) -> Cells:
        plain, signed = t.notation(metric), t.notation(metric, signed=True)
        return [
            label,
            number(own, plain),
            number(entry.baseline, plain),
            number(entry.difference, signed),
            numeric(NOT_AVAILABLE)
            if entry.ci_reason
            else interval(entry.ci, signed, t.method(entry.ci_method)),
            p_cell(t, entry, entry.p_value),
            p_cell(t, entry, entry.p_holm if several else None),
        ]

    heads = [t("model"), t("baseline"), t("difference"), page.level, "p", t("p_holm")]
    headline = results.method.headline
    shown = [n for n, e in comparison.metrics.items() if n in headline or e.ci]
    if page.is_short:
        shown = headline[: max(page.most(6, 6, 6) // len(results.comparisons), 1)]
    overall = grid(
        [t("metric"), *heads],
        [row(t.metric(n), n, results.metrics[n].value, comparison.metrics[n]) for n in shown],
        t("against", name=name),
        file=page.file("comparisons"),
    )
    if page.is_short:
        return [overall]
    metric = results.method.class_metric or ""
    movers = [
        row(c, metric, results.classes[c].metrics[metric].value, comparison.classes[c][metric])
        for c in (*comparison.gained, *reversed(comparison.lost))
    ]
    caption = t("movers", name=name, metric=t.metric(metric))
    notes = [t("movers_note")] if page.level else []
    return [overall, grid([t("class"), *heads], movers, caption, notes)]


def protocols(page: Page) -> list[Topic]:
    t, results = page.t, page.results
    if not results.protocols:
        return []
    own = t.named("protocols", results.method.settings["protocol"])
    columns = {t("this_run", name=own): results.metrics}
    columns |= {
        t.named("protocols", name): entry.metrics for name, entry in results.protocols.items()
    }
    names = ("map", "tp", "fp", "fn", "precision", "recall")
    table = grid(
        [t("protocol_head"), *map(t.metric, names)],
        [
            [label, *(number(m[n].value, t.notation(n)) if n in m else "" for n in names)]
            for label, m in columns.items()
        ],
    )
    if page.is_short:
        return page.topic("protocols", table)
    charts = [_waterfall(page, own, name, entry) for name, entry in results.protocols.items()]
    return page.topic("protocols", t("protocols_intro"), table, *charts)


def _waterfall(page: Page, own: str, name: str, entry: ProtocolResult) -> Figure | None:
    t, first, end = page.t, entry.bridge[0], entry.bridge[-1].value
    if first.value is None or first.change is None or end is None:
        return None
    start, other = first.value - first.change, t.named("protocols", name)
    plain, signed = t.notation("map"), t.notation("map", signed=True)
    rows = [Row(own, plain.figure(start), point=start, colour=GREY, strong=True)]
    for step in entry.bridge:
        moves = step.value is not None and step.change
        bar = (
            (step.value - (step.change or 0), step.value)
            if moves and step.value is not None
            else None
        )
        colour = BLUE if (step.change or 0) > 0 else RED
        rows.append(
            Row(
                t.named("bridge_rules", step.rule),
                signed.figure(step.change),
                bar,
                colour=colour,
            )
        )
    rows.append(Row(other, plain.figure(end), point=end, colour=GREY, strong=True))
    caption = t("figure_bridge", start=own, end=other)
    return page.rows_figure(caption, rows, "mAP", "map")
