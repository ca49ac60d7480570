"""What the checks of the test set found, for a run, a suite's item or a plan."""

from collections.abc import Mapping

from evalpipe.model.errors import shorten
from evalpipe.model.results import Value
from evalpipe.model.results.lab import Pair, SetChecks
from evalpipe.report.grid import Cell, Cells, Grid, grid, number, stacked
from evalpipe.report.language import Words
from evalpipe.report.page import Gallery, Page, Picture, Topic
from evalpipe.report.sections.failures import data_url
from evalpipe.runs.folder.run_folder import RESULTS

_KINDS = ("training", "conflict", "duplicate")


def test_set(page: Page) -> list[Topic]:
    if (checks := page.results.test_set) is None:
        return []
    t = page.t
    pairs = [] if page.is_short else [_pairs(page, checks), _pictures(page)]
    return [
        *page.topic("set_checks", balance(t, checks), counts(t, checks)),
        *page.topic("without_overlap", without_overlap(t, checks, page.results.metrics)),
        *page.topic("pairs", *pairs),
    ]


def balance(t: Words, checks: SetChecks) -> str:
    if len(checks.balance) < 2:
        return ""
    (largest, most), (smallest, fewest) = checks.balance.items()
    if most == fewest:
        return t("classes_even", count=most)
    names = {"largest": shorten(largest), "smallest": shorten(smallest)}
    ratio = t("class_ratio", ratio=f"{most / fewest:.1f}") if fewest else ""
    return f"{t('class_balance', most=most, fewest=fewest, **names)} {ratio}".strip()


def counts(t: Words, checks: SetChecks) -> Grid | None:
    found: dict[str, int | None] = {"duplicates": checks.duplicates, "conflicts": checks.conflicts}
    notes = [t("inputs_compared", count=checks.compared, total=checks.samples)]
    if not checks.compared:
        notes = [t("no_inputs_compared")]
    if overlap := checks.overlap:
        keys = ("samples", "by_id", "by_group", "identical", "similar")
        found |= {f"overlap_{key}": getattr(overlap, key) for key in keys}
        notes.append(t("training_size", count=overlap.training_samples))
    else:
        found["overlap_samples"] = None
    if checks.hashed:
        notes.append(t("hash_method", count=checks.hashed))
    rows: list[Cells] = [
        [
            t.named("set_checks", key),
            Cell(t("not_checked"), "num muted") if n is None else number(n),
        ]
        for key, n in found.items()
    ]
    return grid([t("set_check"), t("number")], rows, notes=notes)


def without_overlap(t: Words, checks: SetChecks, metrics: Mapping[str, Value]) -> Grid | None:
    if not checks.overlap:
        return None
    rows: list[Cells] = [
        [t.metric(name), stacked(t, name, metrics[name]), stacked(t, name, value)]
        for name, value in checks.overlap.metrics_without.items()
    ]
    heads = [t("metric"), t("with_overlap"), t("without_overlap", count=checks.overlap.samples)]
    return grid(heads, rows, notes=[t("without_overlap_note")])


def _pairs(page: Page, checks: SetChecks) -> Grid | None:
    t, most = page.t, page.most(0, 10, 100)
    shown = [pair for kind in _KINDS for pair in [p for p in checks.pairs if p.kind == kind][:most]]
    rows: list[Cells] = [
        [shorten(p.id, 80), shorten(p.other, 80), t.named("panels", p.kind), _likeness(t, p)]
        for p in shown
    ]
    total = (checks.duplicates or 0) + (checks.overlap.samples if checks.overlap else 0)
    notes = [t("pairs_cut", shown=len(shown), total=total, file=RESULTS)] * (len(shown) < total)
    return grid(
        [t("test_sample"), t("other_sample"), t("pair_kind"), t("likeness")], rows, "", notes
    )


def _likeness(t: Words, pair: Pair) -> str:
    if pair.distance is None:
        return t.named("likenesses", pair.likeness)
    return t("bits_differ", count=pair.distance)


def _pictures(page: Page) -> Gallery | None:
    """Their names in the manifest are the two ids, one on each line."""
    pairs = [item for item in page.run.manifest.pictures.items() if "test" in item[1]]
    pictures = [
        Picture(
            f"{at}. {page.t.named('panels', panel)}\n{shorten(name, 24)}",
            (("", data_url(page.run.file(file))),),
        )
        for at, (names, panels) in enumerate(pairs, 1)
        for name, (panel, file) in zip(names.split("\n"), panels.items(), strict=False)
    ]
    return Gallery(page.t("gallery_pairs"), tuple(pictures)) if pictures else None
