"""How the numbers were made, and where the inputs came from."""

import re

from evalpipe.model.errors import shorten
from evalpipe.report.grid import Cell, Cells, Grid, grid
from evalpipe.report.language import Words
from evalpipe.report.page import Cut, Page, Topic
from evalpipe.report.sections.accounting import input_name
from evalpipe.report.sections.intervals import interval_methods

_AVERAGE = re.compile(r"(.+)_(macro|micro|weighted)")
_IN_THE_USERS_WORDS = {"positive", "aggregate", "weights", "only_classes", "unknown", "background"}


def basis(page: Page) -> str:
    """The benchmark, protocol or threshold that the numbers rest on."""
    t, method = page.t, page.results.method
    parts = []
    if method.benchmark:
        parts.append(t("benchmark", name=method.benchmark.name, version=method.benchmark.version))
    if page.protocol:
        parts.append(t("protocol", name=t.named("protocols", page.protocol)))
    if parts:
        parts = [t("standard" if method.standard else "not_standard", basis=", ".join(parts))]
    if "overlap" in method.settings:
        parts.append(t("by_boundary_iou"))
    for key in ("positive", "threshold"):
        if key in method.settings:
            parts.append(f"{t.named('settings', key)}: {shorten(method.settings[key])}")
    if "score_threshold" in method.settings:
        parts.append(t("threshold_not_for_ap", value=method.settings["score_threshold"]))
    if by_class := method.settled.get("class_thresholds"):
        parts.append(t("classes_with_own_threshold", count=len(by_class)))
    return "; ".join(parts)


def method(page: Page) -> list[Topic]:
    t, record, task = page.t, page.results.method, page.results.task

    def setting(key: str) -> str:
        return t.find("settings", f"{key}_{page.protocol}") or t.named("settings", key)

    settings = [[setting(key), _value(t, key, value)] for key, value in record.settings.items()]
    deviations = [[setting(d.setting), d.standard, d.used] for d in record.departures]
    blocks = (
        basis(page) + "." if record.benchmark or page.protocol else None,
        grid([t("deviation"), t("standard_value"), t("used_value")], deviations),
        grid([t("setting"), t("setting_value")], settings),
        t.find("protocol_rules", f"{page.protocol}_{page.view.wording}", page.protocol or ""),
        t.find("task_rules", f"{task}_{page.view.wording}", task),
        *interval_methods(page),
    )
    return [Topic("procedure", t.named("topics", "procedure"), tuple(filter(None, blocks)))]


def _value(t: Words, key: str, value: str) -> str:
    if key in _IN_THE_USERS_WORDS:
        return value
    if key == "protocol":
        return t.named("protocols", value)
    if key in ("truth_boxes", "predicted_boxes"):
        return ", ".join(t.named("box_readings", part) for part in value.split(","))
    return t.find("setting_values", f"{key}_{value}") or t.named("setting_values", value)


def definitions(page: Page) -> list[Topic]:
    if page.cut >= Cut.CHARTS_AND_DEFINITIONS:
        return []
    return page.topic("definitions", _definitions(page))


def _definitions(page: Page) -> Grid | None:
    """The three averages are defined once, not once for each metric."""
    t, rows, averages = page.t, {}, {}
    results = page.results
    on_first_page = {*results.method.headline, *(c.metric for c in results.criteria)}
    for name, info in results.method.metrics.items():
        if page.is_short and name not in on_first_page:
            continue
        if (match := _AVERAGE.fullmatch(name)) and info.provider is None:
            averages[t.named("averages", match.group(2))] = t.definition(name)
            name = match.group(1)
        if t.definition(name):
            rows[t.metric(name)] = t.definition(name)
    return grid(
        [t("metric"), t("definition")], [[Cell(k, "term"), v] for k, v in (rows | averages).items()]
    )


def inputs(page: Page) -> Grid | None:
    t, paths = page.t, {record.role: record.shown for record in page.run.manifest.inputs}
    rows: list[Cells] = []
    for entry in page.results.inputs:
        details = [entry.format or ""]
        details += [t("files", count=entry.files)] if entry.files > 1 else []
        place = Cell(
            paths.get(entry.role) or t("in_memory"), below=", ".join(filter(None, details))
        )
        rows.append(
            [Cell(input_name(page, entry.role), "term"), place, Cell(entry.sha256, "digest")]
        )
    return grid([t("input"), t("file"), "SHA-256"], rows)
