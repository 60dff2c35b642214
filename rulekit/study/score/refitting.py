"""Fit the card and its comparators, and fit them again without each fold or centre."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed

from rulekit._caching import cached_property
from rulekit._progress import track
from rulekit._validation import Floats
from rulekit.evaluate.survival.censoring import Codes
from rulekit.rules.card import ScoreCard
from rulekit.rules.links import Incidence
from rulekit.rules.score.classifier import ScoreByPerson
from rulekit.rules.score.survival import RuleScoreSurvival
from rulekit.study.score.regression import (
    Regressor,
    columns_of,
    encoded,
    regression_risks,
    slope_on,
)
from rulekit.study.score.subjects import Subjects
from rulekit.study.settings import Settings
from rulekit.task.censoring import Flags
from rulekit.task.outcome import CENSORED, COMPETING, EVENT

CARD, REGRESSION, REGRESSION_ALL = "card", "regression", "regression_all"
TITLES = {
    CARD: "Score card",
    REGRESSION: "Regression, same variables",
    REGRESSION_ALL: "Regression, all variables",
}


@dataclass(frozen=True, eq=False)
class ModelRisks:
    """One model's predictions, once for each repeat of a cross-validation.

    Attributes:
        scores: (repeats, rows). Higher means more at risk. NaN for a row that it does not cover.
        risks: (repeats, rows, times). NaN where it gives none.
        folds: (repeats, rows), if the rows were predicted by different fits.
    """

    scores: Floats
    risks: Floats
    folds: Codes | None = None

    @classmethod
    def once(cls, scores: Floats, risks: Floats) -> "ModelRisks":
        return cls(scores[None], risks[None])

    def take(self, rows: Flags) -> "ModelRisks":
        folds = None if self.folds is None else self.folds[:, rows]
        return ModelRisks(self.scores[:, rows], self.risks[:, rows], folds)


Fitted = tuple[ScoreCard | None, dict[str, tuple[Floats, Floats]]]
"""A card, and each model's scores and risks for the rows that were left out."""


@dataclass(frozen=True, eq=False)
class Modeller:
    """Every step from ``people`` to models. It is the whole of what a fold repeats.

    Attributes:
        items: The most variables on the card. With 0 there is no card.
        comparators: REGRESSION, REGRESSION_ALL, and columns of ``people.known``.
    """

    people: Subjects
    times: tuple[float, ...]
    items: int
    keep: tuple[str, ...] = ()
    comparators: tuple[str, ...] = ()

    def card(self, people: Subjects) -> ScoreCard:
        """Choose the variables, bands and points, and fit the risks."""
        if people.years is None:
            y = pd.Categorical.from_codes(people.status, pd.Index(people.classes), ordered=True)
            classifier = ScoreByPerson(max_variables=self.items, keep=self.keep)
            return classifier.fit(people.X, pd.Series(y, people.X.index)).model_
        status = pd.Categorical(people.status, [CENSORED, EVENT, COMPETING])  # none may be censored
        times = pd.DataFrame({"time": people.years, "event": status}, people.X.index)
        learner = RuleScoreSurvival(self.items, keep=self.keep, horizon=people.last_time)
        return replace(learner.fit(people.X, times).model_, horizon=people.horizon)

    def without(self, left_out: Flags) -> Fitted:
        """Fit on the other rows, and predict these."""
        train, test = self.people.take(~left_out), self.people.take(left_out)
        card = self.card(train) if self.items else None
        designs = self._design[~left_out], self._design[left_out]
        return card, self._predict(card, train, test, *designs)

    def applied(self, card: ScoreCard, others: Subjects) -> dict[str, ModelRisks]:
        """Return the predictions for another cohort of the final card, and of its comparators."""
        new = encoded(others.X, self._columns)
        each = self._predict(card, self.people, others, self._design, new)
        return {name: ModelRisks.once(*pair) for name, pair in each.items()}

    def _predict(
        self, card: ScoreCard | None, train: Subjects, test: Subjects, design: Floats, new: Floats
    ) -> dict[str, tuple[Floats, Floats]]:
        predicted = {} if card is None else {CARD: refit_risks(card, test.X, self.times)}
        for name in self.comparators:
            if name in test.known:
                predicted[name] = self._from_one_value(name, train, test)
            elif name == REGRESSION_ALL:
                predicted[name] = regression_risks(design, train, new, self.times)
            elif name == REGRESSION and card is not None:
                used = [column.variable in card.variables for column in self._columns]
                columns = design.compress(used, axis=1), new.compress(used, axis=1)
                predicted[name] = regression_risks(columns[0], train, columns[1], self.times)
        return predicted

    def _from_one_value(self, name: str, train: Subjects, test: Subjects) -> tuple[Floats, Floats]:
        """Rank by the value itself.

        A fold's own sign for a weak predictor tends to be wrong for the fold, and so would make
        the card's gain look larger.
        """
        values, new = (people.known[[name]].to_numpy(float) for people in (train, test))
        scores = np.nan_to_num(new[:, 0], nan=np.nanmean(values)) * self._directions[name]
        return scores, regression_risks(values, train, new, self.times)[1]

    @cached_property
    def _directions(self) -> dict[str, float]:
        """Whether each known value raises the risk, +1, or lowers it, -1."""
        return {
            str(name): -1.0 if slope_on(values, self.people) < 0 else 1.0
            for name, values in self.people.known.items()
        }

    @cached_property
    def _columns(self) -> list[Regressor]:
        return columns_of(self.people.X) if REGRESSION in self.comparators else []

    @cached_property
    def _design(self) -> Floats:
        return encoded(self.people.X, self._columns)


def card_risks(card: ScoreCard, X: pd.DataFrame, times: Sequence[float]) -> tuple[Floats, Floats]:
    totals = card.points(X).round(9)  # so that equal totals tie, however they were summed
    return totals, risks_of(card, totals, times)


def refit_risks(card: ScoreCard, X: pd.DataFrame, times: Sequence[float]) -> tuple[Floats, Floats]:
    """As ``card_risks``, for a card of one fold, whose follow-up may end a little sooner."""
    until = card.risk.until if isinstance(card.risk, Incidence) else np.inf
    return card_risks(card, X, [min(time, until) for time in times])


def risks_of(card: ScoreCard, totals: Floats, times: Sequence[float]) -> Floats:
    """Return (totals, times), with NaN at a time for which the card gives no risk."""
    risks, asked = np.full((len(totals), len(times)), np.nan), np.array(times)
    if isinstance(card.risk, Incidence):
        given = (asked > 0) & (asked <= card.risk.until)  # time 0 stands for a diagnosis
    else:
        given = np.isin(asked, card.times or card.horizon or 0)
    if card.risk is not None and given.any():
        risks[:, given] = card.risk_of(totals, asked[given])
    return risks


def left_out_in_turn(
    without: Callable[[Flags], Fitted], folds: Codes, n_jobs: int, description: str
) -> tuple[dict[str, ModelRisks], list[ScoreCard]]:
    """Return each model's predictions for rows that it never saw, and the cards that were fitted.

    ``folds`` is (repeats, rows).
    """
    parts = [(repeat, row == fold) for repeat, row in enumerate(folds) for fold in np.unique(row)]
    parallel = Parallel(n_jobs, require="sharedmem", return_as="generator")
    fits = track(parallel(delayed(without)(rows) for _, rows in parts), description, len(parts))
    predictions: dict[str, ModelRisks] = {}
    cards = []
    for (card, predicted), (repeat, rows) in zip(fits, parts, strict=True):
        if card is not None:
            cards.append(card)
        for name, (scores, risks) in predicted.items():
            if name not in predictions:
                blank = np.empty(folds.shape), np.empty((*folds.shape, risks.shape[1]))
                predictions[name] = ModelRisks(*blank, folds)
            predictions[name].scores[repeat, rows] = scores
            predictions[name].risks[repeat, rows] = risks
    return predictions, cards


@dataclass(frozen=True)
class Resampling:
    """How to cross-validate. Unless ``repeats`` is given, a smaller cohort gets more."""

    n_folds: int
    repeats: int | None
    seed: int
    n_jobs: int

    @classmethod
    def of(cls, settings: Settings) -> "Resampling":
        return cls(settings.cv or 5, settings.repeats, settings.seed, settings.jobs or cpu_count())

    def n_repeats(self, people: Subjects) -> int:
        return self.repeats or int(np.clip(10_000 // len(people), 2, 10))

    def cross_validate(
        self, without: Callable[[Flags], Fitted], people: Subjects, description: str
    ) -> tuple[dict[str, ModelRisks], list[ScoreCard]]:
        seeds = (self.seed + (repeat << 32) for repeat in range(self.n_repeats(people)))
        folds = np.array([people.folds(self.n_folds, seed) for seed in seeds])
        return left_out_in_turn(without, folds, self.n_jobs, description)
