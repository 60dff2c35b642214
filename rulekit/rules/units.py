"""Whether a column's values are on the scale that a model was fitted to."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rulekit._validation import Floats, is_nominal
from rulekit.cohort.codebook import Level, Variable
from rulekit.rules.rule import Condition, exact_text
from rulekit.rules.spans import Span

_FEWEST_TO_JUDGE = 10
_MOST_LISTED = 12
_MOST_POINTS = 30
_MOST_OF_A_FEW = 0.75
# The further the median has moved, the fewer values need lie outside the training range.
# The least factor lets pounds be told from kilograms, but not a younger cohort from an older.
_FACTORS_AND_SHARES = ((1.8, 0.5), (5.0, 0.25), (30.0, 0.0))
_FENCE_WIDTHS, _FENCE_FACTOR = 3, 20


def other_scale(
    values: pd.Series, before: Variable, span: Span | None, uses: Sequence[Condition]
) -> str:
    """Say why a column's known values must be in other units or codes, or return ""."""
    if values.empty or is_nominal(values) or before.kind == "nominal":
        return ""
    numbers = values.to_numpy(dtype=float)
    if before.levels and _is_shifted(set(numbers), before):
        here = listed(np.unique(numbers).tolist())
        return f"holds {here}, but held {listed(before.levels)} in training"
    if len(numbers) >= _FEWEST_TO_JUDGE and stray_values(values, before, span).mean() > 0.5:
        known = expected(before) or _range_text(span)
        return f"is mostly outside what the model saw ({known}), so it may be in other units"
    if before.levels or (before.is_score and before.high is not None):
        return ""
    if span is not None and span.low is not None:
        has_moved, known = _has_moved(numbers, span), f"it ran from {_range_text(span)} in training"
    else:
        cuts = sorted({use.value for use in uses if use.op != "in"})
        has_moved, known = _misses_cuts(numbers, cuts), f"the rules cut it at {listed(cuts)}"
    return f"seems to be in other units, since {known}" if has_moved else ""


def stray_values(values: pd.Series, before: Variable, span: Span | None) -> pd.Series:
    """Return where a value is no level of the variable, or lies outside its ``valid_range``."""
    if is_nominal(values) or before.kind in ("nominal", "binary"):
        is_known = values.isin(list(before.levels)) if before.levels else True
        return values.notna() & ~pd.Series(is_known, index=values.index)
    low, high = valid_range(before, span)
    return (values < low) | (values > high)


def valid_range(variable: Variable, span: Span | None) -> tuple[float, float]:
    """Return the closed range of numbers that a model accepts.

    It is the documented range, or a scale's first and last code, or else fences far outside the
    training range.
    """
    if variable.low is not None or variable.high is not None:
        low, high = variable.low, variable.high
        return -np.inf if low is None else low, np.inf if high is None else high
    if codes := [code for code in variable.levels if not isinstance(code, str)]:
        return min(codes), max(codes)
    if span is None or span.low is None or span.high is None or span.low == span.high:
        return -np.inf, np.inf
    middle, reach = span.middle or 0, _FENCE_WIDTHS * (span.high - span.low)
    low, high = span.low - reach, span.high + reach
    if span.low >= 0 and span.high > 2 * middle:  # a long upper tail
        high = max(high, span.high * _FENCE_FACTOR / 2)
    if span.low >= 0:  # a score can fall to zero, but a large measurement cannot
        low = max(low, span.low / _FENCE_FACTOR if span.low > _MOST_POINTS else 0)
    return float(f"{low:.12g}"), float(f"{high:.12g}")


def expected(variable: Variable) -> str:
    """Return a variable's levels or documented range in words, or ""."""
    if variable.levels:
        return listed(variable.levels)
    has_range = variable.low is not None and variable.high is not None
    return f"{variable.low:g} to {variable.high:g}" if has_range else ""


def listed(levels: Iterable[Level]) -> str:
    texts = list(dict.fromkeys(map(exact_text, levels)))
    return ", ".join(texts[:_MOST_LISTED]) + (", ..." if len(texts) > _MOST_LISTED else "")


def _range_text(span: Span | None) -> str:
    return f"about {span.low:g} to {span.high:g}" if span and span.low is not None else ""


def _is_shifted(here: set[float], before: Variable) -> bool:
    """Tell a scale counted from another start, such as 1 to 4 for 0 to 3."""
    codes = [code for code in before.levels if not isinstance(code, str)]
    if not codes:
        return False
    low, high = min(codes), max(codes)
    return (high + 1 in here and low not in here) or (low - 1 in here and high not in here)


def _has_moved(numbers: Floats, span: Span) -> bool:
    if span.low is None or span.middle is None or span.high is None:
        return False
    is_few = len(numbers) < _FEWEST_TO_JUDGE
    if span.low >= 0 and span.middle > 0:
        ratio = np.median(numbers) / span.middle
        if is_few:  # only a tiny value can be told, and a huge one is a stray
            return bool(ratio > 0 and np.median(numbers) < span.low / _FENCE_FACTOR)
    elif is_few or span.high == span.low or len(np.unique(numbers)) < _FEWEST_TO_JUDGE:
        return False
    elif span.low == 0:  # mostly zero, so the spread differs widely between kinds of patient
        return bool(0 < numbers.max() < span.high / _FENCE_FACTOR**2)
    else:  # values around zero have a spread, but no size
        ratio = np.ptp(np.quantile(numbers, [0.02, 0.98])) / (span.high - span.low)
    factor = max(abs(ratio), 1 / abs(ratio)) if ratio else 1.0
    outside = float(np.mean((numbers < span.low) | (numbers > span.high)))
    if len(numbers) < 3 * _FEWEST_TO_JUDGE and outside < _MOST_OF_A_FEW:
        outside = 0.0  # a dozen very ill patients can lie as far out
    return any(factor >= least and outside >= share for least, share in _FACTORS_AND_SHARES)


def _misses_cuts(numbers: Floats, cuts: Sequence[float]) -> bool:
    """Judge by the rules' cuts alone, which is all that an early file says of a number."""
    if not cuts or cuts[0] <= 0 or not (middle := np.median(numbers)):
        return False
    # A count or a score may lie far from every cut in one kind of patient. A measurement may not.
    is_measured = np.mean(numbers % 0.5 > 0) > 0.5 or middle > _MOST_POINTS
    factor = 2 if is_measured and len(np.unique(numbers)) >= _FEWEST_TO_JUDGE else 100
    low, high = np.quantile(numbers, [0.05, 0.95])
    is_below = high < cuts[0] and middle * factor < cuts[0]
    return bool(is_below or (low > cuts[-1] and middle > cuts[-1] * factor))
