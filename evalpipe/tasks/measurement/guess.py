"""Fills in a config for a log of measurements."""

from pathlib import PurePosixPath

from evalpipe.data.checks.units import unit_in_header
from evalpipe.init.proposal import ConfigProposal
from evalpipe.io.formats.column_roles import NEVER_ID, PREDICTED_OF, SCORE_OF, says_truth
from evalpipe.io.formats.tables import TABLE_FORMATS, Table, format_by_ending
from evalpipe.model.errors import InputError
from evalpipe.tasks.measurement.load import read_log_rows, value_column


def recognises(proposal: ConfigProposal) -> bool:
    """One file that has a column of numbers, and no truth or predictions."""
    entry = proposal.entry("predictions")
    is_table = not entry.is_folder and format_by_ending(entry) in (*TABLE_FORMATS, "log", "")
    if proposal.path("truth") != proposal.path("predictions") or not is_table:
        return False
    try:
        table = _table(proposal, "predictions")
        if table.frame.width == 1:
            return table.has_fractions(table.frame.columns[0])
        return not _has_roles(table.frame.columns) and bool(_timed_columns(table))
    except InputError:  # another task may know the file, or say better what is wrong
        return False


def fill(proposal: ConfigProposal, stated: str | None) -> None:
    proposal.guess("task", "measurement", "" if stated else "it is one file of measured numbers")
    first, second = proposal.values["truth.path"], proposal.values["predictions.path"]
    keys = {"predictions": "values"}
    if first != second:
        name = PurePosixPath(first).stem.replace(".", "_")
        keys["truth"] = f"baselines.{name}"
        proposal.guesses[f"baselines.{name}"] = "the first of two logs"
    try:
        for role in keys:
            _guess_column(proposal, role)
    finally:  # also when a file cannot be read, so that the config has this task's keys
        for key in [key for key in proposal.values if key.startswith(("truth.", "predictions."))]:
            role, _, rest = key.partition(".")
            value, why = proposal.values.pop(key), proposal.guesses.pop(key, "")
            if role in keys:
                proposal.guess(f"{keys[role]}.{rest}", value, why)
        if unit := proposal.values.pop("unit", None):  # it reads better after the sources
            proposal.values["unit"] = unit


def _table(proposal: ConfigProposal, role: str) -> Table:
    return read_log_rows(proposal.entry(role), proposal.source(role)).table


def _has_roles(headers: list[str]) -> bool:
    """A log may time a prediction, as `predict_ms` does, but then it has no truth beside it."""
    has_output = any(PREDICTED_OF.subject(h) or SCORE_OF.subject(h) for h in headers)
    return any(h in NEVER_ID or (has_output and says_truth(h)) for h in headers)


def _timed_columns(table: Table) -> list[str]:
    return [c for c in table.frame.columns if unit_in_header(c) and table.is_mostly_numeric(c)]


def _guess_column(proposal: ConfigProposal, role: str) -> None:
    """Among several timings, only the user knows which one is tested."""
    table = _table(proposal, role)
    column = value_column(table, [])
    if column is None and len(timed := _timed_columns(table)) == 1:
        column = timed[0]
        proposal.guess(f"{role}.columns.value", column, "only its header has a unit")
    if (unit := unit_in_header(column or "")) and "unit" not in proposal.values:
        proposal.guess("unit", unit, f"from the header '{column}'")
