"""How a task's results are shown, so that no report asks for the task's name."""

from typing import Annotated, Literal

from evalpipe.model.results.parts import Part, about


class View(Part):
    """How reports show this task."""

    wording: Annotated[str, about("The family of words for its metrics and figures.")]
    counts: Annotated[
        Literal["samples", "boxes", "pixels"], about("What a support or a confusion counts.")
    ]
    class_curve: Annotated[Literal["roc", "pr"] | None, about("The curve drawn for a class.")]
    confusions: Annotated[
        Literal["pairs", "by_class"] | None, about("Which confusions are worth a table.")
    ]
    one_score: Annotated[bool, about("Whether one score and a threshold decide a sample.")] = False


# 1.0.0 recorded no view.
VIEWS_IN_1_0_0 = {
    "binary": View("binary", "samples", "roc", None, one_score=True),
    "multiclass": View("multiclass", "samples", "roc", "pairs"),
    "detection": View("detection", "boxes", "pr", "pairs"),
    "instance_segmentation": View("detection", "boxes", "pr", "pairs"),
    "segmentation": View("segmentation", "pixels", None, "by_class"),
}
