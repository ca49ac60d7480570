"""How a run differs from its test plan, and an amended report from the one that it replaces."""

from collections.abc import Mapping, Sequence

from evalpipe.model.errors import examples, shorten
from evalpipe.model.results import Deviation, Results
from evalpipe.model.results.lab import PlanFollowed
from evalpipe.report.grid import Cell, Cells, Grid, grid
from evalpipe.report.language import Words
from evalpipe.report.page import Topic
from evalpipe.report.sections.declarations import Declaring
from evalpipe.runs.folder.manifest import Change


def _plans(page: Declaring) -> list[tuple[str, PlanFollowed]]:
    """Each with the name of its item, in a suite."""
    results = page.run.results
    if isinstance(results, Results):
        return [("", results.plan)] if results.plan else []
    return [
        (name, run.plan) for name, item in results.items.items() for run in item.runs if run.plan
    ]


def _deviations(page: Declaring, digest: str | None = None) -> list[Deviation]:
    rows = dict.fromkeys(
        (f"{item}: {d.setting}" if item else d.setting, d.standard, d.used)
        for item, plan in _plans(page)
        if digest in (None, plan.sha256)
        for d in plan.deviations
    )
    return [Deviation(*row) for row in rows]


def plan_facts(page: Declaring) -> list[tuple[str, str]]:
    """For the first page."""
    t, plans, facts = page.t, _plans(page), list[tuple[str, str]]()
    for plan in {plan.sha256: plan for _, plan in plans}.values():
        signers = "; ".join(shorten(t.certificate(subject), 80) for subject in plan.signers)
        count = len(_deviations(page, plan.sha256))
        items = dict.fromkeys(item for item, own in plans if own.sha256 == plan.sha256)
        sentences = [
            f"{examples(items)}:"
            if len(items) < len(getattr(page.run.results, "items", ()))
            else "",
            t("plan_deviations", count=count) if count else t("plan_followed"),
            t("plan_issued", time=t.moment(plan.issued)),
            t("plan_amends") if plan.amends else "",
            t("plan_signed", names=signers) if signers else t("plan_unsigned"),
        ]
        facts += [
            (t("test_plan"), " ".join(filter(None, sentences))),
            (t("plan_digest"), plan.sha256),
        ]
    return facts


def changes(page: Declaring, words: Mapping[str, Words]) -> list[Topic]:
    """`words` are those of each item of a suite."""
    t = page.t
    amended = {plan.amends: plan for _, plan in _plans(page) if plan.amends}
    blocks: dict[str, list[Grid | str | None]] = {
        "plan_deviations": [settings_table(t, _deviations(page), "planned_value", "used_value")],
        "plan_amendments": [
            block
            for digest, plan in amended.items()
            for block in plan_amendments(t, digest, plan.amendments)
        ],
        "amendment": _amendment(page, words),
    }
    return [
        Topic(name, t.named("topics", name), kept)
        for name, parts in blocks.items()
        if (kept := tuple(filter(None, parts)))
    ]


def plan_amendments(t: Words, digest: str, changed: Sequence[Deviation]) -> list[Grid | str | None]:
    table = settings_table(t, changed, "earlier_value", "this_plan")
    return [t("plan_replaces", digest=digest), table or t("nothing_changed")]


def settings_table(t: Words, rows: Sequence[Deviation], before: str, after: str) -> Grid | None:
    cells = [[d.setting, d.standard, d.used] for d in rows]
    return grid([t("setting"), t(before), t(after)], cells)


def _amendment(page: Declaring, words: Mapping[str, Words]) -> list[Grid | str | None]:
    t, listed = page.t, page.run.manifest.amendment
    if listed is None:
        return []
    rows = [_row(words.get(change.item, t), change) for change in listed.changes]
    notes = [t("changes_cut", shown=len(rows), total=listed.total)] * (len(rows) < listed.total)
    heads = [t("what_changed"), t("earlier_value"), t("this_report")]
    return [grid(heads, rows, notes=notes) or t("nothing_changed")]


def _row(t: Words, change: Change) -> Cells:
    kind, name = change.kind, change.name
    metric, _, of_class = name.partition(" ")
    role, _, baseline = name.partition(":")
    labels = {
        "metric": t.metric(name),
        "class": f"{t.metric(metric)} ({shorten(of_class)})",
        "input": f"{t.named('roles', role)} {baseline}".strip() + " (SHA-256)",
        "setting": t.named("settings", name),
        "declared": t.named("declared", name),
        "criterion": f"{t('criterion')}: {name}",
    }
    label = labels.get(kind) or t.named("changed_facts", kind)

    def shown(value: str | float | None, digits: int) -> str:
        if value is None:
            return "-"
        if isinstance(value, str):
            return t.named("verdicts", value) if kind in ("verdict", "criterion") else value
        return t.notation(metric, digits).figure(value)

    # With as many digits as it takes to show the change.
    digits = next(
        (n for n in range(3, 12) if shown(change.before, n) != shown(change.after, n)), 12
    )
    label = f"{shorten(change.item)}: {label}" if change.item else label
    return [Cell(label), shown(change.before, digits), shown(change.after, digits)]
