"""From scheduled visits to a time and a status for each person at risk."""

import numpy as np
import pandas as pd

from rulekit.task.outcome import CENSORED, COMPETING, TimeToEvent
from rulekit.task.splitting import random_draws

GRACE_YEARS = 0.25
"""The visit nearest a whole year, or the horizon, stands for it if it is this close."""
DEATH_WINDOW_YEARS = 1.5
"""A death later than this after the last visit is a loss: an onset could have gone unseen."""
_ONSET_SEED = -1  # no split's seed, so that the two draws are independent


def event_times(
    visits: pd.DataFrame, death_years: pd.Series, horizon: float, *, exact_onset: bool
) -> TimeToEvent:
    """Return each person's first event, competing event or loss.

    ``visits`` are sorted, and hold ``person``, ``years`` since time zero and the ``status`` found:
    CENSORED while the person is still at risk.

    A diagnosis made at a visit began at some time since the one before. Dating it at the visit
    would understate the risk between rounds of visits, and the midpoint makes a step of it, so the
    onset is drawn evenly from that interval, by the person's identifier alone.
    """
    person = visits["person"]
    years = visits["years"] if exact_onset else _snapped(visits, horizon)
    is_ill = visits["status"] != CENSORED
    last_well = years.where(~is_ill.groupby(person).cummax()).groupby(person).max()
    first_ill = years.where(is_ill).groupby(person).first()
    diagnosis = visits["status"].where(is_ill).groupby(person).first()

    onset = first_ill
    if not exact_onset:
        draws = random_draws(onset.index, _ONSET_SEED) / 2.0**64
        onset = first_ill - draws * (first_ill - last_well)
    death = death_years.reindex(onset.index)
    died = onset.isna() & (death <= last_well + DEATH_WINDOW_YEARS)
    return TimeToEvent(
        onset.fillna(last_well).mask(died, np.maximum(death, last_well)).rename("years"),
        diagnosis.mask(died, COMPETING).fillna(CENSORED).astype(int).rename("status"),
        last_well=last_well,
        first_ill=None if exact_onset else first_ill,
    )


def _snapped(visits: pd.DataFrame, horizon: float) -> pd.Series:
    """Move visits that drifted back to the year for which they were planned."""
    years = visits["years"]
    planned = years.round().mask((years - horizon).abs() <= GRACE_YEARS, horizon)
    distance = (years - planned).abs()
    nearest = distance == distance.groupby([visits["person"], planned]).transform("min")
    snapped = years.mask(nearest & (distance <= GRACE_YEARS) & (years > 0), planned)
    return snapped.groupby(visits["person"]).cummax()
