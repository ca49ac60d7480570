"""The page of `sweep`: the trend over checkpoints, above their leaderboard."""

import math

import msgspec
from markupsafe import Markup

from evalpipe.model.errors import examples
from evalpipe.model.results.sweep import Sweep
from evalpipe.report.charts import FULL, NARROW
from evalpipe.report.grid import grid
from evalpipe.report.language import Words
from evalpipe.report.leaderboard import leaderboard_csv, leaderboard_page, standing_of
from evalpipe.report.page import Block, Figure
from evalpipe.report.svg import BLUE, GREY, INK, MUTED, RED, RULE, Canvas, fit, scale, ticks

FILES = ("sweep.html", "sweep.csv", "sweep.json")
_LABEL_SPACING = 16


def sweep_files(sweep: Sweep, language: str) -> dict[str, bytes]:
    t, board = Words(language, sweep.ranking.shown_as.wording), sweep.ranking
    caption = t("figure_trend", metric=t.metric(sweep.metric))
    if any(run.metrics[sweep.metric].ci for run in sweep.runs):
        caption += " " + t("whiskers", level=t.level(board.level))
    wide, narrow = (_trend(sweep, caption, t.metric(sweep.metric), w) for w in (FULL, NARROW))
    errors = [[entry.name, entry.error] for entry in sweep.unscored]
    first: list[Block | None] = [
        grid([t("run"), t("sweep_error")], errors, t("unscored")),
        Figure(caption, (wide,), narrow=narrow),
    ]
    caveats = [t("best_reads_high", count=len(sweep.runs))] if len(sweep.runs) > 1 else []
    if incomplete := _with_other_samples(sweep):
        caveats.insert(0, t("other_samples", names=examples(incomplete)))
    page = leaderboard_page(board, t, t("sweep_title"), "sweep.csv", caveats, first, not incomplete)
    record = msgspec.json.format(msgspec.json.encode(sweep), indent=1) + b"\n"
    return dict(zip(FILES, (page, leaderboard_csv(board), record), strict=True))


def _with_other_samples(sweep: Sweep) -> list[str]:
    """The runs that `on_missing: exclude` shortened, unless it shortened all alike."""
    left_out = {
        run.name: tuple(f.message for f in run.findings if f.code == "excluded")
        for run in sweep.runs
    }
    if len(set(left_out.values())) == 1:
        return []
    return [name for name, messages in left_out.items() if messages]


def _trend(sweep: Sweep, title: str, axis: str, width: int) -> Markup:
    values = [run.metrics[sweep.metric] for run in sweep.runs]
    known = [v for value in values for v in (value.value, *(value.ci or ())) if v is not None]
    left, right, top, bottom = 56, width - 8, 8, 200
    canvas, marks = Canvas(width, bottom + 72, title), ticks(min(known), max(known))
    x, y = scale([-0.5, len(values) - 0.5], left, right), scale(marks, bottom, top)
    canvas.lines([[(left, y(mark)), (right, y(mark))] for mark in marks], RULE)
    for mark in marks:
        canvas.text(left - 5, y(mark), f"{mark:g}", "end", MUTED)
    canvas.text(8, (top + bottom) / 2, axis, "middle", turn=-90)
    canvas.lines([[(x(i), y(v.value)) for i, v in enumerate(values) if v.value is not None]], GREY)
    standings = {run.name: standing_of(sweep.ranking, run) for run in sweep.ranking.runs}
    every = math.ceil(len(values) * _LABEL_SPACING / (right - left))
    for i, (run, value) in enumerate(zip(sweep.runs, values, strict=True)):
        colour = BLUE if standings[run.name] == "leads_unclearly" else GREY
        colour, radius = (RED, 4.5) if run.name == sweep.best else (colour, 3)
        if value.ci:
            canvas.lines([[(x(i), y(end)) for end in value.ci]], colour, 1.2)
        if value.value is not None:
            canvas.add("circle", cx=x(i), cy=y(value.value), r=radius, fill=colour)
        if i % every == 0:
            canvas.text(x(i), bottom + 9, fit(run.name, 80), "end", INK, -45)
    return canvas.markup()
