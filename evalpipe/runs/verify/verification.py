"""What `verify` found."""

from dataclasses import dataclass, field


@dataclass
class Verification:
    """What held, what differs, and what could not be checked. True only when all of it held.

    `notes` and `not_proved` fail nothing: the first is what a reader should know, and the second
    what no check of this kind of run can show.
    """

    confirmed: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    proved: list[str] = field(default_factory=list)
    not_proved: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.differences and not self.unchecked

    def __bool__(self) -> bool:
        return self.ok

    @property
    def conclusion(self) -> str:
        """One line that says what was and was not proved."""
        if self.ok:
            start = f"Verified. Proved: {'; '.join(self.proved)}."
        else:
            counts = f"Differences: {len(self.differences):,}; unchecked: {len(self.unchecked):,}"
            start = f"Not verified. {counts}."
        return f"{start} Not proved: {'; '.join(self.not_proved)}." if self.not_proved else start
