"""A statistic with each row's influence on it, from which intervals follow with no resampling."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.evaluate.estimate import Z_95, Estimate, Proportion

Scale = Literal["share", "ratio", "linear"]
"""From 0 to 1; from 0 upward; or unbounded."""


@dataclass(frozen=True, eq=False)
class Statistic:
    """A value, NaN if undefined, and its derivative by each row's frequency weight.

    ``size`` is the number of cases behind it. It gives the interval of a value at the end of its
    scale, such as an AUC of 1, where no row has any influence. A mean keeps its ``repeats``.
    """

    value: float
    influence: Floats
    scale: Scale = "linear"
    size: float = 0.0
    repeats: tuple["Statistic", ...] = ()

    @classmethod
    def undefined(cls, n: int) -> "Statistic":
        return cls(math.nan, np.zeros(n))

    @classmethod
    def mean(cls, repeats: Sequence["Statistic"]) -> "Statistic":
        """Average repeated measurements of the same rows, which are no more rows for that."""
        if len(repeats) == 1:
            return repeats[0]
        value = sum(each.value for each in repeats) / len(repeats)
        influence = np.mean([each.influence for each in repeats], axis=0)
        return cls(value, influence, repeats[0].scale, repeats[0].size, tuple(repeats))

    def __sub__(self, other: "Statistic") -> "Statistic":
        """Return the paired difference between two statistics of the same rows."""
        if self.repeats or other.repeats:
            pairs = zip(self.repeats or repeat(self), other.repeats or repeat(other), strict=False)
            return Statistic.mean([ours - theirs for ours, theirs in pairs])
        return Statistic(self.value - other.value, self.influence - other.influence)

    def variance(self, person: NDArray[np.intp] | None = None) -> float:
        """``person`` numbers each row's person, where some have several rows."""
        if self.repeats:
            # Influences hold the models fixed. How the repeats differ shows the luck of fitting.
            within = np.mean([each.variance(person) for each in self.repeats])
            return float(within + np.var([each.value for each in self.repeats], ddof=1))
        influence = self.influence if person is None else np.bincount(person, self.influence)
        return float(influence @ influence)

    def estimate(self, person: NDArray[np.intp] | None = None) -> Estimate:
        return interval(self.value, Z_95 * math.sqrt(self.variance(person)), self.scale, self.size)


def interval(value: float, margin: float, scale: Scale, size: float = 0.0) -> Estimate:
    """Return ``value`` give or take ``margin``, bent to stay on its scale.

    A share gets Wilson's interval, and a ratio one that is symmetric in its logarithm.
    """
    value = round(float(value), 12)  # so that a sum of weights does not miss 1 by a last digit
    if not (math.isfinite(value) and math.isfinite(margin)):
        return Estimate()
    if scale != "linear" and (value == 0 or (scale, value) == ("share", 1)):
        if not size:
            return Estimate(value)
        limits = Proportion(value, size).limits if scale == "share" else (0.0, Z_95**2 / size)
    elif scale == "linear" or margin < 1e-12:
        limits = value - margin, value + margin
    elif scale == "share":
        limits = Proportion(value, value * (1 - value) * (Z_95 / margin) ** 2).limits
    else:
        limits = value * math.exp(-margin / value), value * math.exp(margin / value)
    return Estimate(value, float(limits[0]), float(limits[1]))
