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
