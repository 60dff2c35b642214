"""Whether a column's values are on the scale that a model was fitted to."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rulekit._validation import Floats, is_nominal
from rulekit.cohort.codebook import Level, Variable
from rulekit.rules.rule import exact_text
from rulekit.rules.spans import Span
from rulekit.rules.wording import has_words

_FEWEST, _MANY = 10, 30
_MOST_LISTED = 12
_MOST_POINTS = 30
_MOST_OF_A_FEW = 0.75
# The further the median has moved, the fewer values need lie outside the training range.
# The least factor lets pounds be told from kilograms, but not a younger cohort from an older.
_FACTORS_AND_SHARES = ((1.8, 0.5), (2.5, 0.25), (30.0, 0.0))
_SUSPECT_FACTOR = 1.4
_FENCE_WIDTHS, _FENCE_FACTOR, _CUT_FENCE_FACTOR = 3, 20, 200
_FIRST_MISSING_CODE = 8


def other_scale(values: pd.Series, before: Variable, span: Span, cuts: Sequence[float]) -> str:
    """Say why a column's known values must be in other units or codes, or return ""."""
    if values.empty or is_nominal(values) or before.kind == "nominal":
        return ""
    numbers, stray = values.to_numpy(dtype=float), stray_values(values, before, span, cuts).mean()
    if _is_recoded(numbers, before, span, stray):
        here = listed(np.unique(numbers).tolist())
        return f"holds {here}, but held {listed(before.levels)} in training"
    is_astray = len(numbers) >= _FEWEST and stray > 0.5
    if is_astray and (known := expected(before)):
        return f"is mostly outside what the model saw ({known}), so it may be in other units"
    if not _has_units(before):
        return ""
    if span.low is None:
        has_moved, known = _misses_cuts(numbers, cuts), f"the rules cut it at {listed(cuts)}"
    else:
        has_moved = _has_moved(numbers, span)
        known = f"it ran from about {span.low:g} to {span.high:g} in training"
    return f"seems to be in other units, since {known}" if has_moved or is_astray else ""


def suspect_scale(values: pd.Series, before: Variable, span: Span, cuts: Sequence[float]) -> str:
    """Describe a shift that other patients and other units would explain alike, or return ""."""
    if len(values) < _FEWEST or is_nominal(values) or not _has_units(before):
        return ""
    if span.low is None and before.high is not None:  # a published cut may be meant to be rare
        return ""
    if span.low is None:
        is_beyond = cuts and max((values < cuts[0]).mean(), (values > cuts[-1]).mean()) > 0.95
        return "nearly all lie to one side of every cut" if is_beyond else ""
    if span.low <= 0 or not span.middle:
        return ""
    ratio = values.median() / span.middle
    is_near = 1 / _SUSPECT_FACTOR < ratio < _SUSPECT_FACTOR
    return "" if is_near else f"their median is {ratio:.2g} times that in training"


def stray_values(
    values: pd.Series, before: Variable, span: Span, cuts: Sequence[float]
) -> pd.Series:
    """Return where a value is no level of the variable, or lies outside its ``valid_range``."""
    if is_nominal(values) or before.kind in ("nominal", "binary"):
        is_known = values.isin(list(before.levels)) if before.levels else True
        return values.notna() & ~pd.Series(is_known, index=values.index)
    low, high = valid_range(before, span)
    if span.low is None and high == np.inf and cuts and cuts[0] > _MOST_POINTS:
        is_tiny = (values > 0) & (values < cuts[0] / _CUT_FENCE_FACTOR)
        return is_tiny | (values < low) | (values > cuts[-1] * _CUT_FENCE_FACTOR)
    return (values < low) | (values > high)


def valid_range(variable: Variable, span: Span | None) -> tuple[float, float]:
    """Return the closed range of numbers that a model accepts.

    It is the documented range, or a scale's first and last code, or else fences far outside the
    training range.
    """
    if variable.low is not None or variable.high is not None:
        low, high = variable.low, variable.high
        return -np.inf if low is None else low, np.inf if high is None else high
    if codes := _codes(variable):
        low, high = codes[0], codes[-1]
        if is_count(variable, span):  # after a short run, 8 and 9 are codes for "unknown"
            high = min(2 * high, _FIRST_MISSING_CODE - 1) if high <= 5 else 2 * high
        return low, high
    if span is None or span.low is None or span.high is None or span.low == span.high:
        return -np.inf, np.inf
    middle, reach = span.middle or 0, _FENCE_WIDTHS * (span.high - span.low)
    low, high = span.low - reach, span.high + reach
    if span.low >= 0 and span.high > 2 * middle:  # a long upper tail
        high = max(high, span.high * _FENCE_FACTOR / 2)
    if span.low >= 0:  # a score can fall to zero, but a large measurement cannot
        low = max(low, span.low / _FENCE_FACTOR if span.low > _MOST_POINTS else 0)
    return float(f"{low:.12g}"), float(f"{high:.12g}")


def is_count(variable: Variable, span: Span | None) -> bool:
    """Tell whole numbers from zero that thinned out in training, and so may run higher."""
    if span is None or span.high is None or span.step != 1 or variable.kind != "ordinal":
        return False
    codes = _codes(variable)
    is_bare = variable.high is None and not has_words(variable)
    return is_bare and codes[:1] == [0] and span.high < codes[-1]


def expected(variable: Variable) -> str:
    """Return a variable's levels or documented range in words, or ""."""
    if variable.levels:
        return listed(variable.levels)
    has_range = variable.low is not None and variable.high is not None
    return f"{variable.low:g} to {variable.high:g}" if has_range else ""


def listed(levels: Iterable[Level]) -> str:
    texts = list(dict.fromkeys(map(exact_text, levels)))
    return ", ".join(texts[:_MOST_LISTED]) + (", ..." if len(texts) > _MOST_LISTED else "")


def _codes(variable: Variable) -> list[float]:
    return sorted(code for code in variable.levels if not isinstance(code, str))


def _has_units(variable: Variable) -> bool:
    is_bounded_score = variable.is_score and variable.high is not None
    return variable.kind != "nominal" and not variable.levels and not is_bounded_score


def _is_recoded(numbers: Floats, before: Variable, span: Span, stray: float) -> bool:
    """Tell a scale counted from another start or in other steps: 1 to 4, or 0, 2, 4, 6."""
    codes, here, is_many = _codes(before), set(numbers), len(numbers) >= _MANY
    if not codes or (is_count(before, span) and not is_many):
        return False
    low, high = codes[0], codes[-1]
    may_lack_zero = is_count(before, span) and span.low != low  # it was rare in training too
    is_higher = high + 1 in here and low not in here and not may_lack_zero
    is_shifted = is_higher or (low - 1 in here and high not in here)
    return is_shifted or (is_many and stray > 0.25 and 2 * len(here & set(codes)) <= len(codes))


def _has_moved(numbers: Floats, span: Span) -> bool:
    if span.low is None or span.middle is None or span.high is None:
        return False
    is_few = len(numbers) < _FEWEST
    if span.low >= 0 and span.middle > 0:
        ratio = np.median(numbers) / span.middle
        if is_few:  # only a tiny value can be told, and a huge one is a stray
            return bool(ratio > 0 and np.median(numbers) < span.low / _FENCE_FACTOR)
    elif is_few or span.high == span.low or len(np.unique(numbers)) < _FEWEST:
        return False
    elif span.low == 0:  # mostly zero, so the spread differs widely between kinds of patient
        return bool(0 < numbers.max() < span.high / _FENCE_FACTOR**2)
    else:  # values around zero have a spread, but no size
        ratio = np.ptp(np.quantile(numbers, [0.02, 0.98])) / (span.high - span.low)
    factor = max(abs(ratio), 1 / abs(ratio)) if ratio else 1.0
    outside = float(np.mean((numbers < span.low) | (numbers > span.high)))
    if len(numbers) < _MANY and outside < _MOST_OF_A_FEW:
        outside = 0.0  # a dozen very ill patients can lie as far out
    return any(factor >= least and outside >= share for least, share in _FACTORS_AND_SHARES)


def _misses_cuts(numbers: Floats, cuts: Sequence[float]) -> bool:
    """Judge by the rules' cuts alone, which is all that an early file says of a number."""
    if not cuts or cuts[0] <= 0 or not (middle := np.median(numbers)):
        return False
    # A count or a score may lie far from every cut in one kind of patient. A measurement may not.
    is_measured = np.mean(numbers % 0.5 > 0) > 0.5 or middle > _MOST_POINTS
    factor = 2 if is_measured and len(np.unique(numbers)) >= _FEWEST else 100
    low, high = np.quantile(numbers, [0.05, 0.95])
    is_below = high < cuts[0] and middle * factor < cuts[0]
    return bool(is_below or (low > cuts[-1] and middle > cuts[-1] * factor))
