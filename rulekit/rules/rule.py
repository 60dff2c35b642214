"""A rule as a frozen value, and the one place where it meets data."""

import operator
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rulekit._validation import as_numbers, is_nominal, named_frame, sorted_levels
from rulekit.errors import InputError

Op = Literal["<", "<=", ">", ">=", "in"]
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Condition:
    """``variable op value``. For ``in``, the value is a tuple of levels; otherwise a number.

    A fuzzy bound fades from full membership at ``value`` to none at ``edge``. Truth stays crisp.

    Examples
    --------
    >>> Condition("age", ">=", 80).truth(pd.DataFrame({"age": [79, 80, None]})).tolist()
    [0.0, 1.0, nan]
    """

    variable: str
    op: Op
    value: Any
    edge: float | None = None

    def __post_init__(self) -> None:
        if self.op == "in":
            levels = {_plain(level) for level in self.value}
            value: Any = tuple(sorted_levels(levels))
        else:
            value = float(self.value)
        object.__setattr__(self, "value", value)

    def __str__(self) -> str:
        if self.op == "in":
            return f"{self.variable} in {{{', '.join(map(exact_text, self.value))}}}"
        return f"{self.variable} {self.op} {exact_text(self.value)}"

    def truth(self, X: pd.DataFrame) -> NDArray[np.float64]:
        """Return 1 where it holds, 0 where it does not, and NaN where the value is missing."""
        if self.variable not in X.columns:
            raise InputError(f"A rule needs {self.variable!r}, which these data do not hold.")
        values = X[self.variable]
        if self.op == "in":
            return np.where(values.isna(), np.nan, self._among_levels(values))
        if is_nominal(values):
            raise InputError(
                f"A rule compares {self.variable!r} with a number, but here it holds categories. "
                "Recode the column, or list the levels with 'in'."
            )
        numbers = as_numbers(values)
        return np.where(np.isnan(numbers), np.nan, _COMPARE[self.op](numbers, self.value))

    def _among_levels(self, values: pd.Series) -> pd.Series:
        """Refuse text where the levels are numbers, or the reverse: nobody would ever match."""
        matches = values.isin(self.value)
        if not matches.any():
            held = {isinstance(level, str) for level in values.dropna().unique()}
            listed = {isinstance(level, str) for level in self.value}
            if held and listed and held.isdisjoint(listed):
                kind = "text" if True in held else "numbers"
                raise InputError(
                    f"A rule asks for {self}, but here {self.variable!r} holds {kind}. "
                    "Recode the column to the rule's levels."
                )
        return matches

    def membership(self, X: pd.DataFrame) -> NDArray[np.float64]:
        """Return ``truth``, but falling in a straight line between the value and a fuzzy edge."""
        truth = self.truth(X)
        if self.edge is None:
            return truth
        return np.clip((self.edge - as_numbers(X[self.variable])) / (self.edge - self.value), 0, 1)


@dataclass(frozen=True)
class Counts:
    """A rule in one group of people. A rate that is undefined is None.

    ``support`` is hits / n, ``confidence`` hits / covered, and ``lift`` confidence over the
    label's share. Under censoring weights the rates are weighted and the counts stay head counts.
    """

    n: int
    covered: int
    hits: int
    undecided: int
    support: float | None
    confidence: float | None
    lift: float | None


@dataclass(frozen=True)
class Rule:
    """Conditions joined by "and", and the class that they enrich most.

    Examples
    --------
    >>> rule = Rule((Condition("age", ">=", 80), Condition("sex", "in", ["F"])), "AD")
    >>> print(rule)
    age >= 80 and sex in {F}
    >>> rule.covers(pd.DataFrame({"age": [85, 85], "sex": ["F", None]})).tolist()
    [True, False]
    """

    conditions: tuple[Condition, ...]
    label: Hashable

    def __post_init__(self) -> None:
        object.__setattr__(self, "conditions", tightest(self.conditions))
        object.__setattr__(self, "label", _plain(self.label))

    def __str__(self) -> str:
        """Return the conditions alone, under the variables' own names."""
        return " and ".join(map(str, self.conditions))

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition.variable for condition in self.conditions))

    def truth(self, X: pd.DataFrame) -> NDArray[np.float64]:
        """Return 1 where all conditions hold, 0 where any fails, and NaN (undecided) otherwise."""
        frame = named_frame(X)
        truths = np.array([condition.truth(frame) for condition in self.conditions])
        return np.where((truths == 0).any(axis=0), 0.0, truths.min(axis=0))

    def covers(self, X: pd.DataFrame) -> NDArray[np.bool_]:
        """Return where the rule is true. An undecided row is not covered."""
        return self.truth(X) == 1

    def count(self, X: pd.DataFrame, y: ArrayLike, weights: ArrayLike | None = None) -> Counts:
        """Return whom the rule covers in ``X``, and how many of them have its label in ``y``."""
        truth = self.truth(X)
        covered, has_label = truth == 1, np.asarray(y) == self.label
        weight = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)
        total, hit_weight = weight.sum(), weight[covered & has_label].sum()
        covered_weight = weight[covered].sum()
        return Counts(
            n=len(X),
            covered=int(covered.sum()),
            hits=int((covered & has_label).sum()),
            undecided=int(np.isnan(truth).sum()),
            support=_ratio(hit_weight, total),
            confidence=_ratio(hit_weight, covered_weight),
            lift=_ratio(hit_weight * total, covered_weight * weight[has_label].sum()),
        )


def tightest(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """Keep per variable the tightest lower bound, set of levels and upper bound, in that order."""
    kept: dict[tuple[str, int], Condition] = {}
    for condition in conditions:
        key = (condition.variable, ">i<".index(condition.op[0]))
        kept[key] = _tighter(kept.get(key, condition), condition)
    return tuple(kept[key] for key in sorted(kept))


def _tighter(first: Condition, second: Condition) -> Condition:
    if first.op == "in":
        return Condition(first.variable, "in", set(first.value) & set(second.value))
    first_admits_second = _COMPARE[first.op](second.value, first.value)
    return second if first_admits_second else first


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def exact_text(value: Any) -> str:
    """Return the shortest text that reads back as exactly this number. Text stays as it is."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _ratio(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator else None
