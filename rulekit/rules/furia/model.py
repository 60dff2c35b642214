"""How fuzzy rules vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import named_frame
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Condition

_TIE_BREAK = 1e-12


@dataclass(frozen=True)
class Prefix:
    """A condition, and the certainty factor of the rule as far as this condition."""

    condition: Condition
    certainty: float


@dataclass(frozen=True, repr=False)
class FuriaModel(RuleModel):
    """Each rule votes for its label with membership times certainty, which is its term's ``then``.

    Where no rule has any membership, the best rule cut short before its first failing condition
    votes alone; if there is none, the model gives the class shares in ``intercept``. Where some
    rule votes, a rule left undecided by missing values adds its training mean. What the votes
    leave open, ``prod(1 - vote)``, is split equally, and the scores are scaled to sum to one.

    Attributes
    ----------
    steps : tuple
        Each rule's conditions in the order in which they were learned.
    """

    link: Literal["vote"]  # type: ignore[assignment]
    steps: tuple[tuple[Prefix, ...], ...] = ()

    def memberships(self, X: Any) -> NDArray[np.float64]:
        """Return (people, rules), from 0 to 1, and NaN where missing values leave it open."""
        frame = self._frame(X)
        columns = [prefix_memberships(rule.conditions, frame)[-1] for rule in self.rules]
        return np.array(columns).reshape(len(self.steps), len(frame)).T

    def votes(self, X: Any) -> NDArray[np.float64]:
        """Return (people, rules): each rule's vote for its label, stretched where none covers."""
        frame = self._frame(X)
        memberships = self.memberships(frame)
        if not self.terms:
            return memberships
        votes = np.where(
            np.isnan(memberships),
            [sum(term.undecided) for term in self.terms],
            memberships * [sum(term.then) for term in self.terms],
        )
        uncovered = ~(memberships > 0).any(axis=1)
        votes[uncovered] = self._stretched_votes(frame[uncovered])
        return votes

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return (people, classes), each row summing to one. A tie goes to the commoner class."""
        votes, shares = self.votes(X), np.array(self.intercept)
        left_open = (1 - votes).prod(axis=1, keepdims=True)
        scores = left_open / len(shares) + _TIE_BREAK * shares
        for rule, vote in zip(self.rules, votes.T, strict=True):
            scores[:, self.classes.index(rule.label)] += vote
        scores[~votes.any(axis=1)] = shares
        return scores / scores.sum(axis=1, keepdims=True)

    def _stretched_votes(self, X: pd.DataFrame) -> NDArray[np.float64]:
        votes = np.zeros((len(X), len(self.steps)))
        for place, steps in enumerate(self.steps):
            memberships = prefix_memberships([step.condition for step in steps], X)
            for kept, membership in enumerate(memberships, start=1):
                vote = steps[kept - 1].certainty * (kept + 1) / (len(steps) + 2) * membership
                votes[:, place] = np.where(membership > 0, vote, votes[:, place])
        return votes * (np.arange(len(self.steps)) == votes.argmax(axis=1)[:, None])

    def _frame(self, X: Any) -> pd.DataFrame:
        frame = named_frame(X)
        self.require(frame.columns)
        return frame


def prefix_memberships(conditions: Sequence[Condition], X: pd.DataFrame) -> NDArray[np.float64]:
    """Return (conditions, people): the product of memberships so far. Zero outweighs missing."""
    memberships = np.array([condition.membership(X) for condition in conditions])
    return np.where(np.logical_or.accumulate(memberships == 0), 0.0, memberships.cumprod(axis=0))
