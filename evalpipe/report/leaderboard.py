"""The leaderboard of `compare`. It leads with the paired differences, which hold the answer."""

from collections.abc import Sequence

import msgspec

from evalpipe.model.errors import shorten
from evalpipe.model.results import Difference
from evalpipe.model.results.leaderboard import Leaderboard, Standing
from evalpipe.report.charts import Row
from evalpipe.report.grid import Cell, Cells, Grid, grid, number, stacked, with_methods
from evalpipe.report.language import Words
from evalpipe.report.numbers import figure
from evalpipe.report.page import Block, Figure, rows_figure
from evalpipe.report.sections.comparisons import p_cell
from evalpipe.report.spreadsheets import DIFFERENCE, difference_cells, to_csv
from evalpipe.report.svg import BLUE, GREY
from evalpipe.report.templating import screen_page

MOST_NAMES = 8


def leaderboard_files(board: Leaderboard, language: str) -> dict[str, bytes]:
    t = Words(language, board.shown_as.wording)
    return {
        "leaderboard.html": leaderboard_page(board, t, t("leaderboard_title"), "leaderboard.csv"),
        "leaderboard.csv": leaderboard_csv(board),
        "leaderboard.json": msgspec.json.format(msgspec.json.encode(board), indent=1) + b"\n",
    }


def leaderboard_page(
    board: Leaderboard,
    t: Words,
    title: str,
    csv: str,
    caveats: Sequence[str] = (),
    first: Sequence[Block | None] = (),
    same_samples: bool = True,
) -> bytes:
    leader = board.runs[0]
    metric, value = t.metric(board.metric), figure(leader.metrics[board.metric].value)
    level = t.level(board.level)
    is_tied = sum(run.rank == 1 for run in board.runs) > 1
    doubts = [[run.name, t.finding(doubt)] for run in board.runs for doubt in run.doubts]
    blocks = [
        grid([t("run"), t("sweep_doubt")], doubts, t("sweep_doubts")),
        *first,
        _gaps(t, board, level),
        _intro(t, board) if same_samples else None,
        with_methods(t, _standings(t, board, level, csv)),
        with_methods(t, _other_metrics(t, board)),
    ]
    return screen_page(
        "leaderboard.html.j2",
        t,
        title,
        lead=t(
            "leads_tied" if is_tied else "leads",
            name=shorten(leader.name),
            metric=metric,
            value=value,
        ),
        answer=[*_answer(t, board), *caveats],
        blocks=[block for block in blocks if block],
        board=board,
    )


def _intro(t: Words, board: Leaderboard) -> str:
    metric, count = t.metric(board.metric), board.samples
    if board.aggregated_by is None:
        return t("leaderboard_intro", metric=metric, samples=count)
    column = shorten(board.aggregated_by)
    return t("leaderboard_intro_aggregated", metric=metric, units=count, column=column)


def standing_of(board: Leaderboard, run: Standing) -> str:
    """The key of the sentence that this run belongs in."""
    if run.lacking:
        return "leads_shortened"
    if run.behind is None or run.behind.p_holm is None:
        return "leads_untested"
    return "leads_clearly" if run.behind.p_holm < 1 - board.level else "leads_unclearly"


def _answer(t: Words, board: Leaderboard) -> list[str]:
    sentences = []
    for key in ("leads_clearly", "leads_unclearly", "leads_untested", "leads_shortened"):
        names = [shorten(run.name) for run in board.runs[1:] if standing_of(board, run) == key]
        if len(names) > MOST_NAMES:
            names[MOST_NAMES:] = [f"… {t('in_all', count=len(names))}"]
        if names:
            sentences.append(t(key, names=", ".join(names), alpha=f"{1 - board.level:g}"))
    return sentences


def _gaps(t: Words, board: Leaderboard, level: str) -> Figure | None:
    rows = [
        Row(
            run.name,
            figure(run.behind.difference, signed=True),
            point=run.behind.difference,
            interval=None if board.is_adjusted else run.behind.ci,
            colour=BLUE if standing_of(board, run) == "leads_clearly" else GREY,
        )
        for run in board.runs
        if run.behind
    ]
    key = "figure_gaps_adjusted" if board.is_adjusted else "figure_gaps"
    caption = t(key, metric=t.metric(board.metric), level=level)
    return rows_figure(caption, rows, t("leader_minus_run"), rule_at=0) if rows else None


def _standings(t: Words, board: Leaderboard, level: str, csv: str) -> Grid | None:
    signed = t.notation(board.metric, signed=True)

    def against_leader(gap: Difference | None) -> Cells:
        if gap is None:
            return ["", ""]
        ci = None if board.is_adjusted else gap.ci
        method = t.method(gap.ci_method) if ci else ""
        size = Cell(signed.figure(gap.difference), "num", gap.difference, signed.span(ci), method)
        return [size, p_cell(t, gap, gap.p_holm)]

    rows: list[Cells] = [
        [
            Cell(run.name, below=run.report_id),
            number(run.rank),
            stacked(t, board.metric, run.metrics[board.metric]),
            *against_leader(run.behind),
            Cell(t.named("verdicts", run.verdict), run.verdict) if run.verdict else "",
        ]
        for run in board.runs
    ]
    heads = [t("run"), t("rank"), t.metric(board.metric), t("leader_minus_run"), t("p_holm")]
    notes = [t("interval_beneath", level=level), t("leaderboard_note")]
    return grid([*heads, t("outcome")], rows, notes=notes, file=csv)


def _other_metrics(t: Words, board: Leaderboard) -> Grid | None:
    names = [name for name in board.runs[0].metrics if name != board.metric]
    rows: list[Cells] = [
        [run.name, *(stacked(t, name, run.metrics[name]) for name in names)] for run in board.runs
    ]
    return grid([t("run"), *map(t.metric, names)], rows, t("other_metrics")) if names else None


def leaderboard_csv(board: Leaderboard) -> bytes:
    names = list(board.runs[0].metrics)
    rows = [
        (
            run.rank,
            run.name,
            run.report_id,
            *(run.metrics[name].value for name in names),
            *difference_cells(run.behind or Difference(None, None))[1:],
        )
        for run in board.runs
    ]
    return to_csv(("rank", "run", "report_id", *names, *DIFFERENCE[1:]), rows)
