"""How the numbers were made, and where the inputs came from."""

import re

from evalpipe.report.grid import Cell, Cells, Grid, grid
from evalpipe.report.highlights import describe_settings
from evalpipe.report.language import Words
from evalpipe.report.page import Page, Topic
from evalpipe.report.sections.accounting import input_name
from evalpipe.report.sections.intervals import interval_methods

_DIGEST = re.compile(r"(\d*)#([0-9a-f]{8})")  # how the record abbreviates a list or a file
_IN_THE_USERS_WORDS = {"positive", "aggregate", "weights", "only_classes", "unknown", "background"}


def method(page: Page) -> list[Topic]:
    t, record, task = page.t, page.results.method, page.results.task

    def setting(key: str) -> str:
        return t.find("settings", f"{key}_{page.protocol}") or t.named("settings", key)

    settings = [
        [setting(key), setting_value(t, key, value)] for key, value in record.settings.items()
    ]
    deviations = [
        [setting(d.setting), *(_digest(t, value) or value for value in (d.standard, d.used))]
        for d in record.departures
    ]
    blocks = (
        describe_settings(t, page.results) if record.benchmark or page.protocol else None,
        grid([t("deviation"), t("standard_value"), t("used_value")], deviations),
        grid([t("setting"), t("setting_value")], settings),
        t.find("protocol_rules", f"{page.protocol}_{page.view.wording}", page.protocol or ""),
        t.find("task_rules", f"{task}_{page.view.wording}", task),
    )
    topics = {"procedure": blocks, "intervals": interval_methods(page)}
    return [Topic(k, t.named("topics", k), tuple(filter(None, v))) for k, v in topics.items()]


def setting_value(t: Words, key: str, value: str) -> str:
    if key in _IN_THE_USERS_WORDS:
        return value
    if text := _digest(t, value):
        return text
    if key == "protocol":
        return t.named("protocols", value)
    if key in ("truth_boxes", "predicted_boxes"):
        return ", ".join(t.named("box_readings", part) for part in value.split(","))
    return t.find("setting_values", f"{key}_{value}") or t.named("setting_values", value)


def _digest(t: Words, value: str) -> str | None:
    if (match := _DIGEST.fullmatch(value)) is None:
        return None
    return t("entries_with_digest" if match[1] else "only_digest", count=match[1], digest=match[2])


def software(page: Page) -> str:
    """A lab's report lists every library. For others, manifest.json does."""
    manifest = page.run.manifest
    names = [name for name in manifest.versions if page.is_for_lab or name == "evalpipe"]
    versions = [f"{name} {manifest.versions[name]}" for name in names]
    return ", ".join([*versions, manifest.machine] if page.is_for_lab else versions)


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
