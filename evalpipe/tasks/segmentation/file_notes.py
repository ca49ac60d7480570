"""What label map files say besides their values, and whether it casts doubt on them."""

from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise

from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings
from evalpipe.model.roles import PREDICTIONS, TRUTH, Role
from evalpipe.tasks.segmentation.counting import FileFacts

# No one would pick greys this close to tell classes apart by eye.
_CLOSEST_FOR_DISPLAY = 4
_OF_DISTANCES = ("spacing_against_affine", "volumes_sheared", "volumes_without_unit")


class FileNotes:
    def __init__(self, roles: list[Role]) -> None:
        self.values = {role: set[int]() for role in roles}
        self.unshaded = {role: set[int]() for role in roles}  # of files that store plain values
        self.shades = {role: defaultdict[int, set[int]](set) for role in roles}
        self.turned = {role: list[str]() for role in roles}
        self.remarks = defaultdict[tuple[Role, str], list[str]](list)
        self.nodata: set[tuple[int, int]] = set()  # the truth's, each with its code

    def add(self, role: Role, name: str, facts: FileFacts) -> None:
        self.values[role].update(facts.values)
        if not facts.shades:
            self.unshaded[role].update(facts.values)
        for value, shade in zip(facts.values, facts.shades, strict=False):
            self.shades[role][value].add(shade)
        if facts.is_turned:
            self.turned[role].append(name)
        for code in sorted(facts.remarks):
            self.remarks[role, code].append(name)
        if role == TRUTH and facts.nodata is not None:
            self.nodata.add(facts.nodata)

    def report(self, findings: Findings, ignored_codes: Collection[int]) -> None:
        for role, names in self.turned.items():
            about = findings.about(role)
            about.add(f"{role.side}_maps_not_turned", len(names), files=examples(names))
            if shown := self._greys_that_may_be_labels(role):
                about.add(f"{role.side}_maps_in_greys", 1, greys=shown, line="palette: color")
        # Many writers mark the background, 0, as missing only to make it transparent.
        scored = sorted({v for v, code in self.nodata if v != 0 and code not in ignored_codes})
        findings.add("nodata_scored", len(scored), line=f"ignore: {scored}")

    def report_headers(self, findings: Findings, uses_header_spacing: bool) -> None:
        """Only the truth's spacing is used, and only for distances."""
        for (role, code), names in self.remarks.items():
            if code in _OF_DISTANCES and not (role == TRUTH and uses_header_spacing):
                continue
            files = examples([f"{role.side}/{name}".rstrip("/") for name in names])
            findings.about(role).add(code, len(names), files=files)

    def _greys_that_may_be_labels(self, role: Role) -> str | None:
        """An optimiser stores a grey image in fewer bits, or as a palette in any order."""
        shades = self.shades[role]
        pairs = sorted((value, shade) for value in shades for shade in shades[value])
        moved = [(value, shade) for value, shade in pairs if value != shade]
        if not moved:
            return None
        others = self.values[PREDICTIONS if role == TRUTH else TRUTH]
        greys = sorted({shade for _, shade in pairs})
        varies_by_file = len(pairs) > len(shades)
        look_alike = any(b - a < _CLOSEST_FOR_DISPLAY for a, b in pairwise(greys))
        are_values_elsewhere = any(
            shade not in shades and shade in elsewhere and value not in elsewhere
            for elsewhere in (others, self.unshaded[role])
            for value, shade in moved
        )
        if varies_by_file or look_alike or are_values_elsewhere:
            return ", ".join(f"{value} → {shade}" for value, shade in moved[:5])
        return None
