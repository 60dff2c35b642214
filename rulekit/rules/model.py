"""Rules joined into a prediction that can be recomputed by hand."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from rulekit._validation import named_frame
from rulekit.errors import InputError
from rulekit.rules.rule import Rule
from rulekit.rules.spans import Span

PerClass = tuple[float, ...]
"""One number for each of the model's classes, in their order."""


@dataclass(frozen=True)
class Side:
    """The training people for whom a rule is true, or false: a head count and the class shares.

    The shares are weighted if the fit was, and None if there is nobody.
    """

    n: int
    shares: PerClass | None


@dataclass(frozen=True)
class Term:
    """What a rule adds to each class's score when it is true, false or undecided.

    The other fields are for the reader and play no part in ``predict_proba``. ``frequency`` is
    the share of SIRUS's trees that hold the rule, and ``points`` its worth on a score card.
    """

    rule: Rule
    then: PerClass
    otherwise: PerClass
    undecided: PerClass
    when_true: Side | None = None
    when_false: Side | None = None
    frequency: float | None = None
    points: int | None = None


@dataclass(frozen=True)
class RuleModel:
    """Class probabilities as ``link(intercept + one contribution from each term)``.

    The link ``softmax`` is ``exp(score) / sum(exp(scores))``, and ``identity`` leaves the scores
    as they are. With no terms the model gives the training base rate. In a score, ``positive``
    is the class whose risk the points raise.
    """

    method: str
    classes: tuple[Hashable, ...]
    terms: tuple[Term, ...]
    intercept: PerClass
    link: Literal["softmax", "identity"]
    positive: Hashable | None = None
    spans: tuple[Span, ...] = field(default=(), kw_only=True)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(term.rule for term in self.terms)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for rule in self.rules for name in rule.variables))

    def require(self, columns: Collection[str]) -> None:
        """Refuse columns that lack a variable, naming it and the rules affected."""
        if absent := [name for name in self.variables if name not in columns]:
            affected = "; ".join(
                f"rule {number} ({rule})"
                for number, rule in enumerate(self.rules, start=1)
                if set(rule.variables) & set(absent)
            )
            raise InputError(
                f"These data do not hold {', '.join(map(repr, absent))}, needed by {affected}. "
                "Add what is absent, or learn the rules again without it."
            )

    def truths(self, X: Any) -> NDArray[np.float64]:
        """Return (people, rules): 1 where a rule is true, 0 where false, NaN where undecided.

        Columns are found by name. One that is absent is an error, never read as false.
        """
        frame = named_frame(X)
        self.require(frame.columns)
        return truth_table(self.rules, frame)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return (people, classes), each row summing to one. See also ``withheld``."""
        truths = self.truths(X)
        scores = np.tile(np.array(self.intercept, dtype=float), (len(truths), 1))
        for term, truth in zip(self.terms, truths.T, strict=True):
            choices = np.array([term.otherwise, term.then, term.undecided])
            scores += choices[np.nan_to_num(truth, nan=2).astype(int)]
        return softmax(scores, axis=1) if self.link == "softmax" else scores

    def withheld(self, X: Any) -> NDArray[np.bool_]:
        """Return who has more than half of the rules undecided, and so should be given no risk."""
        return np.isnan(self.truths(X)).sum(axis=1) > len(self.terms) / 2

    def card(self) -> pd.DataFrame:
        """Return a score's table from each attainable total of ``points`` to its ``risk``."""
        points = self._points()
        totals = {0}
        for worth in points:
            totals |= {total + worth for total in totals}
        per_point = np.divide(self.terms[0].then, points[0]) if points else 0.0
        scores = np.add(self.intercept, np.array(sorted(totals))[:, None] * per_point)
        risks = softmax(scores, axis=1)[:, self.classes.index(self.positive)]
        return pd.DataFrame({"points": sorted(totals), "risk": risks})

    def point_range(self, X: Any) -> NDArray[np.int64]:
        """Return (people, 2): a score's total if no undecided rule holds, and if all of them do."""
        truths, points = self.truths(X), np.array(self._points(), dtype=np.int64)
        return np.column_stack([(truths == 1) @ points, (truths != 0) @ points])

    def to_frame(self) -> pd.DataFrame:
        """Return a row per rule, with its label's training share when it is true and when false."""
        columns = ["rule", "label", "then", "n_then", "otherwise", "n_otherwise"]
        extras = [
            name
            for name in ("frequency", "points")
            if any(getattr(term, name) is not None for term in self.terms)
        ]
        rows = [
            (
                str(term.rule),
                term.rule.label,
                *self.share_and_count(term.when_true, term.rule.label),
                *self.share_and_count(term.when_false, term.rule.label),
                *(getattr(term, name) for name in extras),
            )
            for term in self.terms
        ]
        return pd.DataFrame(rows, columns=columns + extras, index=range(1, len(rows) + 1))

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return self.to_frame().to_html(float_format="{:.3f}".format)

    def _points(self) -> list[int]:
        points = [term.points for term in self.terms if term.points is not None]
        if self.positive is None or len(points) < len(self.terms):
            raise InputError(f"A {self.method!r} model has no points. Use the 'score' method.")
        return points

    def share_and_count(
        self, side: Side | None, label: Hashable
    ) -> tuple[float | None, int | None]:
        if side is None:
            return None, None
        return side.shares[self.classes.index(label)] if side.shares else None, side.n


def truth_table(rules: Sequence[Rule], X: pd.DataFrame) -> NDArray[np.float64]:
    """Return ``Rule.truth`` for each rule, with shape (people, rules)."""
    return np.array([rule.truth(X) for rule in rules]).reshape(len(rules), len(X)).T
