"""What `verify` found."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from evalpipe.model.errors import counted
from evalpipe.model.results import Results
from evalpipe.model.results.suite import SuiteResults


@dataclass
class Verification:
    """What was confirmed, what differs and what could not be checked. It is true only if `ok`.

    `notes` (things worth knowing) and `not_proved` (things that cannot be checked for this kind
    of run) do not make it fail. `checks` has the same lists for each of the three checks:
    integrity, numbers and pages. `results` is the recomputed record, with today's verdict.
    """

    confirmed: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    proved: list[str] = field(default_factory=list)  # each completes "Checked that"
    not_proved: list[str] = field(default_factory=list)  # each completes "Did not check"
    checks: Mapping[str, "Verification"] = field(default_factory=dict, repr=False)
    results: Results | SuiteResults | None = None

    @classmethod
    def of(
        cls, checks: Mapping[str, "Verification"], results: Results | SuiteResults | None
    ) -> "Verification":
        whole = cls(checks=checks, results=results)
        for check in checks.values():
            for name, lines in vars(check).items():
                if isinstance(lines, list):
                    getattr(whole, name).extend(lines)
        return whole

    @property
    def ok(self) -> bool:
        return not self.differences and not self.unchecked

    def __bool__(self) -> bool:
        return self.ok

    @property
    def conclusion(self) -> str:
        """The outcome, then one sentence per line on what was and was not checked."""
        return "\n".join(self.sentences)

    @property
    def sentences(self) -> list[str]:
        if self.differences:
            outcome = f"Not verified: found {counted(len(self.differences), 'difference')}."
        elif self.unchecked:
            outcome = "Not verified: nothing differs, but not everything could be confirmed."
        else:
            outcome = "Verified."
        checked = [f"Checked that {clause}." for clause in self.proved]
        return [outcome, *checked, *(f"Did not check {what}." for what in self.not_proved)]
