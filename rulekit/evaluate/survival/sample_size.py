"""How many people a prediction model needs, by Riley et al. (Stat Med 2019;38:1276)."""

import math
from dataclasses import dataclass

from rulekit.evaluate.estimate import Z_95

EXPECTED_R2 = 0.15
"""Nagelkerke's R² that the model is assumed to reach, so that no result sets its own bar."""
_SHRINKAGE, _OPTIMISM, _MARGIN = 0.9, 0.05, 0.05


@dataclass(frozen=True)
class SampleSize:
    """The people ``needed`` for so many candidate ``parameters``: the most of three criteria.

    Attributes:
        for_shrinkage: For overfitting of under 10%.
        for_optimism: For an apparent R² within 0.05 of the true one.
        for_overall_risk: For the overall risk to within five points.
    """

    n: int
    events: int
    parameters: int
    needed: int
    for_shrinkage: int
    for_optimism: int
    for_overall_risk: int


def riley(
    n: int, events: int, parameters: int, risk: float | None = None, r2: float = EXPECTED_R2
) -> SampleSize:
    """Size a model of two classes or, given the overall ``risk`` at its horizon, of event times."""
    share = events / n
    if risk is None:
        risk, null = share, share * math.log(share) + (1 - share) * math.log1p(-share)
    else:
        null = share * math.log(share) - share
    most = -math.expm1(2 * null)  # the Cox-Snell R² of a perfect model
    sizes = [
        math.ceil(parameters / ((shrinkage - 1) * math.log1p(-r2 * most / shrinkage)))
        for shrinkage in (_SHRINKAGE, r2 / (r2 + _OPTIMISM))
    ]
    sizes.append(math.ceil((Z_95 / _MARGIN) ** 2 * risk * (1 - risk)))
    return SampleSize(n, events, parameters, max(sizes), *sizes)
