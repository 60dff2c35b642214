"""A figure with its 95% interval, and the intervals that have a closed form."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulekit.evaluate.sample import Sample

Z_95 = 1.959963984540054
CHANCE = 0.5
"""The AUC or concordance of a model that knows nothing."""


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. All three are None where the figure is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)

    def is_above(self, bar: float) -> bool:
        """Whether the whole interval lies above ``bar``."""
        return self.low is not None and self.low > bar

    def is_below(self, bar: float) -> bool:
        return self.high is not None and self.high < bar

    def is_off(self, right: float, tolerated: float) -> bool:
        """Whether it misses ``right`` beyond chance, by a ratio past ``tolerated`` either way."""
        if self.value is None or self.interval is None:
            return False
        low, high = self.interval
        return not (low <= right <= high or tolerated <= self.value / right <= 1 / tolerated)


@dataclass(frozen=True)
class Proportion:
    """A share, and the number of independent, unweighted people that would measure it as well."""

    value: float
    size: float

    @classmethod
    def of(cls, flags: NDArray[np.bool_], sample: Sample) -> "Proportion | None":
        """Return the weighted share of rows that are flagged, or None if there are no rows."""
        total = sample.weight.sum()
        if not total:
            return None
        # Two sums of the same weights, with and without zeros, may differ in the last digit.
        value = float(sample.weight[flags].sum() / total) if sample.weight[~flags].any() else 1.0
        variance = (sample.by_person(flags - value) ** 2).sum() / total**2
        # At 0% or 100% the rows show no variance, and only the weights tell their worth.
        size = value * (1 - value) / variance if variance else total / sample.typical_weight
        return cls(value, float(min(size, np.count_nonzero(sample.weight))))

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, *self.limits)

    @property
    def limits(self) -> tuple[float, float]:
        """Wilson's score interval."""
        pull = Z_95**2 / self.size
        middle = self.value + pull / 2
        reach = math.sqrt(pull * self.value * (1 - self.value) + pull**2 / 4)
        low, high = (middle - reach) / (1 + pull), (middle + reach) / (1 + pull)
        return (0.0 if self.value == 0 else low, 1.0 if self.value == 1 else high)


def rate(flags: NDArray[np.bool_], sample: Sample) -> Estimate:
    """Return the weighted share of rows that are flagged, with Wilson's interval."""
    share = Proportion.of(flags, sample)
    return share.estimate if share else Estimate()


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> NDArray[np.float64]:
    """Divide, with NaN and no warning where the denominator is zero."""
    return np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))


def defined(value: float) -> float | None:
    """Return a plain float, or None for NaN and infinity."""
    return float(value) if math.isfinite(value) else None
