"""What each metric means and which way is better, and the cells that lead there."""

import re
from collections.abc import Iterable
from dataclasses import replace

from evalpipe.model.results import MetricInfo
from evalpipe.model.wording import exact
from evalpipe.report.grid import Cell, Cells, grid
from evalpipe.report.page import Page, Topic

_AVERAGE = re.compile(r"(.+)_(macro|micro|weighted)")
_STEP = re.compile(r":[\d.]+:")  # in a range of thresholds, such as 0.5:0.05:0.95
_ARROWS = {"higher": "↑", "lower": "↓"}


def metric_label(page: Page, name: str) -> str:
    """mAP is never shown without its protocol."""
    label, settings = page.t.metric(name), page.results.method.settings
    if name != "map" or not page.protocol:
        return label
    parts = [page.t.named("protocols", page.protocol)]
    if iou := settings.get("iou"):
        parts.append(page.t("at_iou", iou=_STEP.sub(page.t("to"), iou)))
    return f"{label} ({', '.join(parts)})"


def metric_cell(page: Page, name: str, text: str = "", with_arrow: bool = False) -> Cell:
    """A metric's name, which on screen explains itself and links to its definition."""
    info, text = page.results.method.metrics.get(name), text or metric_label(page, name)
    if with_arrow and info and info.ideal is None:
        text += f"\xa0{_ARROWS[info.direction]}"
    if not page.t.definition(base := _split(page, name)[0]):
        return Cell(text)
    return Cell(text, tip=_tip(page, name), link=f"#metric-{base}")


def metric_head(page: Page, name: str) -> Cell:
    """It has no link, since a click on a head sorts the table."""
    return replace(metric_cell(page, name, page.t.metric(name)), link="")


def arrow_legend(page: Page, names: Iterable[str]) -> str:
    infos = [page.results.method.metrics[name] for name in names]
    directions = dict.fromkeys(info.direction for info in infos if info.ideal is None)
    return ", ".join(f"{_ARROWS[way]}\xa0{page.t(f'{way}_is_better')}" for way in directions)


def terms(page: Page, names: Iterable[str]) -> list[tuple[str, str]]:
    """Labels and definitions. Each kind of average is defined once, after the metrics."""
    t, metrics, averages = page.t, {}, {}
    for name in names:
        base, average = _split(page, name)
        metrics[t.metric(base)] = t.definition(base)
        if average:
            averages[t.named("averages", average)] = t.definition(name)
    return [(label, text) for label, text in (metrics | averages).items() if text]


def definitions(page: Page) -> list[Topic]:
    """A short PDF has only those on its first page."""
    if page.is_short and page.on_paper:
        return []
    t, infos = page.t, page.results.method.metrics
    by_label = {t.metric(_split(page, name)[0]): name for name in infos}

    def row(label: str, text: str) -> Cells:
        if (name := by_label.get(label)) is None:
            return [Cell(label, "term"), text, ""]
        anchor = f"metric-{_split(page, name)[0]}"
        return [Cell(label, "term", anchor=anchor), text, _better(page, infos[name])]

    rows = [row(*term) for term in terms(page, infos)]
    return page.topic("definitions", grid([t("metric"), t("definition"), t("better")], rows))


def _split(page: Page, name: str) -> tuple[str, str | None]:
    """`f1_macro` is the macro average of `f1`, unless another package provides it."""
    info, match = page.results.method.metrics.get(name), _AVERAGE.fullmatch(name)
    return (match[1], match[2]) if match and not (info and info.provider) else (name, None)


def _better(page: Page, info: MetricInfo) -> str:
    if info.ideal is None:
        return page.t.named("directions", info.direction)
    return page.t("closer_to", ideal=exact(info.ideal))


def _tip(page: Page, name: str) -> str:
    lines = [f"{label}: {text}" for label, text in terms(page, [name])]
    if info := page.results.method.metrics.get(name):
        lines.append(f"{page.t('better')}: {_better(page, info)}")
    return "\n".join(lines)
