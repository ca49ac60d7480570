"""A metric is a function of a tally, with what statistics need to know about it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal

from evalpipe.metrics.arrays import Floats, Ints, ratio
from evalpipe.metrics.evidence import Side, T

Key = tuple[str, bool]  # a metric's name, and whether it is the per-class one
# A function of the plain tally gives (sample, class) for each thing that counts once.
Holder = Side | Literal["samples"] | Callable[[Any], tuple[Ints, Ints]]


@dataclass(frozen=True)
class Basis:
    """What stands in a metric's denominator, and so how far one sample or group can move it.

    The default is the cautious one: a per-class value rests on that class's truth, and any other
    on every class's truth with the classes weighing the same.
    """

    holder: Holder = "truth"
    of_class: int | None = None  # an overall value that rests on this class alone
    pooled: bool = False  # an overall value in which a class weighs by its size
    # For one class: its own samples, all the others, or both with the same weight.
    part: Literal["class", "rest", "both"] = "class"


@dataclass(frozen=True)
class Proportion(Generic[T]):
    parts: Callable[[T], tuple[Any, Any]]  # numerator and denominator
    # Who is in the denominator: all samples, or those whose `side` holds the class.
    side: Side | None = None
    of_class: int | None = None
    # Where two models share the denominator: how many samples are in both numerators.
    both: Callable[[T, T], Any] | None = None
    independent: bool = True  # false for boxes and pixels, which come in images


@dataclass(frozen=True)
class Influence(Generic[T]):
    """A closed-form standard error: per-sample values whose squares sum to the variance.

    Under sampling weights, they are the values for one unit of a sample's weight.
    """

    values: Callable[[T, int], Floats]  # of the plain tally and, if per class, the class
    method: Literal["delong", "influence"] = "influence"
    rough: bool = False  # it holds only for large test sets


@dataclass(frozen=True)
class Jackknife(Generic[T]):
    """Declares a metric smooth in the samples' weights, as a mean or a ratio of totals is.

    A median, a maximum or anything else that moves in steps is not, and needs the bootstrap.
    """

    is_costly: bool = False  # it then takes a tenth as many blocks
    smoothed: Callable[[T], T] = lambda tally: tally  # a tally on which small steps are evened out


@dataclass(frozen=True)
class Quantile(Generic[T]):
    """Declares a metric a quantile. A minimum (0) or a maximum (1) has no interval."""

    values: Callable[[T], Floats]  # one per sample
    probability: float


@dataclass(frozen=True)
class RateRatio(Generic[T]):
    """A metric that rises with the ratio of two proportions, whose denominators share no sample."""

    top: "Metric[T]"
    bottom: "Metric[T]"
    to_metric: Callable[[float], float] = float


@dataclass(frozen=True)
class Metric(Generic[T]):
    """`compute` gives a number, or one a class. NaN means undefined, and `undefined` says why.

    What it declares decides its interval. A `proportion`, a `quantile` and a `rate_ratio` each have
    their own. Otherwise two finite `bounds` give Wilson's on the effective sample size, one gives t
    on the log scale, and none gives t. The standard error comes from `influence`, else from the
    jackknife (`jackknife` or `from_counts`), else from the bootstrap.
    """

    name: str
    compute: Callable[[T], Any]
    undefined: str | Callable[[T, int], str] = "no_samples"
    per_class: bool = False
    direction: Literal["higher", "lower"] = "higher"
    bounds: tuple[float, float] = (0.0, 1.0)
    is_count: bool = False
    from_counts: bool = False
    stacks: bool = False  # `compute` also takes a tally of many resamples, and gives a row for each
    proportion: Proportion[T] | None = None
    influence: Influence[T] | None = None
    jackknife: Jackknife[T] | None = None
    quantile: Quantile[T] | None = None
    companion: str | None = None  # the per-class metric that this one averages
    definition: str | None = None
    provider: str | None = None
    basis: Basis | None = None  # see `rests_on`
    rate_ratio: RateRatio[T] | None = None
    ideal: float | None = None  # the best value, where that is neither the highest nor the lowest
    unit: str | None = None  # of a value in the data's own unit, which is "" if it has no name
    is_fraction: bool = False  # it is read as a percentage, although it can exceed 1
    ceiling: float | None = None  # under an open upper bound: the most that one unit can give

    @property
    def rests_on(self) -> Basis:
        """The declared basis, else that of the proportion, else the default."""
        if self.basis or self.proportion is None:
            return self.basis or Basis()
        if self.proportion.side is None:
            return Basis(part="rest") if self.per_class else Basis("samples")
        return Basis(self.proportion.side, self.proportion.of_class, pooled=not self.per_class)

    @property
    def key(self) -> Key:
        return self.name, self.per_class

    def why_undefined(self, tally: T, index: int) -> str:
        return self.undefined if isinstance(self.undefined, str) else self.undefined(tally, index)


def proportion_metric(
    name: str, proportion: Proportion[T], undefined: Any, **rest: Any
) -> Metric[T]:
    """Numerator / denominator."""
    return Metric(
        name, lambda t: ratio(*proportion.parts(t)), undefined, proportion=proportion, **rest
    )


def count(name: str, compute: Callable[[T], Any], undefined: Any, **rest: Any) -> Metric[T]:
    direction: Literal["higher", "lower"] = "lower" if name.startswith("f") else "higher"
    bounds = (0.0, float("inf"))
    return Metric(
        name, compute, undefined, direction=direction, bounds=bounds, is_count=True, **rest
    )


@dataclass
class Catalogue(Generic[T]):
    """A task's metrics. `optional` ones are computed only when they are named.

    `requested` ones come from a key of the config, so they are always computed, with intervals.
    """

    metrics: list[Metric[T]]
    headline: list[str]
    class_metric: str = ""  # empty for a task without classes
    optional: set[str] = field(default_factory=set)
    requested: list[str] = field(default_factory=list)
    with_interval: Sequence[str] = ()  # besides the headline, whenever they are computed

    def names(self, per_class: bool | None = None) -> list[str]:
        return list(dict.fromkeys(m.name for m in self.metrics if per_class in (None, m.per_class)))

    def select(self, names: Iterable[str]) -> list[Metric[T]]:
        """The named metrics, in that order, and the per-class values behind them."""
        named = [metric for name in names for metric in self.metrics if metric.name == name]
        companions = {(metric.companion, True) for metric in named}
        behind = [metric for metric in self.metrics if metric.key in companions]
        return list({metric.key: metric for metric in (*named, *behind)}.values())
