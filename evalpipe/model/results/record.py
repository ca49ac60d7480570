"""The whole record of one evaluation, and the forms that it can take."""

import re
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING, Annotated, Any
from zlib import crc32

import msgspec

from evalpipe.model.results.diagnostics import Diagnostics
from evalpipe.model.results.lab import PlanFollowed, SetChecks
from evalpipe.model.results.parts import (
    Accounting,
    ClassResult,
    Comparison,
    CriterionResult,
    Finding,
    Gap,
    Input,
    Majority,
    Method,
    OperatingPoint,
    Part,
    ProtocolResult,
    SliceResult,
    Value,
    Values,
    Verdict,
    about,
)
from evalpipe.model.results.view import View
from evalpipe.model.wording import exact

if TYPE_CHECKING:
    import polars as pl

SCHEMA_VERSION = 1

_EVIDENCE = "_evidence"
_NUMBER_LIST = re.compile(rb"\[\n[\s\d.,eE+-]+\]")


class Results(Part, dict=True):
    """The results of one evaluation: the same for the same inputs and settings."""

    schema_version: Annotated[int, about("The version of this format.")]
    id: Annotated[str, about("A digest of the inputs and the settings.")]
    task: Annotated[str, about("The task.")]
    signature: Annotated[str, about("One line naming every setting that affects the numbers.")]
    verdict: Annotated[Verdict | None, about("The outcome of all criteria; null without any.")]
    metrics: Values
    classes: Annotated[dict[str, ClassResult], about("Results by class, in class order.")]
    slices: Annotated[dict[str, dict[str, SliceResult]], about("Results by column, then value.")]
    comparisons: Annotated[dict[str, Comparison], about("Comparisons by baseline.")]
    protocols: Annotated[dict[str, ProtocolResult], about("Results under other protocols.")]
    criteria: Annotated[list[CriterionResult], about("Each criterion's outcome.")]
    inputs: Annotated[list[Input], about("What was scored.")]
    findings: Annotated[list[Finding], about("What the checks noticed, warnings first.")]
    accounting: Annotated[Accounting, about("How many samples were read, matched and left out.")]
    method: Annotated[Method, about("How the numbers were computed.")]
    majority: Annotated[Majority | None, about("The majority-class baseline.")] = None
    operating_points: Annotated[list[OperatingPoint], about("Thresholds for stated targets.")] = []
    diagnostics: Annotated[Diagnostics | None, about("Curves and failure analysis.")] = None
    view: Annotated[View | None, about("How reports show the task; 1.0.0 has none.")] = None
    verdict_reason: Annotated[
        str | None, about("Why the verdict is inconclusive though every criterion passes.")
    ] = None
    verdict_reason_code: Annotated[str | None, about("That reason as a stable code.")] = None
    gaps: Annotated[list[Gap], about("The gaps between slices that the config asks for.")] = []
    test_set: Annotated[SetChecks | None, about("Duplicates and overlap, if checked.")] = None
    plan: Annotated[PlanFollowed | None, about("The test plan, if the config extends one.")] = None

    @property
    def open_doubts(self) -> list[Finding]:
        """The doubts that the config does not accept."""
        return [finding for finding in self.findings if finding.is_open_doubt]

    @property
    def shown_as(self) -> View:
        assert self.view is not None  # a record of 1.0.0 gets one when it is migrated
        return self.view

    def to_dict(self) -> dict[str, Any]:
        """The content of results.json."""
        loaded: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        state_missing_intervals(loaded)
        return loaded

    def to_json(self) -> str:
        """The text of results.json."""
        text = msgspec.json.format(msgspec.json.encode(self.to_dict()), indent=1)
        return _NUMBER_LIST.sub(lambda match: b"".join(match.group().split()), text).decode() + "\n"

    def to_flat_dict(self) -> dict[str, float]:
        """Defined values under keys such as `map`, `map_ci_low` and `classes/cat/ap`.

        `open_doubts` counts the doubts. With criteria, `passed` is 1 for a pass and otherwise 0.
        """
        flat = {"open_doubts": float(len(self.open_doubts))}
        if self.verdict is not None:
            flat["passed"] = float(self.verdict == "pass")
        for table in ("metrics", "classes", "slices", "comparisons"):
            for keys, value, ci in self._rows(table):
                parts = keys if table == "metrics" else (table, *keys)
                key = "/".join(map(key_part, parts))
                if value is not None:
                    flat[key] = value
                if ci is not None:
                    flat[f"{key}_ci_low"], flat[f"{key}_ci_high"] = ci
        return flat

    def to_frame(self, table: str = "metrics") -> "pl.DataFrame":
        """One table as a Polars frame.

        `metrics`, `classes`, `slices`, `comparisons` and `criteria` are long, and end in `value`,
        `ci_low` and `ci_high`. Any other name is that of an evidence table, such as `samples`.
        """
        import polars as pl

        keys = {
            "metrics": ["metric"],
            "classes": ["class", "metric"],
            "slices": ["column", "slice", "metric"],
            "comparisons": ["baseline", "metric"],
            "criteria": ["criterion", "verdict"],
        }
        evidence: dict[str, pl.DataFrame] = vars(self).get(_EVIDENCE, {})
        if table not in keys and table in evidence:
            return evidence[table].clone()
        if table not in keys:
            hint = (
                "" if evidence else ". For the evidence tables, evaluate with `diagnostics: true`"
            )
            raise ValueError(
                f"table must be one of {', '.join([*keys, *evidence])}, not {table!r}{hint}"
            )
        schema = [(key, pl.String()) for key in keys[table]]
        numbers = [(key, pl.Float64()) for key in ("value", "ci_low", "ci_high")]
        rows = [(*names, value, *(ci or (None, None))) for names, value, ci in self._rows(table)]
        return pl.DataFrame(rows, schema=[*schema, *numbers], orient="row")

    def _rows(
        self, table: str
    ) -> Iterator[tuple[tuple[str, ...], float | None, tuple[float, float] | None]]:
        groups: dict[tuple[str, ...], dict[str, Value]] = {}
        if table == "metrics":
            groups = {(): self.metrics}
        elif table == "classes":
            groups = {(name,): entry.metrics for name, entry in self.classes.items()}
        elif table == "slices":
            groups = {
                (column, name): entry.metrics
                for column, entries in self.slices.items()
                for name, entry in entries.items()
            }
        elif table == "comparisons":
            for baseline, comparison in self.comparisons.items():
                for name, entry in comparison.metrics.items():
                    yield (baseline, name), entry.difference, entry.ci
        else:
            for criterion in self.criteria:
                yield (criterion_name(criterion), criterion.verdict), criterion.value, criterion.ci
        for keys, values in groups.items():
            yield from (((*keys, name), v.value, v.ci) for name, v in values.items())

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={self.metrics[name].value}" for name in self.method.headline)
        return f"Results({self.task}: {shown}, verdict={self.verdict})"

    def _repr_html_(self) -> str:
        notes = [f"verdict: {self.verdict}"] if self.verdict else []
        notes += [finding.message for finding in self.findings if finding.level == "warning"]
        rows = "".join(
            f"<tr><th>{escape(name)}</th>"
            f"<td>{escape(f'n/a: {v.reason}') if v.value is None else f'{v.value:.6g}'}</td>"
            f"<td>{f'{v.ci[0]:.4g} to {v.ci[1]:.4g}' if v.ci else ''}</td></tr>"
            for name, v in self.metrics.items()
        )
        return (
            f"<table><caption>{escape(self.signature)}</caption>"
            f"<tr><th>metric</th><th>value</th><th>interval</th></tr>{rows}</table>"
        ) + "".join(f"<p>{escape(note)}</p>" for note in notes)


def with_evidence(results: Results, tables: "dict[str, pl.DataFrame]") -> Results:
    """For `to_frame`. The tables are not a field, so they are not saved or compared."""
    vars(results)[_EVIDENCE] = tables
    return results


def criterion_name(criterion: CriterionResult) -> str:
    """A criterion in the config's own terms, such as `ap [class cat] >= 0.2`."""
    scope = [f"class {criterion.class_name}"] if criterion.class_name is not None else []
    scope += [f"{column} {value}" for column, value in (criterion.slice or {}).items()]
    scope += [f"gap by {criterion.gap}"] if criterion.gap is not None else []
    scope += [f"minus {criterion.baseline}"] if criterion.baseline is not None else []
    limits = [
        f"{sign} {exact(limit)}"
        for sign, limit in ((">=", criterion.min), ("<=", criterion.max))
        if limit is not None
    ]
    name = " ".join(
        [criterion.metric, *([f"[{', '.join(scope)}]"] * bool(scope)), " and ".join(limits)]
    )
    return name if criterion.required else f"{name} (not required)"


def key_part(name: str) -> str:
    """MLflow allows few characters and 250 in all, and its file store makes a key a file path."""
    signs = {"<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
    part = re.sub(
        r"[<>]=?|[^\w. -]|[. ]\Z",
        lambda match: signs.get(match[0]) or f"_{ord(match[0]):x}_",
        name,
    )
    return part if len(part) <= 80 else f"{part[:71]}-{crc32(name.encode()):08x}"


def state_missing_intervals(node: dict[str, Any]) -> None:
    """An interval that was asked for and is undefined reads `"ci": null`."""
    if isinstance(node.get("ci_reason"), str):
        node["ci"] = None
    for child in node.values():
        if isinstance(child, dict):
            state_missing_intervals(child)
