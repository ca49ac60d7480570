"""The pages of `compare` and `sweep`. They lead with the paired tests, which hold the answer."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import msgspec
from markupsafe import Markup

from evalpipe.model.errors import examples, shorten
from evalpipe.model.results import Difference
from evalpipe.model.results.leaderboard import History, Leaderboard, Standing, Step, Sweep
from evalpipe.report.charts import FULL, NARROW, Row
from evalpipe.report.grid import Cell, Cells, Grid, grid, number, stacked, with_methods
from evalpipe.report.language import Words
from evalpipe.report.overview import Overview, change_cell, mean_cell, overview_page, p_text
from evalpipe.report.page import Block, Figure, rows_figure
from evalpipe.report.sections.comparisons import p_cell
from evalpipe.report.spreadsheets import DIFFERENCE, difference_cells, to_csv
from evalpipe.report.svg import BLUE, GREY, INK, MUTED, RED, RULE, Canvas, fit, scale, ticks

KINDS = ("html", "csv", "json")

# The same in every chart. The other standings are grey.
_COLOURS = {"best": INK, "tied": BLUE, "worse": RED}
_LABEL_SPACING = 16


def leaderboard_files(board: Leaderboard, overview: Overview) -> dict[str, bytes]:
    page = _page(board, overview, "leaderboard", [run.name for run in board.runs])
    return _files("leaderboard", page, _csv(board), board)


def sweep_files(sweep: Sweep, overview: Overview) -> dict[str, bytes]:
    t, board = overview.words(sweep.best), sweep.ranking
    caption = t("figure_trend", metric=t.metric(sweep.metric))
    if any(run.metrics[sweep.metric].ci for run in sweep.runs):
        caption += " " + t("whiskers", level=t.level(board.level))
    caption += " " + t("colours_of_standings")
    wide, narrow = (_trend(sweep, caption, t.metric(sweep.metric), w) for w in (FULL, NARROW))
    caveats = [t("best_reads_high", count=len(sweep.runs))] if len(sweep.runs) > 1 else []
    if incomplete := _with_other_samples(sweep):
        caveats.insert(0, t("other_samples", names=examples(incomplete)))
    trend, order = Figure(caption, (wide,), narrow=narrow), [run.name for run in sweep.runs]
    page = _page(board, overview, "sweep", order, trend, caveats, not incomplete)
    return _files("sweep", page, _csv(board), sweep)


def _files(stem: str, page: bytes, csv: bytes, record: msgspec.Struct) -> dict[str, bytes]:
    text = msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"
    return {f"{stem}.{kind}": data for kind, data in zip(KINDS, (page, csv, text), strict=True)}


def _page(
    board: Leaderboard,
    overview: Overview,
    stem: str,
    order: Sequence[str],
    trend: Figure | None = None,
    caveats: Sequence[str] = (),
    same_samples: bool = True,
) -> bytes:
    leader = board.runs[0]
    t, is_tied = overview.words(leader.name), sum(run.rank == 1 for run in board.runs) > 1
    value = t.notation(board.metric).figure(leader.metrics[board.metric].value)
    lead = t(
        "leads_tied" if is_tied else "leads",
        name=shorten(leader.name),
        metric=t.metric(board.metric),
        value=value,
    )
    judged = [name for name in order if overview.results.items[name].criteria]
    has_one_truth = board.truth_sha256 and all(run.relabelled is None for run in board.runs)
    blocks: list[Block | None] = [
        trend,
        _gaps(t, board),
        _intro(t, board) if same_samples and has_one_truth else None,
        with_methods(t, _standings(t, board, overview.links, f"{stem}.csv")),
        _all_pairs(t, board),
        with_methods(t, _other_metrics(t, board)),
        overview.table(4, judged, t.named("topics", "criteria")) if judged else None,
        f"{t('truth')} SHA-256: `{board.truth_sha256}`" if has_one_truth else None,
    ]
    answer = [lead, *_answer(t, board, order, as_ranges=trend is not None), *caveats]
    return overview_page(overview, "leaderboard", t(f"{stem}_title"), blocks, answer)


def _intro(t: Words, board: Leaderboard) -> str:
    metric, count = t.metric(board.metric), board.samples
    if board.aggregated_by is None:
        return t("leaderboard_intro", metric=metric, samples=count)
    column = shorten(board.aggregated_by)
    return t("leaderboard_intro_aggregated", metric=metric, units=count, column=column)


def _answer(t: Words, board: Leaderboard, order: Sequence[str], as_ranges: bool) -> list[str]:
    """Every run is named. Checkpoints keep their own order, so that a plateau shows as a range."""
    standings, sentences = {run.name: board.standing_of(run) for run in board.runs}, []
    for key in ("tied", "worse", "untested", "incomplete"):
        groups = [list(g) for same, g in groupby(order, lambda n: standings[n] == key) if same]  # noqa: B023
        if names := ", ".join(_listed(t, group, as_ranges) for group in groups):
            count, alpha = sum(map(len, groups)), f"{1 - board.level:g}"
            sentences.append(t(f"runs_{key}", names=names, count=count, alpha=alpha))
    relabelled = [(run.name, run.relabelled) for run in board.runs if run.relabelled is not None]
    return sentences + [f"{shorten(name)}: {_relabelled(t, n)}" for name, n in relabelled]


def _listed(t: Words, names: Sequence[str], as_range: bool) -> str:
    if as_range and len(names) > 2:
        return t("range_of_runs", first=shorten(names[0]), last=shorten(names[-1]))
    return ", ".join(map(shorten, names))


def _relabelled(t: Words, count: int) -> str:
    return t("labels_differ" if count else "truth_file_differs", count=count)


def _colour(board: Leaderboard, run: Standing) -> str:
    return _COLOURS.get(board.standing_of(run), GREY)


def _gaps(t: Words, board: Leaderboard) -> Figure | None:
    rows = [
        Row(
            run.name,
            t.notation(board.metric, signed=True).figure(run.behind.difference),
            point=run.behind.difference,
            interval=None if board.is_adjusted else run.behind.ci,
            colour=_colour(board, run),
        )
        for run in board.runs
        if run.behind and run.relabelled is None
    ]
    key = "figure_gaps_adjusted" if board.is_adjusted else "figure_gaps"
    caption = t(key, metric=t.metric(board.metric), level=t.level(board.level))
    percent = bool(t.notation(board.metric).percent_sign)
    axis, caption = t("leader_minus_run"), f"{caption} {t('colours_of_standings')}"
    return rows_figure(caption, rows, axis, 0, percent) if rows else None


def _standings(t: Words, board: Leaderboard, links: Mapping[str, str], csv: str) -> Grid | None:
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
            Cell(run.name, below=run.report_id, link=links.get(run.name, "")),
            number(run.rank),
            stacked(t, board.metric, run.metrics[board.metric]),
            *against_leader(run.behind),
            t.named("standings", board.standing_of(run)),
            Cell(t.named("verdict_titles", run.verdict), run.verdict) if run.verdict else "",
        ]
        for run in board.runs
    ]
    heads = [t("run"), t("rank"), t.metric(board.metric), t("leader_minus_run"), t("p_holm")]
    notes = [t("interval_beneath", level=t.level(board.level)), t("leaderboard_note")]
    return grid([*heads, t("against_the_best"), t("verdict_head")], rows, notes=notes, file=csv)


def _all_pairs(t: Words, board: Leaderboard) -> Grid | None:
    if not any(run.ahead_of for run in board.runs[1:]):
        return None
    signed, lower = t.notation(board.metric, signed=True), [run.name for run in board.runs[1:]]

    def cell(run: Standing, other: str) -> Cell | str:
        if (entry := run.ahead_of.get(other)) is None:
            return ""
        style = "num strong" if other in run.better_than else "num"
        return Cell(signed.figure(entry.difference), style, entry.difference, p_text(entry.p_holm))

    rows = [[run.name, *(cell(run, name) for name in lower)] for run in board.runs if run.ahead_of]
    caption = t("all_pairs", metric=t.metric(board.metric))
    return grid([t("run"), *map(shorten, lower)], rows, caption, [t("all_pairs_note")])


def _other_metrics(t: Words, board: Leaderboard) -> Grid | None:
    names = [name for name in board.runs[0].metrics if name != board.metric]
    rows: list[Cells] = [
        [run.name, *(stacked(t, name, run.metrics[name]) for name in names)] for run in board.runs
    ]
    return grid([t("run"), *map(t.metric, names)], rows, t("other_metrics")) if names else None


def _csv(board: Leaderboard) -> bytes:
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
    colours = {run.name: _colour(sweep.ranking, run) for run in sweep.ranking.runs}
    every = math.ceil(len(values) * _LABEL_SPACING / (right - left))
    for i, (run, value) in enumerate(zip(sweep.runs, values, strict=True)):
        colour, radius = colours[run.name], 4.5 if run.name == sweep.best else 3
        if value.ci:
            canvas.lines([[(x(i), y(end)) for end in value.ci]], colour, 1.2)
        if value.value is not None:
            canvas.add("circle", cx=x(i), cy=y(value.value), r=radius, fill=colour)
        if i % every == 0:
            canvas.text(x(i), bottom + 9, fit(run.name, 80), "end", INK, -45)
    return canvas.markup()


def history_files(history: History, language: str, links: Mapping[str, str]) -> dict[str, bytes]:
    """Releases of a suite, side by side."""
    t, overviews = Words(language), {n: Overview(s, language) for n, s in history.suites.items()}
    rows: list[Cells] = [
        [
            Cell(t("verdict_head"), "strong"),
            "",
            *(
                Cell(t.named("verdict_titles", s.verdict or "none"), s.verdict or "", link=links[n])
                for n, s in history.suites.items()
            ),
        ]
    ]
    notes = [t("history_note")]
    for item, by_metric in history.items.items():
        for metric, steps in by_metric.items():
            latest = overviews[list(steps)[-1]]
            cells = [_step(latest.words(item), metric, steps.get(name)) for name in history.suites]
            rows.append([shorten(item), latest.metric_label(item, metric), *cells])
        notes += dict.fromkeys(_remarks(t, item, by_metric.values()))
    table = grid(
        [t("suite_item"), t("metric"), *map(shorten, history.suites)], rows, file="leaderboard.csv"
    )
    every = {
        f"{n}: {key}": item for n, s in history.suites.items() for key, item in s.items.items()
    }
    whole = Overview(
        msgspec.structs.replace(next(iter(history.suites.values())), items=every), language
    )
    page = overview_page(whole, "leaderboard", t("history_title"), [table, *notes])
    lines = [
        (
            item,
            metric,
            name,
            step.mean.value,
            step.mean.sd,
            *difference_cells(step.change or Difference(None, None))[1:],
            step.relabelled,
        )
        for item, by_metric in history.items.items()
        for metric, steps in by_metric.items()
        for name, step in steps.items()
    ]
    heads = ("item", "metric", "release", "value", "sd", *DIFFERENCE[1:], "relabelled")
    return _files("leaderboard", page, to_csv(heads, lines), history)


def _step(t: Words, metric: str, step: Step | None) -> Cell:
    if step is None:
        return Cell(t("not_in_release"), "muted")
    text = mean_cell(t, step.mean, t.notation(metric)).text
    if step.change is None:
        return Cell(text, "", step.mean.value, t("not_comparable") if step.not_comparable else "")
    change = change_cell(t, metric, step.change)
    below = ", ".join(filter(None, [change.text, change.below]))
    return Cell(text, change.kind.removeprefix("num "), step.mean.value, below)


def _remarks(t: Words, item: str, metrics: Iterable[Mapping[str, Step]]) -> Iterable[str]:
    for name, step in (pair for steps in metrics for pair in steps.items()):
        if step.relabelled is not None:
            yield f"{shorten(item)}, {shorten(name)}: {_relabelled(t, step.relabelled)}"
        if step.not_comparable:
            yield f"{shorten(item)}, {shorten(name)}: {t('not_comparable')} ({step.not_comparable})"
