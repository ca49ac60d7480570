"""What the checks noticed and the reader should know, short of an error."""

from dataclasses import dataclass, field
from typing import Literal

from evalpipe.model.results import Finding
from evalpipe.model.roles import Role
from evalpipe.model.wording import finding_text

# These explain the other warnings, so they come first: the first page shows only a few.
_CAUSES = {
    "auc_below_half",
    "box_reading",
    "class_order",
    "classes_swapped",
    "labels_look_swapped",
    "numbering",
}


@dataclass
class Findings:
    """Details hold no file locations, since results must not depend on where files lie."""

    found: list[Finding] = field(default_factory=list)
    baseline: str | None = None

    def warn(self, code: str, count: int = 1, **details: str | int) -> None:
        """Something that may make a number wrong or misleading. A count of 0 adds nothing."""
        self._add("warning", code, int(count), details)

    def doubt(self, code: str, count: int = 1, **details: str | int) -> None:
        """A warning that the numbers may describe something other than what the user meant."""
        self._add("warning", code, int(count), details, doubt=True)

    def note(self, code: str, count: int = 1, **details: str | int) -> None:
        self._add("note", code, int(count), details)

    def about(self, role: Role) -> "Findings":
        """A view that files its findings under a baseline, when the role is one."""
        return Findings(self.found, role.baseline)

    def ordered(self) -> list[Finding]:
        def rank(finding: Finding) -> tuple[bool, ...]:
            return (
                not finding.is_open_doubt,
                not finding.doubt,
                finding.level != "warning",
                finding.baseline is not None,
                finding.code not in _CAUSES,
            )

        return sorted(self.found, key=rank)

    def _add(
        self,
        level: Literal["warning", "note"],
        code: str,
        count: int,
        details: dict[str, str | int],
        doubt: bool = False,
    ) -> None:
        if count:
            message = finding_text("en", code, count, details)
            finding = Finding(code, level, count, message, details, self.baseline, doubt)
            if finding not in self.found:
                self.found.append(finding)
