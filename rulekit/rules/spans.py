"""What a model remembers of each variable in training, by which other codings are noticed."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from numbers import Real

import numpy as np
import pandas as pd

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats, as_numbers, is_nominal, sorted_levels
from rulekit.cohort.codebook import Kind, Level, Variable
from rulekit.forest.binning import DISCRETE_LIMIT
from rulekit.rules.rule import exact_text

_FEWEST_FOR_RANGE = 30
_USUAL_CODES = np.arange(21) / 2


@dataclass(frozen=True)
class Span:
    """A variable's values in training, so coarsely that no one person's can be read.

    ``low``, ``middle`` and ``high`` are the tenth lowest value (of under 200, the third to ninth),
    the median and the tenth highest, rounded. Categories and under thirty values have none.
    ``levels`` are the categories that ten people hold, or the codes of a short scale. ``step`` is
    1 if every value was whole, and 0.5 if halves occurred too. ``is_complete`` says that the
    ``levels`` are text and that training had no other.
    """

    variable: str
    low: float | None = None
    middle: float | None = None
    high: float | None = None
    levels: tuple[Level, ...] = ()
    step: float | None = None
    is_complete: bool = False

    def as_variable(self) -> Variable:
        """Return what can be said of the variable where there is no codebook."""
        levels = {level: exact_text(level) for level in self.levels}
        if not levels:
            return Variable(self.variable, self.variable, "continuous")
        kind: Kind = "nominal" if self.low is None else "ordinal"
        return Variable(self.variable, self.variable, kind, levels=levels)


def spans_of(X: pd.DataFrame, variables: Iterable[str]) -> tuple[Span, ...]:
    """Return the span of each of these variables."""
    return tuple(_span(name, X[name]) for name in variables)


def _span(name: str, values: pd.Series) -> Span:
    if is_nominal(values):
        counts = values.value_counts()
        common = counts.index[counts >= FEWEST_PEOPLE].tolist()
        levels = [
            x if isinstance(x, str) else float(x) for x in common if isinstance(x, str | Real)
        ]
        is_complete = sum(isinstance(x, str) for x in common) == np.count_nonzero(counts) > 0
        return Span(name, levels=tuple(sorted_levels(levels)), is_complete=bool(is_complete))
    numbers = as_numbers(values)
    numbers = np.sort(numbers[~np.isnan(numbers)])
    if len(numbers) < _FEWEST_FOR_RANGE:
        return Span(name)
    codes, counts = np.unique(numbers, return_counts=True)
    is_scale = (
        len(codes) <= DISCRETE_LIMIT and np.isin(codes[counts < FEWEST_PEOPLE], _USUAL_CODES).all()
    )
    steps = (step for step in (1.0, 0.5) if (np.rint(codes / step) * step == codes).all())
    levels = codes.tolist() if is_scale else []
    return Span(name, *_coarse_range(numbers), tuple(levels), next(steps, None))


def _coarse_range(ordered: Floats) -> tuple[float, float, float]:
    n = len(ordered)
    rank = min(max(n // 20, 3), FEWEST_PEOPLE)
    low, middle, high = ordered[rank - 1], ordered[[(n - 1) // 2, n // 2]].mean(), ordered[-rank]
    place = Decimal(float(high - low) / 2).adjusted()
    if ordered[0] < 0 <= low:  # so that a negative value is not taken for a code
        low = -(10.0**place)

    def rounded(number: float, rounding: str, digits: int = 1) -> float:
        exact = Decimal(repr(float(number)))
        digit = min(place, exact.adjusted() + 1 - digits)  # or a small number would become zero
        return float(exact.scaleb(-digit).to_integral(rounding).scaleb(digit)) + 0.0

    median = rounded(middle, ROUND_HALF_EVEN, digits=2)
    return rounded(low, ROUND_FLOOR), median, rounded(high, ROUND_CEILING)
