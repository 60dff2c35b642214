"""What became of people after their first visit, and the weights that allow for the lost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulekit.task.splitting import draw_lots

CENSORED, EVENT, DIED = 0, 1, 2

GRACE_YEARS = 0.25
"""The visit nearest the horizon stands for the horizon if it is this close."""
_DEATH_WINDOW_YEARS = 1.5  # a later death follows a missed visit, when dementia could go unseen
_SMALLEST_STRATUM = 30
_ONSET_SEED = -1  # no split's seed, so that the two lots are independent


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Everyone at risk in a progression task, the lost and the dead included.

    ``outcome`` is the `event_times` of the task's own event and ``dementia`` those of dementia.
    ``risk_factors`` are what dropout is allowed to depend on.
    """

    X: pd.DataFrame
    outcome: pd.DataFrame
    dementia: pd.DataFrame
    risk_factors: pd.DataFrame

    def take(self, people: pd.Index) -> "FollowUp":
        rows = self.X.index.isin(people)
        return FollowUp(
            self.X[rows], self.outcome[rows], self.dementia[rows], self.risk_factors[rows]
        )


def event_times(
    visits: pd.DataFrame,
    events: Sequence[str],
    horizon: float,
    death_years: pd.Series,
    *,
    exact_onset: bool = False,
) -> pd.DataFrame:
    """Return a row per person, from visits that all have a cognitive status.

    Columns: ``fate`` by the horizon (progressed, stable, unclear, died or lost); ``watched``, the
    years for which an event would have been recorded; ``years`` and ``status`` (CENSORED, EVENT
    or DIED) for cumulative incidence.

    A fate is unclear if the event came between visits on either side of the horizon. So that
    rates are unbiased, such an event is dated at the horizon with the chance that it came by then.
    """
    years = visits["years"] if exact_onset else _snap_to_horizon(visits, horizon)
    last_seen = years.groupby(visits["person"]).max()
    onset = years.where(visits["cognitive_status"].isin(events)).groupby(visits["person"]).min()
    death = death_years.reindex(last_seen.index)

    last_well = years.where(years < visits["person"].map(onset)).groupby(visits["person"]).max()
    unclear = (last_well < horizon) & (onset > horizon) & (not exact_onset)
    lot = draw_lots(onset.index, _ONSET_SEED) / 2.0**64
    onset = onset.mask(unclear & (last_well + lot * (onset - last_well) <= horizon), horizon)

    # Events are only seen at visits, so a person leaves the risk set between two of them.
    # Censoring at the last visit itself would thin the very round of visits that they attended.
    gaps = visits["years"].groupby(visits["person"]).diff()
    unseen = last_seen + (0 if exact_onset else gaps.groupby(visits["person"]).min().fillna(0) / 2)
    unseen = unseen.where(last_seen >= horizon, unseen.clip(upper=np.nextafter(horizon, 0)))

    watched = onset.fillna(unseen)
    died = onset.isna() & (death <= last_seen + _DEATH_WINDOW_YEARS)
    fate = np.select(
        [unclear, onset <= horizon, last_seen >= horizon, death < horizon],
        ["unclear", "progressed", "stable", "died"],
        "lost",
    )
    return pd.DataFrame(
        {
            "fate": fate,
            "watched": watched,
            "years": watched.mask(died, np.maximum(death, last_seen)),
            "status": np.select([onset.notna(), died], [EVENT, DIED], CENSORED),
        }
    )


def censoring_weights(follow_up: FollowUp, horizon: float) -> pd.Series:
    """Return inverse-probability weights, with mean 1, for people whose outcome is known.

    Death is treated like loss, so a weighted rate is the risk had everyone lived to the horizon.
    """
    outcome, strata = follow_up.outcome, _strata(follow_up)
    followed = ~outcome["fate"].isin(["died", "lost"])
    weights = pd.Series(0.0, index=outcome.index)
    for _, times in outcome["watched"].clip(upper=horizon).groupby(strata):
        weights[times.index] = followed[times.index] / _chance_of_staying(
            times, followed[times.index]
        )

    # The weight of the unclear passes to those like them whose outcome is known.
    known = followed & (outcome["fate"] != "unclear")
    progressed = (outcome["status"] == EVENT) & (outcome["watched"] <= horizon)
    for alike in ([strata, progressed], [progressed]):  # the second, if a stratum has nobody known
        held = weights.where(known, 0).groupby(alike).transform("sum")
        passed_on = weights.where(known, 0) * weights.groupby(alike).transform("sum") / held
        weights = passed_on.where(held > 0, weights)
    return weights[known] / weights[known].mean()


def _snap_to_horizon(visits: pd.DataFrame, horizon: float) -> pd.Series:
    distance = (visits["years"] - horizon).abs()
    nearest = distance == distance.groupby(visits["person"]).transform("min")
    close = nearest & (distance <= GRACE_YEARS) & (visits["years"] > 0)
    return visits["years"].mask(close, horizon)


def _strata(follow_up: FollowUp) -> pd.Series:
    """Halve people at each risk factor's median, while every stratum keeps enough stable ones."""
    stable = follow_up.outcome["fate"] == "stable"
    strata = pd.Series(0, index=stable.index)
    for _, values in follow_up.risk_factors.items():
        finer = 2 * strata + (values > values.median())
        if stable.groupby(finer).sum().min() >= _SMALLEST_STRATUM:
            strata = finer
    return strata


def _chance_of_staying(times: pd.Series, known: pd.Series) -> np.ndarray:
    """Return the Kaplan-Meier chance of being followed until each time. Events precede losses."""
    distinct, place = np.unique(times, return_inverse=True)
    ending = np.bincount(place)
    lost = np.bincount(place, weights=~known.to_numpy(), minlength=len(distinct))
    could_be_lost = len(times) - ending.cumsum() + lost
    staying = np.cumprod(1 - lost / np.maximum(could_be_lost, 1))
    return np.concatenate([[1.0], staying[:-1]])[place]
