"""Results that 1.0.0 got wrong, so that `verify` can say why a run of that release differs.

Naming a correction excuses nothing: the run still does not verify.
"""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Signs:
    """What a run shows when it is computed again."""

    task: str
    findings: Collection[str]
    formats: Collection[str]
    endings: Collection[str]
    protocols: Collection[str]
    refusal: str  # the error, if the inputs are now refused


@dataclass(frozen=True)
class Correction:
    """It applies to a run of one of its `tasks` that shows any one of its other signs."""

    name: str  # as in the first column of docs/upgrading.md
    findings: tuple[str, ...] = ()  # codes that the corrected reading raises
    refusals: tuple[str, ...] = ()  # phrases of the error that now refuses the input
    formats: tuple[str, ...] = ()  # of an input, where the corrected reading is silent
    endings: tuple[str, ...] = ()  # of an input's files, likewise: ".tif"
    protocols: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()  # none stands for all

    def applies(self, run: Signs) -> bool:
        if self.tasks and run.task not in self.tasks:
            return False
        if run.refusal:
            return any(phrase in run.refusal for phrase in self.refusals)
        return (
            any(code in run.findings for code in self.findings)
            or any(name in run.formats for name in self.formats)
            or any(ending in run.endings for ending in self.endings)
            or any(protocol in run.protocols for protocol in self.protocols)
        )


CORRECTIONS: list[Correction] = [
    # Tables and classification
    Correction("Rows that are no samples", ("total_rows", "unit_rows", "header_rows", "note_rows")),
    Correction("Data above the header", refusals=("stands above the header", "in another order")),
    Correction("A second table", refusals=("look like a second table",)),
    Correction("Rival columns", refusals=("could each be the", "rows could be paired")),
    Correction("Merged cells", findings=("merged_cells",)),
    Correction("Lists of labels and scores", findings=("top_k_lists", "scores_by_label")),
    # Boxes and polygons
    Correction("Grouped shapes", findings=("shapes_grouped",)),
    Correction("LabelMe's ignored regions", findings=("ignore_regions",)),
    Correction("CVAT's ellipses, masks and crowds", formats=("cvat",)),
    Correction("Rotated boxes", refusals=("the box is rotated", "polygons or rotated boxes")),
    Correction(
        "Several boxes in a VOC object",
        findings=("several_boxes",),
        refusals=("several names or corners", "there is a box within"),
    ),
    Correction("Class names beside numbers", findings=("name_over_number",)),
    Correction(
        "Flags of objects",
        findings=("difficult_counted", "crowds_counted", "crowds_as_difficult"),
        formats=("labelme",),
    ),
    # Images and label maps
    Correction(
        "TIFF label maps",
        endings=(".tif", ".tiff"),
        refusals=("bands that differ", "several images"),
        tasks=("segmentation",),
    ),
    Correction("Grey BMP label maps", endings=(".bmp",), tasks=("segmentation",)),
    Correction("Labels in alpha", refusals=("alpha channel",)),
    Correction(
        "Turned photographs",
        endings=(".tif", ".tiff", ".png"),
        tasks=("detection", "instance_segmentation"),
    ),
    Correction("Several arrays in a .npy", refusals=("several arrays were saved",)),
    # Metrics
    Correction("VOC07's recall levels", protocols=("voc2007",)),
]
