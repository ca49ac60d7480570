"""Overall results, curves and per-class results."""

from dataclasses import replace

from evalpipe.model.errors import shorten
from evalpipe.model.results import Value
from evalpipe.model.results.diagnostics import Curve
from evalpipe.report.charts import Row, Series, line_chart, small_curve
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
from evalpipe.report.highlights import ranked_classes
from evalpipe.report.page import Cut, Figure, Page, Topic, ends
from evalpipe.report.sections.definitions import arrow_legend, metric_cell, metric_head
from evalpipe.report.sections.failures import matrix
from evalpipe.report.svg import PALE_BLUE

MOST_CLASS_COLUMNS = 7
_AVERAGES = ("macro", "micro", "weighted")
# On paper, these give way when the per-class table is too wide.
_LEAST_NEEDED = ("tn", "fpr", "tp", "matched_iou", "fp", "fn", "f1", "ap75")


def counts_cell(page: Page, metric: str, value: Value) -> Cell:
    """The two counts of a proportion, and what the second one counts."""
    if not value.denominator:
        return numeric("")
    t, counts = page.t, f"{value.numerator:,} / {value.denominator:,}"
    what = t.find("denominators", f"{metric}_{page.view.counts}", metric)
    return numeric(t("count_of", counts=counts, what=what) if what else counts, value.numerator)


def metric_grid(page: Page, names: list[str], is_headline: bool = False) -> Grid | None:
    t, results = page.t, page.results
    majority = results.majority if is_headline else None
    constant = majority.metrics if majority else {}

    def row(name: str, value: Value) -> Cells:
        notation = t.notation(name)
        missing = t.reason(
            value.reason_code or value.ci_reason_code, value.reason or value.ci_reason
        )
        return [
            metric_cell(page, name, with_arrow=True),
            number(value.value, notation),
            interval(value.ci, notation, t.method(value.ci_method)),
            counts_cell(page, name, value),
            number(constant[name].value, notation) if name in constant else "",
            Cell(missing, "muted"),
        ]

    notes = [] if is_headline else [t("arrows", legend=arrow_legend(page, names))]
    if majority and constant:
        notes.append(t("majority_note", label=shorten(majority.label)))
    return grid(
        [t("metric"), t("value"), page.level, t("count"), t("majority"), t("note")],
        [row(name, results.metrics[name]) for name in names],
        notes=notes,
        file="" if is_headline else page.file("metrics"),
        kind="headline" if is_headline else "",
    )


def overall(page: Page) -> list[Topic]:
    t, metrics = page.t, page.results.metrics
    if page.is_short:  # its numbers are on the first page
        charts = [*_curves(page)[:1], matrix(page, most=4)] if page.cut < Cut.CHARTS else []
        return page.topic("overall", *charts)
    bases = [n.removesuffix("_macro") for n in metrics if n.endswith("_macro")]
    bases = [base for base in bases if all(f"{base}_{kind}" in metrics for kind in _AVERAGES)]
    averaged = {f"{base}_{kind}": metrics[f"{base}_{kind}"] for base in bases for kind in _AVERAGES}
    averages = grid(
        [t("mean_over_classes"), *(t.named("averages", kind) for kind in _AVERAGES)],
        [
            [
                metric_cell(page, f"{b}_macro", t.metric(b), with_arrow=True),
                *(stacked(t, f"{b}_{kind}", averaged[f"{b}_{kind}"]) for kind in _AVERAGES),
            ]
            for b in bases
        ],
        notes=[undefined_note(t, averaged.values())],
    )
    single = metric_grid(page, [name for name in metrics if name not in averaged])
    return page.topic("overall", single, averages, *_curves(page))


def _curves(page: Page) -> list[Figure]:
    t, found, results = page.t, page.diagnostics, page.results
    models = {t("model"): found.curves} | found.baseline_curves

    def at(*names: str) -> tuple[float, float] | None:
        x, y = (results.metrics.get(name, Value(None)).value for name in names)
        return None if x is None or y is None or not page.view.one_score else (x, y)

    def chart(kind: str, axes: tuple[str, str], mark: tuple[float, float] | None) -> Figure:
        caption = t(f"figure_{kind}", iou=found.errors.iou if found.errors else "")
        series = [
            _series(name, curves[kind], kind) for name, curves in models.items() if kind in curves
        ]
        labels = t.metric(axes[0]), t.metric(axes[1])
        drawn = line_chart(caption, series, labels, diagonal=kind == "roc", mark=mark)
        return Figure(f"{caption} {t('figure_mark')}" if mark else caption, (drawn,), "half")

    axes = {"roc": ("fpr", "recall"), "pr": ("recall", "precision")}
    figures = [chart(kind, pair, at(*pair)) for kind, pair in axes.items() if kind in found.curves]
    if curve := found.curves.get("ap_by_iou"):
        caption, series = t("figure_ap_by_iou"), Series("", curve.x, curve.y, dots=True)
        drawn = line_chart(
            caption, [series], (t("iou_threshold"), "mAP"), (curve.x[0], curve.x[-1])
        )
        figures.append(Figure(caption, (drawn,), "half"))
    return figures


def _series(label: str, curve: Curve, kind: str) -> Series:
    """Precision holds from one recall to the next; a straight line would overstate it."""
    if kind == "roc":
        return Series(label, curve.x, curve.y)
    starts = [0.0, *curve.x[:-1]]
    x = [value for pair in zip(starts, curve.x, strict=True) for value in pair]
    return Series(label, x, [value for value in curve.y for _ in range(2)])


def per_class(page: Page) -> list[Topic]:
    t, classes, ranked = page.t, page.results.classes, ranked_classes(page.results)
    ranked_by = page.results.method.class_metric
    # A binary task's classes only repeat the overall rates, under misleading names.
    if ranked_by is None or not ranked or page.view.one_score:
        return []
    names = [
        n
        for n in classes[ranked[0]].metrics
        if any(c.metrics[n].value is not None for c in classes.values())
    ]
    notes = []
    spare = [name for name in _LEAST_NEEDED if name in names and name != ranked_by]
    has_units = any(c.units not in (None, c.support) for c in classes.values())
    while page.on_paper and len(names) > MOST_CLASS_COLUMNS:
        names.remove(spare.pop(0) if spare else names[-1])
        notes = [t("see_csv", file=page.file("classes"))]
    most, each = page.most(10, 100, 3000), page.most(4, 20, 1000)
    shown = list(classes) if len(classes) <= most else ends(ranked, 2 * each, each)
    if len(shown) < len(classes):
        notes = [t("classes_cut", shown=len(shown), total=len(classes), metric=t.metric(ranked_by))]
    rows: list[Cells] = [
        [
            c,
            number(classes[c].support),
            number(classes[c].units) if has_units else "",
            *(stacked(t, n, classes[c].metrics[n]) for n in names),
        ]
        for c in shown
    ]
    values = [classes[c].metrics[n] for c in shown for n in names]
    if any(value.ci for value in values):
        notes.append(t("interval_beneath", level=page.level))
    table = grid(
        [t("class"), page.support_head, page.units_head, *(metric_head(page, n) for n in names)],
        rows,
        notes=[*notes, undefined_note(t, values)],
        file=page.file("classes"),
    )
    if page.is_short:
        return page.topic("per_class", table)
    return page.topic("per_class", _class_bars(page, ranked, ranked_by), table, _class_curves(page))


def _class_bars(page: Page, ranked: list[str], metric: str) -> Figure | None:
    if len(ranked) < 3:
        return None
    t, shown, rows = page.t, ends(ranked, 32, 12), []
    for name in shown:
        value = page.results.classes[name].metrics[metric]
        text = t.notation(metric).figure(value.value)
        rows.append(Row(name, text, (0, value.value or 0), None, value.ci, PALE_BLUE))
    if len(shown) < len(ranked):
        rows.insert(len(shown) // 2, Row("…", t("more_classes", count=len(ranked) - len(shown))))
    label = t.metric(metric)
    return page.rows_figure(t("figure_classes", metric=label), rows, label, metric)


def _class_curves(page: Page) -> Figure | None:
    t, curves, classes = page.t, page.diagnostics.class_curves, page.results.classes
    if (kind := page.view.class_curve) is None:
        return None
    metric = {"pr": "ap", "roc": "roc_auc"}[kind]
    if any(c.metrics.get("ap50", Value(None)).value is not None for c in classes.values()):
        metric = "ap50"  # the area under the curve that is drawn
    values = {name: classes[name].metrics.get(metric, Value(None)).value for name in curves}
    most, notation = page.most(0, 20, 100), t.notation(metric)
    shown = (
        list(curves) if len(curves) <= most else sorted(curves, key=lambda n: values[n] or 0)[:most]
    )
    charts = tuple(
        small_curve(
            name,
            "" if values[name] is None else f"{t.metric(metric)} {notation.figure(values[name])}",
            _series(name, curves[name][kind], kind),
        )
        for name in shown
    )
    errors = page.diagnostics.errors
    found = Figure(t(f"figure_class_{kind}", iou=errors.iou if errors else ""), charts, "many")
    if len(shown) < len(curves):
        found = replace(found, caption=f"{found.caption} {t('weakest_only', count=len(shown))}")
    return found if charts else None
