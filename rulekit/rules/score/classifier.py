"""A score card for two classes."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rulekit._threads import one_blas_thread
from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.forest.binning import fit_bins
from rulekit.rules.base import RuleClassifier, as_evidence, as_repeats
from rulekit.rules.card import ScoreCard
from rulekit.rules.links import Logistic
from rulekit.rules.score.likelihood import Binomial
from rulekit.rules.score.regression import fit_odds
from rulekit.rules.score.steps import learn_score


class RuleScoreClassifier(RuleClassifier):
    """A card to add up by hand: a few variables in round bands, whose total gives the risk.

    Each variable has at most five bands, worth 0 to 10 points. They only rise or only fall
    unless the data clearly show a U or a hump. A missing value adds the variable's mean points.
    A table in which nothing beats chance gives an empty card, and so the base rate.

    Parameters
    ----------
    n_rules : int, optional
        The most steps on the whole card. A variable with three bands has two steps.
    max_variables : int, default 8
    keep : sequence of str
        Variables that are on the card whatever they add.
    positive : label, optional
        The class whose risk the points raise. By default the last of an ordered categorical
        ``y``, else the one whose name means ill, else the last in sorted order.
    random_state, n_jobs
        Accepted as in the other rule learners. The search draws nothing and uses one thread.

    Attributes
    ----------
    model_ : ScoreCard
    rules_ : list of Rule
        The steps, each on its risky side. Those on one variable nest, and their points add up.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> age = np.arange(1000) % 40 + 55
    >>> score = rulekit.RuleScoreClassifier().fit(pd.DataFrame({"age": age}), age >= 75)
    >>> [str(rule) for rule in score.rules_]
    ['age >= 75']
    >>> score.card()["points"].tolist()
    [0, 1]
    """

    model_: ScoreCard

    def __init__(
        self,
        n_rules: int | None = None,
        *,
        max_variables: int = 8,
        keep: Sequence[str] = (),
        positive: Hashable | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_rules = n_rules
        self.max_variables = max_variables
        self.keep = keep
        self.positive = positive
        self.random_state = random_state
        self.n_jobs = n_jobs

    def card(self) -> pd.DataFrame:
        """Return the table from total ``points`` to the ``risk`` of the positive class."""
        check_is_fitted(self, "model_")
        return self.model_.card()

    @one_blas_thread()
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the card. Whole-number weights count as repeated rows; any others are relative."""
        frame, labels, given = self._training(X, y, sample_weight)
        self.positive_ = self._positive_class()
        rows, weights = as_repeats(given)
        if len(rows) > len(frame):
            frame, labels = frame.iloc[rows], labels[rows]
        self.model_ = self._learn(frame, labels, as_evidence(weights))
        self.rules_ = list(self.model_.rules)
        self.bins_ = fit_bins(frame[sorted(self.model_.variables)])
        return self

    def _learn(
        self, X: pd.DataFrame, y: NDArray[Any], weights: Floats, shares: Floats | None = None
    ) -> ScoreCard:
        classes, positive = tuple(self.classes_.tolist()), self.positive_
        likelihood = Binomial(y == positive, weights)
        controls = weights - likelihood.cases
        score = learn_score(
            X,
            likelihood,
            positive,
            [likelihood.cases if label == positive else controls for label in classes],
            max_variables=self.max_variables,
            keep=self.keep,
            n_rules=self.n_rules,
            shares=shares,
        )
        fit = fit_odds(likelihood, score.totals[:, None], score.ridge)
        # Rounded, so that the order of the rows leaves no trace.
        risk = Logistic(round(fit.intercept, 8), round(float(fit.coefficients[0]), 8))
        return ScoreCard.of(
            score.steps, risk, X, counts=score.counts, classes=classes, positive=positive
        )

    def _positive_class(self) -> Hashable:
        classes = self.classes_.tolist()
        if len(classes) > 2:
            raise InputError(
                "Only binary classification is supported. A score gives the risk of one class "
                f"against another, and here there are {len(classes)}. Choose two, or use SIRUS."
            )
        if self.positive is None:
            return self.positive_
        if self.positive not in classes:
            raise InputError(
                f"`positive` must be one of the classes {classes}, not {self.positive!r}."
            )
        return classes[classes.index(self.positive)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class ScoreByPerson(RuleScoreClassifier):
    """The same where ``X`` is indexed by person, and some have several rows.

    Rows that repeat a person's outcome are no new evidence, so all are weighed down by the
    outcome's design effect. A band needs ten people, however many rows they have.
    """

    def _learn(
        self, X: pd.DataFrame, y: NDArray[Any], weights: Floats, shares: Floats | None = None
    ) -> ScoreCard:
        if not X.index.is_unique:
            person, is_case = pd.factorize(X.index)[0], y == self.positive_
            residuals = is_case - is_case.mean()
            design_effect = (np.bincount(person, residuals) ** 2).sum() / (residuals @ residuals)
            weights = weights / max(design_effect, 1)
            # Rounded up to a binary fraction, so that sums are exact and ten people make ten.
            shares = np.ceil(2**30 / np.bincount(person))[person] / 2**30
        return super()._learn(X, y, weights, shares)
