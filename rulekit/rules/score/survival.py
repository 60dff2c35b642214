"""A score card for the time to an event, which another may forestall."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import _check_sample_weight, check_consistent_length, check_is_fitted

from rulekit._threads import one_blas_thread
from rulekit._validation import Floats, checked_frame
from rulekit.errors import InputError, NotEnoughData
from rulekit.rules.base import RuleEstimator, as_evidence, as_repeats
from rulekit.rules.card import ScoreCard
from rulekit.rules.links import Incidence
from rulekit.rules.score.grid import fewest_people
from rulekit.rules.score.likelihood import hazard_likelihood
from rulekit.rules.score.regression import fit_hazards
from rulekit.rules.score.steps import LearnedPoints, learn_score
from rulekit.task.outcome import CENSORED, COMPETING, EVENT, PROGRESSED

_FEWEST_EVENTS, _EVENTS_FOR_A_SLOPE = 10, 50
_MOST_GROUPS, _PEOPLE_IN_A_GROUP = 5, 200


class RuleScoreSurvival(RuleEstimator):
    """A card whose total gives the absolute risk of an event by any time.

    The risk is the cumulative incidence, from Fine and Gray's model, which is Cox's where nothing
    competes. Bands, points and missing values are as in ``RuleScoreClassifier``.

    Parameters
    ----------
    max_variables : int, default 8
    keep : sequence of str
        Variables that are on the card whatever they add.
    horizon : float, optional
        The last time whose risk matters. The slope is fitted on follow-up until then, or until
        the fiftieth event if that is later, so that effects which wane do not flatten it.

    Attributes
    ----------
    model_ : ScoreCard
    rules_ : list of Rule
        The steps, each on its risky side. Those on one variable nest, and their points add up.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"carrier": rng.integers(2, size=4000), "noise": rng.random(4000)})
    >>> onset = rng.exponential(np.where(X["carrier"], 5, 15))
    >>> y = pd.DataFrame({"time": onset.clip(max=6), "event": onset < 6})
    >>> card = rulekit.RuleScoreSurvival().fit(X, y)
    >>> card.card(times=[5]).round(1)
       points  years  risk
    0       0    5.0   0.3
    1       1    5.0   0.6
    """

    model_: ScoreCard

    def __init__(
        self, max_variables: int = 8, *, keep: Sequence[str] = (), horizon: float | None = None
    ) -> None:
        self.max_variables = max_variables
        self.keep = keep
        self.horizon = horizon

    @one_blas_thread()
    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the card.

        Parameters
        ----------
        X : DataFrame or array
            It may hold missing values and categories.
        y : DataFrame, structured array or array of two columns
            ``time`` and ``event``: 0 for censored, 1 for the event, 2 for a competing one.
            scikit-survival's array, with its yes-or-no field first, may use any names. Only 1s and
            2s are refused, as R reads them as censored and event. If nobody is censored, give
            ``event`` as ``pd.Categorical(event, [0, 1, 2])``.
        sample_weight : array, optional
            Whole numbers count as repeated rows. Any others are relative.
        """
        frame = checked_frame(self, X, reset=True)
        time, status = _checked_outcome(y)
        check_consistent_length(frame, time)
        given = _check_sample_weight(
            sample_weight, time, dtype=np.float64, ensure_non_negative=True
        )
        present = np.flatnonzero(given)
        rows, weights = as_repeats(given[present])
        rows, weights = present[rows], as_evidence(weights)
        frame, time, status = frame.iloc[rows][sorted(frame.columns)], time[rows], status[rows]
        if (n_events := np.count_nonzero(status == EVENT)) < _FEWEST_EVENTS:
            raise NotEnoughData(
                f"There are too few events for a card: {n_events}, and it needs {_FEWEST_EVENTS}."
            )
        score = learn_score(
            frame,
            hazard_likelihood(time, status, weights),
            PROGRESSED,
            [weights],
            max_variables=self.max_variables,
            keep=self.keep,
        )
        risk = _incidence(score, time, status, weights, self.horizon)
        self.model_ = ScoreCard.of(score.steps, risk, frame, counts=score.counts)
        self.rules_ = list(self.model_.rules)
        return self

    def predict(self, X: Any) -> Floats:
        """Return each person's total points. A missing value adds its variable's mean."""
        frame = self._checked(X)
        return self.model_.points(frame)

    def predict_risk(self, X: Any, times: ArrayLike | None = None) -> Floats:
        """Return (people, times): the chance of the event by each time.

        Times are in ``y``'s unit, which must be years if the card is saved for ``predict``. They
        reach as far as ten people were followed, and by default are 1, 3 and 5 within that.
        """
        frame = self._checked(X)
        return self.model_.predict_risk(frame, times)

    def card(self, times: ArrayLike | None = None) -> pd.DataFrame:
        """Return the ``risk`` of each total of ``points`` by each of the ``years``."""
        check_is_fitted(self, "model_")
        return self.model_.card(times)

    def _checked(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        # The card finds its own columns by name, and needs no others.
        if not (isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")):
            X = checked_frame(self, X, reset=False)
        for span in self.model_.spans:
            if span.levels and span.low is None and not span.is_complete and span.variable in X:
                values = X[span.variable].dropna()
                if n_unknown := np.count_nonzero(~values.isin(span.levels)):
                    warnings.warn(
                        f"In {n_unknown} rows, {span.variable!r} has a level that under ten people "
                        "held in training, or none. Unless the card names it, it earns no points. "
                        "Check its spelling, or make it missing.",
                        stacklevel=3,
                    )
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _incidence(
    score: LearnedPoints,
    time: Floats,
    status: NDArray[np.int64],
    weights: Floats,
    horizon: float | None,
) -> Incidence:
    """Fit the slope and baseline. Dropout is modelled by risk group, as the ill often leave."""
    n_groups = np.clip(len(time) // _PEOPLE_IN_A_GROUP, 1, _MOST_GROUPS)
    totals = score.totals.round(9)
    groups = np.searchsorted(np.quantile(totals, np.arange(1, n_groups) / n_groups), totals)
    likelihood = hazard_likelihood(time, status, weights, groups)
    onsets = np.sort(time[status == EVENT])
    end = np.inf if horizon is None else max(horizon, onsets[:_EVENTS_FOR_A_SLOPE][-1])
    early = hazard_likelihood(time, np.where(time > end, CENSORED, status), weights, groups)
    ridge = score.ridge * early.events.sum() / likelihood.events.sum()
    slope = fit_hazards(early, totals[:, None], ridge).coefficients[0]
    baseline = -np.expm1(-likelihood.hazards(slope * totals).cumsum())
    until = np.sort(time)[-fewest_people(len(time))]
    if until == 0:
        raise NotEnoughData(
            "Almost nobody is followed past time zero, so there is no risk to give."
        )
    # Rounded, so that the order of the rows leaves no trace.
    baseline, slope = baseline.round(12), slope.round(8)
    return Incidence.of(likelihood.times, baseline, slope, until, likelihood.events)


def _checked_outcome(y: Any) -> tuple[Floats, NDArray[np.int64]]:
    table = pd.DataFrame(y)
    if {"time", "event"} <= set(table.columns):
        table = table[["time", "event"]]
    elif table.shape[1] != 2:
        raise InputError("y needs two columns, `time` and `event`.")
    elif pd.api.types.is_bool_dtype(table.iloc[:, 0]):
        table = table.iloc[:, ::-1]
    time, status = (
        pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
        for _, values in table.items()
    )
    if unusable := np.count_nonzero(~np.isfinite(time)):
        raise InputError(f"The time is missing or not a number in {unusable} rows. Leave them out.")
    if negative := np.count_nonzero(time < 0):
        raise InputError(f"The time is negative in {negative} rows. Count it from time zero.")
    if (is_unknown := ~np.isin(status, [CENSORED, EVENT, COMPETING])).any():
        raise InputError(
            f"The event code {table.iloc[is_unknown.argmax(), 1]} is unknown. "
            "Use 0 for censored, 1 for the event and 2 for a competing event."
        )
    declared = getattr(table.dtypes.iloc[1], "categories", ())
    if set(np.unique(status)) == {EVENT, COMPETING} and CENSORED not in declared:
        raise InputError(
            "y has only the event codes 1 and 2, which R reads as censored and event. Use 0 for "
            "censored or, if nobody is, give the codes as pd.Categorical(event, [0, 1, 2])."
        )
    return time, status.astype(np.int64)
