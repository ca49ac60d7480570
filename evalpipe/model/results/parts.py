"""The parts of the record that hold measurements and decisions."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct

Verdict = Literal["pass", "fail", "inconclusive"]
Interval = tuple[float, float]

WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")


def worst_of(verdicts: Iterable[Verdict | None]) -> Verdict | None:
    return min(filter(None, verdicts), key=WORST_FIRST.index, default=None)


def about(description: str) -> Meta:
    return Meta(description=description)


class Part(Struct, omit_defaults=True):
    pass


class Value(Part):
    """One measured number."""

    value: Annotated[int | float | None, about("The value; null when it is undefined.")]
    reason: Annotated[str | None, about("Why the value is undefined.")] = None
    reason_code: Annotated[str | None, about("The reason as a stable code.")] = None
    numerator: Annotated[int | None, about("For a proportion: its numerator.")] = None
    denominator: Annotated[int | None, about("For a proportion: its denominator.")] = None
    ci: Annotated[Interval | None, about("The confidence interval, if one was asked for.")] = None
    ci_method: Annotated[str | None, about("The name of the interval's method.")] = None
    standard_error: Annotated[float | None, about("The standard error behind `ci`.")] = None
    ci_reason: Annotated[str | None, about("Why `ci` is null.")] = None
    ci_reason_code: Annotated[str | None, about("That reason as a stable code.")] = None
    units: Annotated[
        int | None, about("With `ci`: the independent samples, images or groups behind it.")
    ] = None
    n_effective: Annotated[float | None, about("The effective sample size behind `ci`.")] = None
    se_method: Annotated[str | None, about("Where the standard error comes from.")] = None
    degrees_of_freedom: Annotated[
        int | None, about("For Student's t. If absent, the normal distribution is used.")
    ] = None
    sample_size_bounds: Annotated[
        Interval | None, about("`ci` widened by the sample-size rule, where that is wider.")
    ] = None


Values = Annotated[dict[str, Value], about("Values by metric name.")]


class Difference(Part):
    """The model's value minus a baseline's, on the same samples."""

    baseline: Annotated[int | float | None, about("The baseline's own value.")]
    difference: Annotated[int | float | None, about("Model minus baseline.")]
    reason: Annotated[str | None, about("Why the difference is undefined.")] = None
    reason_code: Annotated[str | None, about("The reason as a stable code.")] = None
    ci: Annotated[Interval | None, about("The paired interval of the difference.")] = None
    ci_method: Annotated[str | None, about("The name of the interval's method.")] = None
    standard_error: Annotated[float | None, about("The standard error behind `ci`.")] = None
    ci_reason: Annotated[str | None, about("Why `ci` is null.")] = None
    ci_reason_code: Annotated[str | None, about("That reason as a stable code.")] = None
    p_value: Annotated[float | None, about("Two-sided p-value for no difference.")] = None
    p_holm: Annotated[float | None, about("The p-value, Holm-adjusted across baselines.")] = None
    p_method: Annotated[str | None, about("The name of the test behind `p_value`.")] = None
    units: Annotated[
        int | None, about("With `ci`: the independent samples, images or groups behind it.")
    ] = None
    discordant: Annotated[
        tuple[int, int] | None,
        about(
            "For paired proportions: the rows counted only for the model, and only for the "
            "baseline."
        ),
    ] = None
    se_method: Annotated[str | None, about("Where the standard error comes from.")] = None
    degrees_of_freedom: Annotated[
        int | None, about("For Student's t. If absent, the normal distribution is used.")
    ] = None
    sample_size_bounds: Annotated[
        Interval | None, about("`ci` widened by the sample-size rule, where that is wider.")
    ] = None


Differences = Annotated[dict[str, Difference], about("Differences by metric name.")]


class ClassResult(Part):
    """One class."""

    support: Annotated[int, about("Its samples, objects or pixels in the truth.")]
    metrics: Values
    units: Annotated[
        int | None,
        about("The number of samples or images (groups, if set) whose truth has this class."),
    ] = None


class Comparison(Part):
    """The model against one baseline."""

    metrics: Differences
    classes: Annotated[dict[str, Differences], about("Differences by class.")] = {}
    gained: Annotated[list[str], about("The classes that gained most, best first.")] = []
    lost: Annotated[list[str], about("The classes that lost most, worst first.")] = []


class SliceResult(Part):
    """The samples that share one value of a column."""

    samples: Annotated[int, about("The number of samples in the slice, or with its objects.")]
    metrics: Values
    worst: Annotated[bool, about("Whether this is the column's worst slice.")] = False
    classes: Annotated[
        dict[str, ClassResult], about("Per-class values, where a criterion needs them.")
    ] = {}
    comparisons: Annotated[
        dict[str, Comparison], about("Baselines on this slice, where a criterion needs them.")
    ] = {}
    units: Annotated[int | None, about("Its groups, if set, and otherwise its samples.")] = None
    support: Annotated[
        dict[str, int], about("By class: samples, objects or pixels in the slice's truth, if any.")
    ] = {}
    class_units: Annotated[
        dict[str, int], about("By class: the samples or images (groups, if set) that hold those.")
    ] = {}
    objects: Annotated[int | None, about("For a slice of objects, their number.")] = None

    @property
    def size(self) -> int:
        """The n that reports show."""
        return self.objects or self.samples


class Gap(Value, kw_only=True, rename={"class_name": "class"}):
    """The highest slice's value minus the lowest's."""

    column: Annotated[str, about("The column that makes the slices.")]
    metric: Annotated[str, about("The metric that is compared.")]
    class_name: Annotated[str | None, about("The class, for a per-class metric.")] = None
    values: Annotated[dict[str, int | float | None], about("Each slice's value.")] = {}
    highest: Annotated[str | None, about("The slice with the highest value.")] = None
    lowest: Annotated[str | None, about("The slice with the lowest value.")] = None
    ratio: Annotated[float | None, about("The lowest value divided by the highest.")] = None


class Majority(Part):
    """The scores of a model that always predicts the commonest class."""

    label: Annotated[str, about("The commonest class in the truth.")]
    metrics: Values


class ClassPoint(Part):
    """The threshold chosen for one class."""

    threshold: Annotated[float, about("Scores at or above it count.")]
    values: Annotated[dict[str, int | float | None], about("The class's counts and rates there.")]


class OperatingPoint(Part):
    """The best threshold for a stated target."""

    target: Annotated[str, about("specificity, precision, fpr, recall or f1.")]
    limit: Annotated[float | None, about("What the target must meet; null for its best value.")]
    metric: Annotated[str, about("The name under which `metrics` holds what it achieves.")]
    threshold: Annotated[float | None, about("Null when no `threshold` gives this point.")]
    chosen_on_test_data: Annotated[bool, about("True: the threshold was fitted to these samples.")]
    metrics: Values
    classes: Annotated[
        dict[str, ClassPoint] | None,
        about("In place of `threshold` and `metrics`: each class that can meet the target."),
    ] = None


class BridgeStep(Part):
    """One rule changed on the way from the main protocol to another."""

    rule: Annotated[str, about("thresholds, interpolation, pixel, matching, flags or cap.")]
    value: Annotated[float | None, about("mAP once this rule and those before it are changed.")]
    change: Annotated[float | None, about("This step's effect on mAP.")]


class ProtocolResult(Part):
    """The same predictions under another protocol."""

    metrics: Values
    bridge: Annotated[list[BridgeStep], about("Steps whose changes sum to the difference.")]


class CriterionResult(Part, kw_only=True, rename={"class_name": "class"}):
    """One acceptance criterion, for one class and slice."""

    metric: Annotated[str, about("The metric that is judged.")]
    class_name: Annotated[str | None, about("The class, if the criterion names one.")] = None
    slice: Annotated[dict[str, str] | None, about("The slice, as {column: value}.")] = None
    baseline: Annotated[str | None, about("The baseline, if the difference is judged.")] = None
    gap: Annotated[str | None, about("The column, if the gap between slices is judged.")] = None
    min: Annotated[float | None, about("The lowest acceptable value.")] = None
    max: Annotated[float | None, about("The highest acceptable value.")] = None
    value: Annotated[int | float | None, about("The value that was judged.")]
    ci: Annotated[Interval | None, about("Its interval.")] = None
    ci_method: Annotated[str | None, about("The name of the interval's method.")] = None
    verdict: Annotated[Verdict, about("The outcome under the decision rule.")]
    reason: Annotated[str | None, about("Why the outcome is inconclusive.")] = None
    reason_code: Annotated[str | None, about("The reason as a stable code.")] = None
    samples_needed: Annotated[
        int | None, about("About how many independent units would decide it with 80% power.")
    ] = None
    samples_counted: Annotated[
        str | None, about("Which units `samples_needed` counts, such as `positives`.")
    ] = None
    sample_size_bound: Annotated[
        float | None, about("The sample-size rule's bound, where it is stricter than `ci`.")
    ] = None
    skipped: Annotated[list[str], about("Classes that `each` skipped for having no truth.")] = []
    required: Annotated[bool, about("False if it does not count towards the verdict.")] = True
    over: Annotated[str | None, about("How a suite combines its runs, if the config says.")] = None


class Finding(Part):
    """Something that the checks noticed."""

    code: Annotated[str, about("A stable name for the kind of finding.")]
    level: Annotated[Literal["warning", "note"], about("A warning may affect the numbers.")]
    count: Annotated[int, about("How many things it concerns.")]
    message: Annotated[str, about("The finding in English.")]
    details: Annotated[dict[str, str | int], about("The values within the message.")] = {}
    baseline: Annotated[str | None, about("The baseline that it concerns, if any.")] = None
    doubt: Annotated[
        bool, about("Whether a number may be wrong. It blocks a pass until accepted.")
    ] = False
    accepted: Annotated[str | None, about("The user's reason for accepting the doubt.")] = None

    @property
    def is_open_doubt(self) -> bool:
        return self.doubt and self.accepted is None


# Stands in `Input.columns` for more columns than can be named.
COLUMN_A_CLASS = "a column a class"


class Input(Part):
    """One input file or folder."""

    role: Annotated[str, about("The config key that named it.")]
    sha256: Annotated[str, about("The file's digest; for a folder, that of its digest list.")]
    files: Annotated[int, about("The number of files read.")]
    format: Annotated[str | None, about("The format that it was read as.")] = None
    columns: Annotated[dict[str, str], about("For a table: the column used in each role.")] = {}


class Exclusion(Part):
    """A sample that the config leaves out."""

    id: Annotated[str, about("The sample's id or the image's name, as the truth has it.")]
    reason: Annotated[str, about("The user's reason.")]


class Aggregation(Part):
    """Samples that were scored together, such as a patient's images."""

    by: Annotated[str, about("The column that groups them.")]
    units: Annotated[int, about("The number of groups. All results count these groups.")]


class Accounting(Part):
    """How many samples were read, matched and left out."""

    unit: Annotated[Literal["sample", "image", "case"], about("What a sample is.")]
    read: Annotated[int, about("Samples in the truth.")]
    matched: Annotated[int, about("Scored samples that have a prediction.")]
    missing: Annotated[int, about("Samples without a prediction.")]
    excluded: Annotated[int, about("Samples that were left out of the scores.")]
    scored: Annotated[int, about("Samples that were scored: read minus excluded.")]
    counts: Annotated[dict[str, int], about("Further counts: reasons, objects, pixels.")] = {}
    exclusions: Annotated[list[Exclusion], about("Those of `excluded` that `exclude` names.")] = []
    aggregation: Annotated[Aggregation | None, about("Set by `aggregate`.")] = None

    @property
    def in_other_folds(self) -> int:
        return self.counts.get("other_folds", 0)

    @property
    def left_out(self) -> int:
        """The excluded samples that no other fold scores either."""
        return self.excluded - self.in_other_folds


class Deviation(Part):
    """A setting that differs from the protocol's or the benchmark's."""

    setting: Annotated[str, about("The config key, or `samples` for the size of the split.")]
    standard: Annotated[str, about("The standard value.")]
    used: Annotated[str, about("The value in this run.")]


class Benchmark(Part):
    """The benchmark that the config extends."""

    name: Annotated[str, about("Its name.")]
    version: Annotated[int, about("The version of its definition.")]
    samples: Annotated[int | None, about("The size of its official split.")]


class IntervalMethod(Part):
    """How the confidence intervals were computed."""

    level: Annotated[float, about("The confidence level.")]
    resamples: Annotated[int, about("The number of bootstrap resamples.")]
    seed: Annotated[int, about("The seed of the resampling.")]
    stream: Annotated[str, about("The name and version of the random stream.")]
    group: Annotated[str | None, about("The column whose groups were resampled whole.")] = None
    groups: Annotated[int | None, about("The number of such groups.")] = None
    version: Annotated[int, about("The version of the methods: 3 since 2.0.0, 1 if absent.")] = 1
    methods: Annotated[dict[str, str], about("The methods that the config names, by metric.")] = {}

    CURRENT_VERSION: ClassVar[int] = 3

    @property
    def is_retired(self) -> bool:
        """Whether an earlier release made them, by methods that are no longer offered."""
        return self.version < self.CURRENT_VERSION


class MetricInfo(Part):
    """What a reader must know about a metric."""

    direction: Annotated[Literal["higher", "lower"], about("Which way is better.")]
    definition: Annotated[str | None, about("For a custom metric: its definition.")] = None
    provider: Annotated[str | None, about("For a custom metric: package and version.")] = None
    is_share: Annotated[bool, about("Whether it lies between 0 and 1.")] = False
    ideal: Annotated[float | None, about("The best value, which overrules `direction`.")] = None
    unit: Annotated[
        str | None, about("For a value in the data's own unit: its name, or empty if it has none.")
    ] = None
    is_fraction: Annotated[bool, about("Whether it is a percentage that can exceed 100%.")] = False

    @property
    def reads_as_percentage(self) -> bool:
        return self.is_share or self.is_fraction

    def merit(self, value: float) -> float:
        """Higher for a better value."""
        if self.ideal is not None:
            return -abs(value - self.ideal)
        return value if self.direction == "higher" else -value


class Method(Part):
    """How the numbers were computed."""

    settings: Annotated[dict[str, str], about("Each setting that affects the numbers, as used.")]
    standard: Annotated[bool, about("Whether a protocol or benchmark was followed unchanged.")]
    departures: Annotated[list[Deviation], about("Each change from the protocol or benchmark.")]
    headline: Annotated[list[str], about("The headline metrics, the main one first.")]
    class_metric: Annotated[str | None, about("The metric that classes are ranked by.")]
    decision_rule: Annotated[Literal["point", "interval"], about("How criteria are judged.")]
    metrics: Annotated[dict[str, MetricInfo], about("Each metric in the record.")]
    intervals: Annotated[IntervalMethod | None, about("Null when intervals are off.")]
    benchmark: Annotated[Benchmark | None, about("The benchmark, if any.")] = None
    parameters: Annotated[
        dict[str, Any] | None,
        about("Settings resolved from the data, such as a threshold. Absent in 1.0.0."),
    ] = None

    @property
    def is_weighted(self) -> bool:
        return "weights" in self.settings

    @property
    def resolved(self) -> dict[str, Any]:
        return self.parameters or {}
