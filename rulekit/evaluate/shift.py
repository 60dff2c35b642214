"""How two cohorts differ on each variable, and which differences look like mapping errors.

A different mix of diagnoses moves a variable overall but not within a class, so the flags rest on
comparisons within classes.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import as_numbers, is_nominal
from rulekit.cohort.codebook import Codebook, Variable
from rulekit.evaluate.describe import Summary, counted, has_small_class, shown_levels, summarise
from rulekit.evaluate.estimate import Z_95, defined
from rulekit.evaluate.sample import class_codes

LARGE_DIFFERENCE = 0.5  # standard deviations
CLEAR_TREND = 0.1  # standard deviations between the mildest class and the most severe
UNIT_FACTOR = 1.8  # under the 2.2 pounds to a kilogram and 2.54 centimetres to an inch
STRAY_SHARE = 0.02

Flag = Literal["absent", "out of range", "reversed", "units", "shifted"]
ADVICE: dict[Flag, str] = {
    "absent": "The external cohort has no values.",
    "out of range": "External values lie outside the variable's range. Check for missing codes.",
    "reversed": "It runs the other way in the external cohort. Check which code means what.",
    "units": "Its size and spread differ by a large factor in every class. Check the units.",
    "shifted": "It differs widely in every class. Check the coding and the entry criteria.",
}

Pair = tuple[pd.Series, pd.Series]


@dataclass(frozen=True)
class VariableShift:
    """One variable in both cohorts.

    Attributes:
        difference: External less development, in pooled standard deviations. For a nominal
            variable it is the largest over its levels, without sign. None with under ten values
            on a side, or if each cohort is constant at a different value.
        difference_by_class: The same within each class, in the order of ``classes``.
        flags: Signs of a mapping error. ``ADVICE`` has a sentence for each.
    """

    variable: str
    label: str
    development: Summary
    external: Summary
    difference: float | None
    difference_by_class: tuple[float | None, ...]
    flags: tuple[Flag, ...]


def cohort_shift(
    X: pd.DataFrame,
    y: ArrayLike,
    external_X: pd.DataFrame,
    external_y: ArrayLike,
    classes: Sequence[Hashable],
    codebook: Codebook,
) -> tuple[VariableShift, ...]:
    """Compare each column of ``X`` with the external cohort's, which need not have them all.

    An external summary is withheld wherever that of a class is, since the other classes' are
    shown beside it.
    """
    codes, external_codes = class_codes(y, classes), class_codes(external_y, classes)
    external_X = external_X.reindex(columns=X.columns)
    shifts = []
    for name in X.columns:
        variable, ours, theirs = codebook[name], X[name], external_X[name]
        levels = shown_levels(variable, ours, theirs)
        overall = ours.dropna(), theirs.dropna()
        by_class = [
            (ours[codes == k].dropna(), theirs[external_codes == k].dropna())
            for k in range(len(classes))
        ]
        withheld = has_small_class(theirs, external_codes)
        shifts.append(
            VariableShift(
                variable=name,
                label=variable.label,
                development=summarise(ours, levels),
                external=counted(theirs) if withheld else summarise(theirs, levels),
                difference=None if withheld else defined(_difference(*overall)),
                difference_by_class=tuple(defined(_difference(*pair)) for pair in by_class),
                flags=_flags(variable, overall, [pair for pair in by_class if _is_enough(*pair)]),
            )
        )
    return tuple(shifts)


def _is_enough(first: pd.Series, second: pd.Series) -> bool:
    return min(first.index.nunique(), second.index.nunique()) >= FEWEST_PEOPLE


def _difference(first: pd.Series, second: pd.Series) -> float:
    """Return the standardised difference, second less first; NaN with too few values."""
    if not _is_enough(first, second):
        return math.nan
    if is_nominal(first) or is_nominal(second):
        levels = {*first.unique(), *second.unique()}
        return max(abs(_gap(first.isin([level]), second.isin([level]))) for level in levels)
    return _gap(first, second)


def _gap(first: pd.Series, second: pd.Series) -> float:
    before, after = as_numbers(first), as_numbers(second)
    if not (np.ptp(before) or np.ptp(after)):
        return math.copysign(math.inf, after[0] - before[0]) if after[0] != before[0] else 0.0
    spread = math.sqrt((before.var(ddof=1) + after.var(ddof=1)) / 2)
    return float((after.mean() - before.mean()) / spread)


def _direction(first: pd.Series, second: pd.Series, least: float) -> int:
    """Return the sign of a difference whose 95% interval lies wholly beyond ``least``, else 0."""
    difference = _difference(first, second)
    margin = Z_95 * math.sqrt(1 / len(first) + 1 / len(second))
    return int(np.sign(difference)) if abs(difference) > least + margin else 0


def _flags(variable: Variable, overall: Pair, by_class: list[Pair]) -> tuple[Flag, ...]:
    ours, theirs = overall
    if theirs.empty:
        return ("absent",)
    if ours.empty:
        return ()
    numeric = not (is_nominal(ours) or is_nominal(theirs))
    if numeric and variable.kind == "continuous" and _has_other_units(by_class):
        return ("units",)
    flags: list[Flag] = ["out of range"] if _strays(variable, ours, theirs, numeric) else []
    if numeric and (_trend_is_reversed(by_class) or _is_mirrored(variable, ours, by_class)):
        flags.append("reversed")
    elif {_direction(*pair, LARGE_DIFFERENCE) for pair in by_class} in ({1}, {-1}):
        flags.append("shifted")
    return tuple(flags)


def _strays(variable: Variable, ours: pd.Series, theirs: pd.Series, numeric: bool) -> bool:
    """Tell whether a value is not a level or, with no levels, many are far outside our range."""
    if variable.levels:
        return not theirs.isin([*variable.levels, *ours.unique()]).all()
    if not numeric:
        return bool((~theirs.isin(ours.unique())).mean() > STRAY_SHARE)
    slack = (ours.max() - ours.min()) / 2
    return bool((~theirs.between(ours.min() - slack, ours.max() + slack)).mean() > STRAY_SHARE)


def _has_other_units(by_class: list[Pair]) -> bool:
    """Tell whether typical size and spread both grow, or both shrink, in every class."""
    directions = set()
    for ours, theirs in by_class:
        for before, after in zip(_scale(ours), _scale(theirs), strict=True):
            directions.add(int(after > before * UNIT_FACTOR) - int(before > after * UNIT_FACTOR))
    return directions in ({1}, {-1})


def _scale(values: pd.Series) -> tuple[float, float]:
    lower, upper = np.quantile(values, [0.1, 0.9])
    return float(values.abs().median()), float(upper - lower)


def _trend_is_reversed(by_class: list[Pair]) -> bool:
    """Tell whether it clearly rises with severity in one cohort and falls in the other."""
    if len(by_class) < 2:
        return False
    mild, severe = by_class[0], by_class[-1]
    ours, theirs = (_direction(*pair, CLEAR_TREND) for pair in zip(mild, severe, strict=True))
    return ours * theirs < 0


def _is_mirrored(variable: Variable, ours: pd.Series, by_class: list[Pair]) -> bool:
    """Tell whether a scale differs widely in every class, and would not if turned end for end."""
    if variable.kind == "continuous" or not by_class:
        return False
    ends = ours.min() + ours.max()
    return all(
        _direction(first, second, LARGE_DIFFERENCE)
        and not _direction(first, ends - second, LARGE_DIFFERENCE)
        for first, second in by_class
    )
