"""The parts of the record that a lab's procedure adds: the test set's checks and the test plan."""

from typing import Annotated, Literal

from evalpipe.model.results.parts import Deviation, Part, Values, about

Likeness = Literal["id", "group", "identical", "similar"]


class Pair(Part):
    """A test sample, and the test or training sample that it repeats."""

    id: Annotated[str, about("The test sample's id.")]
    other: Annotated[str, about("The other sample's id or file, or the group that both are in.")]
    kind: Annotated[Literal["training", "conflict", "duplicate"], about("What the other one is.")]
    likeness: Annotated[Likeness, about("What they share. `similar` is by perceptual hash.")]
    distance: Annotated[int | None, about("For `similar`: the bits that differ, of 256.")] = None


class Overlap(Part):
    """The test samples that are in the training set too. A null count was not checked."""

    training_samples: Annotated[int, about("The size of the training set.")]
    samples: Annotated[int, about("Test samples that overlap in any way.")]
    by_id: Annotated[int | None, about("Those with the id of a training sample.")]
    by_group: Annotated[int | None, about("Those in a group that has training samples.")]
    identical: Annotated[int | None, about("Those with the same input as a training sample.")]
    similar: Annotated[int | None, about("Further resized or re-encoded copies of its images.")]
    metrics_without: Values = {}


class SetChecks(Part):
    """What the checks of the test set found. A null count was not checked."""

    samples: Annotated[int, about("The samples that were checked.")]
    compared: Annotated[int, about("Those whose input was available to compare.")]
    hashed: Annotated[int, about("Those that have a perceptual hash.")]
    duplicates: Annotated[int | None, about("Samples that repeat an earlier one's input.")]
    conflicts: Annotated[int | None, about("Those of them whose truth differs from that one's.")]
    balance: Annotated[
        dict[str, int], about("The largest and the smallest class, each with its samples.")
    ] = {}
    overlap: Annotated[Overlap | None, about("Set if there is a training set.")] = None
    pairs: Annotated[list[Pair], about("Up to 1,000 pairs of each kind.")] = []


class PlanFollowed(Part):
    """The test plan that the config extends."""

    sha256: Annotated[str, about("The digest of plan.yaml.")]
    issued: Annotated[str, about("When it was written, by its author's clock.")]
    runs: Annotated[int, about("The number of runs that it asks for.")]
    deviations: Annotated[list[Deviation], about("Each setting or input that differs from it.")]
    signers: Annotated[list[str], about("The subject of each certificate that signed it.")] = []
    amends: Annotated[str | None, about("The digest of the plan that it replaces.")] = None
    amendments: Annotated[list[Deviation], about("What it changed in that plan.")] = []
