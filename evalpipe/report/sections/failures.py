"""Where the model fails: confusions, kinds of error, and the worst samples."""

import base64
import mimetypes
from collections import Counter
from heapq import nlargest
from pathlib import Path

from evalpipe.model.errors import shorten
from evalpipe.model.resources.palette import class_colours
from evalpipe.model.results.diagnostics import ConfusedPair, Confusion
from evalpipe.report.charts import Row, matrix_chart
from evalpipe.report.grid import Cell, Cells, Grid, grid, number, numeric
from evalpipe.report.numbers import percent
from evalpipe.report.page import Figure, Gallery, Page, Picture, Topic
from evalpipe.report.svg import PALE_BLUE

MOST_MATRIX_CLASSES = 21
MOST_LEGEND = 32


def failures(page: Page) -> list[Topic]:
    return [
        *_error_kinds(page),
        *page.topic("confusions", matrix(page), _pairs(page)),
        *page.topic(
            "mistakes", _mistakes(page), gallery(page) if page.diagnostics.mistakes else None
        ),
        *page.topic(
            "worst_images", _worst(page), gallery(page) if page.diagnostics.worst_images else None
        ),
    ]


def data_url(path: Path) -> str:
    kind = mimetypes.guess_type(path.name)[0]
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _error_kinds(page: Page) -> list[Topic]:
    t, errors = page.t, page.diagnostics.errors
    if errors is None:
        return []
    kinds = {t.named("error_kinds", key): (key, kind) for key, kind in errors.kinds.items()}
    gain = t.notation("map", signed=True)
    table = grid(
        [t("error_kind"), t("meaning"), t("number"), t("ap_gain")],
        [
            [
                Cell(label, "term"),
                t.named("error_meanings", key),
                number(k.count),
                number(k.ap_gain, gain),
            ]
            for label, (key, k) in kinds.items()
        ],
    )
    rows = [
        Row(label, gain.figure(k.ap_gain), (0, k.ap_gain or 0), colour=PALE_BLUE)
        for label, (_, k) in kinds.items()
    ]
    chart = page.rows_figure(t("figure_errors"), rows, t("ap_gain"), "map")
    intro = t("errors_intro", iou=errors.iou, map=t.notation("map").figure(errors.map))
    return page.topic(
        "error_kinds", intro, table, chart if any(k.ap_gain for _, k in kinds.values()) else None
    )


def _no_class(page: Page) -> str:
    return page.t("no_object" if page.view.counts == "boxes" else "ignore_value")


def matrix(page: Page, most: int | None = None) -> Figure | None:
    """None for more classes than `most`."""
    t, found = page.t, page.diagnostics.confusion
    if found is None or not found.counts or (most and len(found.labels) > most):
        return None
    counts, in_row = _cells(found)
    none = len(found.labels)
    used = {*found.truth, *found.predicted} - {none}
    shown = list(range(none)) if none <= MOST_MATRIX_CLASSES else sorted(used)
    in_pixels, has_background = page.view.counts == "pixels", page.view.counts == "boxes"
    caption = t(f"figure_matrix_{page.view.counts}")
    if page.results.method.is_weighted:
        caption += " " + t("matrix_unweighted")
    if len(shown) > MOST_MATRIX_CLASSES:
        wrong = sorted(
            (c for c in counts if c[0] != c[1] and none not in c), key=lambda c: -counts[c]
        )
        confused = dict.fromkeys(index for cell in wrong for index in cell) or dict.fromkeys(shown)
        shown = list(confused)[: MOST_MATRIX_CLASSES - 5]
        caption += " " + t("matrix_cut", shown=len(shown), total=none)
    rows = [*shown, none] if has_background or none in found.truth else shown
    columns = [*shown, none] if has_background or none in found.predicted else shown

    def cell(row: int, column: int) -> tuple[str, float]:
        count = counts.get((row, column), 0)
        share = count / (in_row[row] or 1)
        if not in_pixels or not count:
            return f"{count:,}" if count or len(rows) < 5 else "", share
        return "<1" if share < 0.01 else ">99" if 0.99 < share < 1 else f"{share * 100:.0f}", share

    names = [*found.labels, _no_class(page)]
    chart = matrix_chart(
        caption,
        [names[i] for i in rows],
        [names[i] for i in columns],
        [[cell(row, column) for column in columns] for row in rows],
        (t("truth"), t("predicted")),
    )
    return Figure(caption, (chart,), "full" if len(rows) > 4 else "half")


def _pairs(page: Page) -> Grid | None:
    t, found = page.t, page.diagnostics
    if page.view.confusions is None or found.confusion is None:
        return None
    by_class = page.view.confusions == "by_class"
    most = page.most(0, 25, 300) if by_class else page.most(0, 10, 20)
    if by_class:
        rows = [_pair_row(page, pair) for pair in _largest(found.mistaken_for, most)]
    else:
        rows = _largest_cells(page, found.confusion, most)
    return grid(
        [t("truth"), t("taken_for"), t("number"), t("share_of_class"), t("reverse")],
        rows,
        t("mistaken_for" if by_class else "largest_confusions"),
        [t("see_csv", file=page.file("confusion"))] if page.on_paper else [],
        page.file("confusion"),
    )


def _largest(pairs: list[ConfusedPair], most: int) -> list[ConfusedPair]:
    return pairs if len(pairs) <= most else sorted(pairs, key=lambda pair: -pair.count)[:most]


def _pair_row(page: Page, pair: ConfusedPair) -> Cells:
    taken_for = _no_class(page) if pair.predicted is None else pair.predicted
    share = numeric(percent(pair.share), pair.share)
    return [pair.truth, taken_for, number(pair.count), share, number(pair.reverse)]


def _largest_cells(page: Page, found: Confusion, most: int) -> list[Cells]:
    """From the matrix, since the record's own list leaves out the background."""
    counts, in_row = _cells(found)
    names, rows = [*found.labels, _no_class(page)], list[Cells]()
    wrong = (cell for cell in counts if cell[0] != cell[1])
    for truth, predicted in nlargest(most, wrong, key=counts.__getitem__):
        count = counts[truth, predicted]
        # The background has no size of its own to take a share of.
        share = count / in_row[truth] if truth < len(found.labels) else None
        rows.append(
            [
                names[truth],
                names[predicted],
                number(count),
                numeric("" if share is None else percent(share), share),
                number(counts.get((predicted, truth), 0)),
            ]
        )
    return rows


def _cells(found: Confusion) -> tuple[dict[tuple[int, int], int], Counter[int]]:
    """Counts by row and column, and each row's total."""
    counts = dict(zip(zip(found.truth, found.predicted, strict=True), found.counts, strict=True))
    in_row: Counter[int] = Counter()
    for (row, _), count in counts.items():
        in_row[row] += count
    return counts, in_row


def _mistakes(page: Page) -> Grid | None:
    t, mistakes = page.t, page.diagnostics.mistakes[: 12 if page.on_paper else None]
    score = t("positive_score" if page.view.one_score else "predicted_score")
    return grid(
        [t("id"), t("truth"), t("predicted"), score],
        [[m.id, m.truth, m.predicted, number(m.score)] for m in mistakes],
    )


def _worst(page: Page) -> Grid | None:
    images = page.diagnostics.worst_images
    heads = [page.t("image"), *map(page.t.metric, images[0].values if images else ())]
    return grid(
        heads,
        [
            [image.id, *(number(v, page.t.notation(n)) for n, v in image.values.items())]
            for image in images
        ],
    )


def gallery(page: Page) -> Gallery | None:
    t, run, results = page.t, page.run, page.results
    said = {
        m.id: f"\n{shorten(m.truth, 24)} → {shorten(m.predicted, 24)}"
        for m in page.diagnostics.mistakes
    }
    pictures = tuple(
        Picture(
            shorten(name, 24 if said else 120) + said.get(name, ""),
            tuple(
                (t.named("panels", panel), data_url(run.file(file)))
                for panel, file in panels.items()
            ),
        )
        for name, panels in run.manifest.pictures.items()
    )
    if not pictures:
        return None
    legend: list[tuple[str, str]] = []
    if page.view.counts == "pixels":
        coloured = list(zip(results.classes, class_colours(len(results.classes)), strict=True))
        if len(coloured) > MOST_LEGEND:
            coloured.sort(key=lambda pair: -results.classes[pair[0]].support)
        legend = [
            (shorten(name, 24), f"#{bytes(rgb).hex()}") for name, rgb in coloured[:MOST_LEGEND]
        ]
    return Gallery(t(f"gallery_{page.view.counts}"), pictures, tuple(legend))
