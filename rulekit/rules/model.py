"""Rules joined into a prediction that can be recomputed by hand."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from rulekit._plotting import COLOURS, bars
from rulekit._text import percent, plural
from rulekit._validation import named_frame
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError
from rulekit.rules.file import file_text
from rulekit.rules.rule import Rule
from rulekit.rules.spans import Span
from rulekit.rules.wording import describe
from rulekit.task.class_order import mild_to_severe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PerClass = tuple[float, ...]
"""One number for each of the model's classes, in their order."""


@dataclass(frozen=True)
class Side:
    """The training people for whom a rule is true, or false: a head count and the class shares.

    The shares are weighted if the fit was, and None if there is nobody.
    """

    n: int
    shares: PerClass | None

    @classmethod
    def of(cls, n: float, mass: NDArray[np.float64]) -> "Side":
        return cls(int(n), tuple((mass / mass.sum()).tolist()) if mass.any() else None)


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

    @property
    def weight(self) -> float:
        """The most that the rule's truth moves any class's score."""
        return float(np.abs(np.subtract(self.then, self.otherwise)).max())


@dataclass(frozen=True, repr=False)
class RuleModel:
    """Class probabilities as ``link(intercept + one contribution from each term)``.

    Every rule learner keeps one as ``model_``, and ``load_rules`` reads one back.

    Attributes
    ----------
    link : {"softmax", "identity"}
        ``exp(score) / sum(exp(scores))``, or the scores as they are. With no terms the model
        gives the training base rate.
    positive : label or None
        In a score, the class whose risk the points raise.
    spans : tuple of Span
        The coarse range of each variable in training.

    Examples
    --------
    >>> import rulekit
    >>> X = pd.DataFrame({"memory": [0, 0, 1, 1] * 25})
    >>> model = rulekit.SirusClassifier().fit(X, ["NC", "NC", "AD", "AD"] * 25).model_
    >>> model
    sirus model of AD v NC, with 1 rule. Shares are of the training people.
     1. if memory < 1: NC 100% of 50; otherwise 0% of 50
    >>> model.predict_proba(X[:1]).round(1).tolist()
    [[0.1, 0.9]]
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

    @property
    def feature_importances_(self) -> pd.Series:
        """Each variable's share of what the rules add, summing to one.

        A rule counts for its weight times the standard deviation of its truth in training, which
        is divided equally among its variables.
        """
        importances = pd.Series(0.0, index=list(self.variables))
        for term in self.terms:
            true, false = (side.n if side else 1 for side in (term.when_true, term.when_false))
            spread = term.weight * np.sqrt(true * false) / max(true + false, 1)
            importances[list(term.rule.variables)] += spread / len(term.rule.variables)
        return importances / (importances.sum() or 1)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per rule, with its label's training share when it is true and when false.

        With three or more classes, every class's shares follow.
        """
        columns = ["rule", "label", "then", "n_then", "otherwise", "n_otherwise"]
        rows = [
            (
                str(term.rule),
                term.rule.label,
                *self.share_and_count(term.when_true, term.rule.label),
                *self.share_and_count(term.when_false, term.rule.label),
            )
            for term in self.terms
        ]
        frame = pd.DataFrame(rows, columns=columns, index=range(1, len(rows) + 1))
        for name in ("frequency", "points"):
            if any(getattr(term, name) is not None for term in self.terms):
                frame[name] = [getattr(term, name) for term in self.terms]
        for name, side in (("then", "when_true"), ("otherwise", "when_false")):
            for label in self.classes if len(self.classes) > 2 else ():
                sides = (getattr(term, side) for term in self.terms)
                frame[f"{name}_{label}"] = [self.share_and_count(x, label)[0] for x in sides]
        return frame

    def save(
        self,
        path: str | Path,
        codebook: Codebook | None = None,
        *,
        population: str = "people like those it was fitted to",
        synthetic: bool = False,
    ) -> Path:
        """Write the model as JSON, for ``load_rules`` and the command line.

        A ``codebook``, such as a task's, adds the variables' words and valid values.
        """
        ordered = mild_to_severe(self.classes) or self.classes
        classes = [str(label) for label in sorted(ordered, key=lambda x: x == self.positive)]
        text = file_text(self, codebook or {}, population, synthetic, {"classes": classes})
        path = Path(path).expanduser()
        path.write_text(text, encoding="utf-8")
        return path

    def plot(self, ax: "Axes | None" = None, codebook: Codebook | None = None) -> "Axes":
        """Draw each rule's weight in the prediction, and return the Axes."""
        labels = [f"{describe(rule, codebook)} → {rule.label}" for rule in self.rules]
        colours = [COLOURS[self.classes.index(rule.label) % len(COLOURS)] for rule in self.rules]
        scale = {"softmax": "log odds", "identity": "probability"}.get(self.link, "vote")
        weights = [term.weight for term in self.terms]
        return bars(labels, weights, f"Weight of the rule ({scale})", ax, colours=colours)

    def __repr__(self) -> str:
        heading = (
            f"{self.method} model of {' v '.join(map(str, self.classes))}, with "
            f"{plural(len(self.terms), 'rule')}. Shares are of the training people."
        )
        lines = [f"{n:2}. {self._line(term)}" for n, term in enumerate(self.terms, start=1)]
        return "\n".join([heading, *lines])

    def _line(self, term: Term) -> str:
        label, true, false = term.rule.label, term.when_true, term.when_false
        if true is None or false is None:
            return f"if {term.rule}: {label}"

        def shares(side: Side, named: bool) -> str:
            listed = self.classes if len(self.classes) > 2 else (label,)
            words = [
                f"{each if named else ''} {percent(self.share_and_count(side, each)[0])}".strip()
                for each in listed
            ]
            return f"{', '.join(words)} of {side.n:,}"

        return f"if {term.rule}: {shares(true, True)}; otherwise {shares(false, False)}"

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
