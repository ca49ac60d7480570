"""Thresholds by class: those that a run used, and those that it chose."""

from evalpipe.model.results import OperatingPoint
from evalpipe.model.wording import exact
from evalpipe.report.grid import Cell, Cells, Grid, grid, number, numeric, stacked
from evalpipe.report.page import Page
from evalpipe.runs.folder.threshold_files import threshold_file

_NAMES = ("recall", "specificity", "precision", "f1", "tp", "fp")


def _table(
    page: Page, heads: list[str], rows: list[Cells], caption: str, notes: list[str]
) -> Grid | None:
    most = 60 if page.on_paper else 2000
    if len(rows) > most:
        notes = [*notes, page.t("rows_cut", shown=most, total=len(rows), file="results.json")]
    return grid([page.t("class"), page.t("threshold"), *heads], rows[:most], caption, notes)


def used_by_class(page: Page) -> Grid | None:
    by_class = page.results.method.settled.get("class_thresholds") or {}
    rows: list[Cells] = [[name, numeric(exact(value), value)] for name, value in by_class.items()]
    return _table(page, [], rows, page.t("thresholds_used"), [])


def chosen_by_class(page: Page, point: OperatingPoint, target: str) -> Grid | None:
    t, rows = page.t, list[Cells]()
    classes = point.classes or {}
    names = [name for name in _NAMES if all(name in own.values for own in classes.values())]
    for name, chosen in classes.items():
        cells: list[Cell | str] = [name, numeric(exact(chosen.threshold), chosen.threshold)]
        for metric in names:
            if point.metric.startswith((f"{metric}_at_", f"best_{metric}")):
                value = page.results.classes[name].metrics[point.metric]
                cells.append(stacked(t, point.metric, value))
            else:
                cells.append(number(chosen.values[metric], t.notation(metric)))
        rows.append(cells)
    notes = [t("chosen_on_test_data"), t("thresholds_file", file=threshold_file(point))]
    caption = t("thresholds_chosen", target=target)
    return _table(page, list(map(t.metric, names)), rows, caption, notes)
