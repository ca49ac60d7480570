"""Results against the score threshold, and calibration."""

import math

from evalpipe.model.results import OperatingPoint, Value
from evalpipe.model.wording import exact
from evalpipe.report.charts import Series, line_chart
from evalpipe.report.grid import Cell, Cells, Grid, grid, number, numeric, stacked
from evalpipe.report.language import Words
from evalpipe.report.page import Figure, Page, Topic
from evalpipe.report.sections.definitions import metric_head
from evalpipe.runs.folder.threshold_files import threshold_file

MOST_THRESHOLDS = 16
_AT_A_THRESHOLD = ("recall", "specificity", "precision", "f1", "tp", "fp")


def thresholds(page: Page) -> list[Topic]:
    blocks = [_operating_points(page), _used_by_class(page)]
    blocks += [_chosen_by_class(page, point) for point in page.results.operating_points]
    if not page.diagnostics.thresholds or page.is_short:
        return page.topic("thresholds", score_scale(page), *blocks)
    resolved = page.results.method.resolved
    used = resolved.get("threshold", resolved.get("score_threshold"))
    if resolved.get("class_thresholds"):
        used = None
    charts = _chart(page, used), *_reliability(page)
    return page.topic("thresholds", score_scale(page), *blocks, *charts, _table(page, used))


def score_scale(page: Page) -> str:
    """Says so where scores are not shown as the model gave them."""
    kind = page.results.method.settings.get("scores")
    if kind not in ("logit", "log_probability"):
        return ""
    return page.t("shown_as_probabilities", kind=page.t.named("setting_values", kind))


def _operating_points(page: Page) -> Grid | None:
    t, points = page.t, [point for point in page.results.operating_points if point.classes is None]
    has_f1 = any(point.limit is None for point in points)
    names = [n for n in _AT_A_THRESHOLD if has_f1 or n != "f1"]
    names = [n for n in names if any(n in point.metrics or not point.metrics for point in points)]
    names += ["fppi"] if any(point.target == "fppi" for point in points) else []
    rows: list[Cells] = [
        [
            _target(t, point),
            numeric("n/a" if point.threshold is None else exact(point.threshold)),
            *(_at_point(page, point, name) for name in names),
        ]
        for point in points
    ]
    heads: Cells = [t("target"), t("threshold"), *(metric_head(page, name) for name in names)]
    return grid(heads, rows, t("operating_points"), [t("chosen_on_test_data")])


def _chart(page: Page, used: float | None) -> Figure:
    t, rows, series = page.t, page.diagnostics.thresholds, []
    for name in (name for name in ("precision", "recall", "f1") if name in rows[0].values):
        known = [(row.threshold, v) for row in rows if (v := row.values[name]) is not None]
        series.append(Series(t.metric(name), [x for x, _ in known], [y for _, y in known]))
    caption = t("figure_thresholds", metrics=", ".join(line.label for line in series))
    caption += "" if used is None else " " + t("figure_rule")
    span = rows[0].threshold, rows[-1].threshold
    chart = line_chart(caption, series, (t("score_threshold"), t("value")), span, rule_at=used)
    return Figure(caption, (chart,), "half")


def _table(page: Page, used: float | None) -> Grid | None:
    t, rows = page.t, page.diagnostics.thresholds
    step = math.ceil(sum(not row.follows_curve for row in rows) / MOST_THRESHOLDS)
    listed = [row for i, row in enumerate(rows) if i % step == 0 or row.threshold == used]
    notes = [t("threshold_in_bold")] if any(row.threshold == used for row in listed) else []
    return grid(
        [t("threshold"), *(metric_head(page, name) for name in rows[0].values)],
        [
            [
                Cell(
                    exact(r.threshold), "num strong" if r.threshold == used else "num", r.threshold
                ),
                *(number(value, t.notation(name)) for name, value in r.values.items()),
            ]
            for r in listed
        ],
        t("threshold_table"),
        [*notes, t("threshold_table_note")],
    )


def _target(t: Words, point: OperatingPoint) -> str:
    if point.limit is None:
        return t.metric(point.metric)
    sign = "≤" if point.target in ("fpr", "fppi") else "≥"
    return f"{t.metric(point.target)} {sign} {t.notation(point.target).limit(point.limit)}"


def _is_optimised(point: OperatingPoint, metric: str) -> bool:
    """Whether the threshold was chosen to make this metric highest. Only that has an interval."""
    return point.metric.startswith((f"{metric}_at_", f"best_{metric}"))


def _at_point(page: Page, point: OperatingPoint, name: str) -> Cell:
    if _is_optimised(point, name):
        return stacked(page.t, point.metric, page.results.metrics[point.metric])
    return number(point.metrics.get(name, Value(None)).value, page.t.notation(name))


def _by_class(
    page: Page, heads: Cells, rows: list[Cells], caption: str, notes: list[str]
) -> Grid | None:
    most = 60 if page.on_paper else 2000
    if len(rows) > most:
        notes = [*notes, page.t("rows_cut", shown=most, total=len(rows), file="results.json")]
    return grid([page.t("class"), page.t("threshold"), *heads], rows[:most], caption, notes)


def _used_by_class(page: Page) -> Grid | None:
    """Every class, once any has a threshold of its own. Those come first."""
    t, own = page.t, page.results.method.resolved.get("class_thresholds")
    if not own:
        return None
    rows: list[Cells] = [
        [
            name,
            numeric(exact(value), value),
            t("threshold_own" if name in own else "threshold_default"),
        ]
        for name in dict.fromkeys([*own, *page.results.classes])
        if (value := page.threshold_of(name)) is not None
    ]
    return _by_class(page, [t("threshold_origin")], rows, t("thresholds_used"), [])


def _chosen_by_class(page: Page, point: OperatingPoint) -> Grid | None:
    t, classes = page.t, point.classes or {}
    names = [name for name in _AT_A_THRESHOLD if all(name in c.values for c in classes.values())]

    def cell(name: str, metric: str) -> Cell:
        if _is_optimised(point, metric):
            return stacked(t, point.metric, page.results.classes[name].metrics[point.metric])
        return number(classes[name].values[metric], t.notation(metric))

    rows: list[Cells] = [
        [name, numeric(exact(c.threshold), c.threshold), *(cell(name, metric) for metric in names)]
        for name, c in classes.items()
    ]
    notes = [t("chosen_on_test_data"), t("thresholds_file", file=threshold_file(point))]
    caption = t("thresholds_chosen", target=_target(t, point))
    return _by_class(page, [metric_head(page, name) for name in names], rows, caption, notes)


def calibration(page: Page) -> list[Topic]:
    """With a threshold chart, the diagram stands beside that instead."""
    if page.diagnostics.thresholds or page.is_short:
        return []
    return page.topic("calibration", *_reliability(page))


def _reliability(page: Page) -> list[Figure]:
    t, bins = page.t, page.diagnostics.reliability
    if not bins:
        return []
    series = Series("", [b.confidence for b in bins], [b.observed for b in bins], dots=True)
    sizes = sorted(b.samples for b in bins)
    caption = t("figure_reliability", fewest=sizes[0], most=sizes[-1])
    chart = line_chart(
        caption, [series], (t("predicted_probability"), t("observed")), diagonal=True
    )
    return [Figure(caption, (chart,), "half")]
