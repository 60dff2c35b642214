"""The coarse range of a variable in training, by which other units are noticed later."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np
import pandas as pd

from rulekit._validation import as_numbers, is_nominal

_TAIL = 10


@dataclass(frozen=True)
class Span:
    """From the tenth lowest value to the tenth highest, rounded outwards to one digit.

    No one person's value can be read from it.
    """

    variable: str
    low: float
    high: float


def spans_of(X: pd.DataFrame, variables: Iterable[str]) -> tuple[Span, ...]:
    """Return the span of each numeric variable that holds at least twenty values."""
    spans = []
    for name in variables:
        if is_nominal(X[name]):
            continue
        numbers = as_numbers(X[name])
        numbers = np.sort(numbers[~np.isnan(numbers)])
        if len(numbers) >= 2 * _TAIL:
            low, high = numbers[_TAIL - 1], numbers[-_TAIL]
            spans.append(Span(name, _one_digit(low, ROUND_FLOOR), _one_digit(high, ROUND_CEILING)))
    return tuple(spans)


def _one_digit(number: float, rounding: str) -> float:
    return float(Context(prec=1, rounding=rounding).create_decimal(repr(float(number))))
