"""Results against the score threshold, and calibration."""

import math

from evalpipe.model.results import OperatingPoint, Value
from evalpipe.model.wording import exact
from evalpipe.report.charts import Series, line_chart
from evalpipe.report.grid import Cell, grid, number, numeric, stacked
from evalpipe.report.language import Words
from evalpipe.report.page import Figure, Page, Topic
from evalpipe.report.sections.class_points import chosen_by_class, used_by_class

MOST_THRESHOLDS = 16


def thresholds(page: Page) -> list[Topic]:
    t, results, rows = page.t, page.results, page.diagnostics.thresholds
    names = ["recall", "specificity", "precision", "tp", "fp"]
    if any(point.limit is None for point in results.operating_points):
        names.insert(3, "f1")
    points = grid(
        [t("target"), t("threshold"), *map(t.metric, names)],
        [
            [
                _target(t, p),
                numeric("n/a" if p.threshold is None else exact(p.threshold)),
                *(_at_point(page, p, name) for name in names),
            ]
            for p in results.operating_points
            if p.classes is None
        ],
        notes=[t("chosen_on_test_data")],
    )
    by_class = [used_by_class(page)]
    by_class += [chosen_by_class(page, p, _target(t, p)) for p in results.operating_points]
    if not rows or page.is_short:
        return page.topic("thresholds", points, *by_class)
    settled = results.method.settled
    used = settled.get("threshold", settled.get("score_threshold"))
    if settled.get("class_thresholds"):
        used = None
    series = []
    for name in (name for name in ("precision", "recall", "f1") if name in rows[0].values):
        known = [(row.threshold, v) for row in rows if (v := row.values[name]) is not None]
        series.append(Series(t.metric(name), [x for x, _ in known], [y for _, y in known]))
    caption = t("figure_thresholds", metrics=", ".join(line.label for line in series))
    caption += "" if used is None else " " + t("figure_rule")
    span = rows[0].threshold, rows[-1].threshold
    chart = line_chart(caption, series, (t("score_threshold"), t("value")), span, rule_at=used)
    step = math.ceil(sum(not row.follows_curve for row in rows) / MOST_THRESHOLDS)
    listed = [row for i, row in enumerate(rows) if i % step == 0 or row.threshold == used]
    table = grid(
        [t("threshold"), *map(t.metric, rows[0].values)],
        [
            [
                Cell(
                    exact(r.threshold),
                    "num strong" if r.threshold == used else "num",
                    r.threshold,
                ),
                *(number(value, t.notation(name)) for name, value in r.values.items()),
            ]
            for r in listed
        ],
    )
    return page.topic(
        "thresholds",
        points,
        *by_class,
        Figure(caption, (chart,), "half"),
        *_reliability(page),
        table,
    )


def _target(t: Words, point: OperatingPoint) -> str:
    if point.limit is None:
        return t.metric(point.metric)
    sign = "≤" if point.target == "fpr" else "≥"
    return f"{t.metric(point.target)} {sign} {t.notation(point.target).limit(point.limit)}"


def _at_point(page: Page, point: OperatingPoint, name: str) -> Cell:
    """What the threshold was chosen to make highest has an interval."""
    if point.metric.startswith((f"{name}_at_", f"best_{name}")):
        return stacked(page.t, point.metric, page.results.metrics[point.metric])
    return number(point.metrics.get(name, Value(None)).value, page.t.notation(name))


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
