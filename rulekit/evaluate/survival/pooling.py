"""One measure from several centres: its mean, and what to expect of it in a new centre."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.influence import Scale, Statistic, interval

FEWEST_CENTRES = 3


@dataclass(frozen=True)
class Pooled:
    """``new_centre`` is the mean with a 95% prediction interval.

    ``spread`` is the standard deviation of the centres' true values.
    """

    mean: Estimate = field(default_factory=Estimate)
    new_centre: Estimate = field(default_factory=Estimate)
    spread: float | None = None


def stacked(statistic: Statistic, centre: NDArray[np.intp]) -> Estimate:
    """Return a statistic of all centres' rows at once, with an interval that allows for centres.

    It suits a regression coefficient, which a small centre's own fit would overstate.
    """
    k = len(np.unique(centre))
    if k < FEWEST_CENTRES:
        return Estimate()
    variance = max(statistic.variance(centre) * k / (k - 1), statistic.variance())
    return interval(statistic.value, stdtrit(k - 1, 0.975) * math.sqrt(variance), statistic.scale)


def pool(values: ArrayLike, variances: ArrayLike, sizes: ArrayLike, scale: Scale) -> Pooled:
    """Pool by random effects, passing over values that are NaN.

    The variance between centres is DerSimonian and Laird's, and the interval is Hartung and
    Knapp's, never narrower than the usual one. A centre's own variance moves with its value,
    which would bias the mean, so each is replaced by a common variance over the centre's size.
    """
    table = np.array([values, variances, sizes], dtype=np.float64)
    value, variance, size = table[:, np.isfinite(table).all(axis=0)]
    if (k := len(value)) < FEWEST_CENTRES:
        return Pooled()
    variance = max(float(np.mean(variance * size)), 1e-24) / size
    weight = 1 / variance
    cochran = weight @ (value - np.average(value, weights=weight)) ** 2
    between = max(0.0, (cochran - (k - 1)) / (weight.sum() - weight @ weight / weight.sum()))

    weight = 1 / (variance + between)
    mean = float(np.average(value, weights=weight))
    uncertainty = max(1.0, weight @ (value - mean) ** 2 / (k - 1)) / weight.sum()
    return Pooled(
        interval(mean, stdtrit(k - 1, 0.975) * math.sqrt(uncertainty), scale, size.sum()),
        interval(
            mean, stdtrit(k - 2, 0.975) * math.sqrt(uncertainty + between), scale, size.mean()
        ),
        math.sqrt(between),
    )
