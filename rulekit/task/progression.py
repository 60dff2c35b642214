"""Who is at risk in a time-to-event task, from when, and what became of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.task.flow import Flow
from rulekit.task.follow_up import event_times
from rulekit.task.outcome import CENSORED, COMPETING, EVENT, LOST, UNCLEAR, TimeToEvent
from rulekit.task.question import Question, in_years
from rulekit.task.subsets import TIME_TO_EVENT, Subset

_FEWEST_FOLLOWED = 20
_WEEK, _MOST_SHORTFALL = 7 / 365.25, 0.01
"""Follow-up reaches a time that it misses by under a week and under this share."""


def entry_visits(visits: pd.DataFrame, subset: Subset) -> pd.DataFrame:
    """Return each person's first visit with the starting status and no event before it.

    Someone with no such visit keeps their first. The result is indexed by person.
    """
    status, person = visits["cognitive_status"], visits["person"]
    had_event = status.isin(subset.events).groupby(person).cummax()
    can_enter = (status == subset.enter) & ~had_event & visits["years"].notna()
    candidates = visits[can_enter | ~can_enter.groupby(person).transform("any")]
    return candidates.drop_duplicates("person").set_index("person")


def follow(question: Question, flow: Flow) -> TimeToEvent:
    """Return the outcome of those who are at risk, and drop the others from the flow."""
    cohort = question.cohort
    if question.subset is TIME_TO_EVENT:
        people = cohort.people.loc[flow.rows.index]
        flow.drop(
            "No follow-up recorded", people[["event_years", "event_status"]].isna().any(axis=1)
        )
        people = people.loc[flow.rows.index]
        years = _reaching(cohort, question.horizon).loc[people.index]
        times = TimeToEvent(years, people["event_status"].astype(int))
    else:
        times = _from_visits(question, flow)
    if len(times.years) >= _FEWEST_FOLLOWED and question.horizon > times.years.max():
        end = np.floor(round(times.years.max() * 100, 6)) / 100
        raise NotEnoughData(
            f"The horizon of {in_years(question.horizon)} is past the end of follow-up in "
            f"{cohort.name}, which is {in_years(end)}. Use a shorter `horizon`."
        )
    return replace(times, event=question.event, competing=question.competing)


def drop_unseen(times: TimeToEvent, horizon: float, flow: Flow) -> None:
    """Leave in the flow those whose class at the horizon is known."""
    fates, when = times.fates(horizon), in_years(horizon)
    reasons = {
        LOST: f"Lost to follow-up before {when}",
        UNCLEAR: f"Progressed between visits either side of {when}",
    }
    for fate, reason in reasons.items():
        flow.drop(f"{reason} (weighted for)", fates.loc[flow.rows.index] == fate)


def table_horizon(cohort: Cohort, usual: float) -> float:
    """Return the usual horizon or, where few in a table were followed so long, a shorter one."""
    years = _reaching(cohort, usual).dropna()
    if years.empty or (years >= usual).sum() >= min(_FEWEST_FOLLOWED, len(years) / 4):
        return usual
    return 1.0 if (years >= 1).sum() >= _FEWEST_FOLLOWED else float(f"{years.median():.1g}")


def _reaching(cohort: Cohort, horizon: float) -> pd.Series:
    """Return a table's years, with follow-up that closes on day 1,095 taken to reach year 3.

    The same goes for any whole year and the horizon, where more stop just short than reach it.
    """
    years, is_censored = cohort.people["event_years"], cohort.people["event_status"] == CENSORED
    marks = np.ceil(years)
    for mark in sorted({horizon, *marks[is_censored & (marks - years < _WEEK)]}):
        is_short = (
            is_censored & (years < mark) & (mark - years < min(_WEEK, _MOST_SHORTFALL * mark))
        )
        if is_short.sum() > max((years >= mark).sum(), 1):
            years = years.mask(is_short, mark)
    return years


def _from_visits(question: Question, flow: Flow) -> TimeToEvent:
    cohort, subset = question.cohort, question.subset
    when = "at any visit before an event" if question.late_entry else "at the first visit"
    flow.drop(f"Not {subset.enter} {when}", flow.rows["cognitive_status"] != subset.enter)
    flow.drop("No dated visit", flow.rows["years"].isna())
    start = flow.rows["years"]
    if late := int((start > 0).sum()):
        flow.remark(f"Of whom {late:,} entered at a later visit, their first with {subset.enter}")

    visits = cohort.visits[["person", "years", "diagnosis", "cognitive_status"]]
    visits = visits.assign(years=visits["years"] - visits["person"].map(start))
    visits = visits[(visits["years"] >= 0) & visits["cognitive_status"].notna()]
    is_other_dementia = (visits["cognitive_status"] == "dementia") & (visits["diagnosis"] != "AD")
    cases = [
        is_other_dementia & (question.dementia == "ad"),
        visits["cognitive_status"].isin(subset.events),
    ]
    deaths = cohort.people.reindex(index=start.index, columns=["death_years"])["death_years"]
    return event_times(
        visits.assign(status=np.select(cases, [COMPETING, EVENT], CENSORED)),
        deaths - start,
        question.horizon,
        exact_onset=cohort.exact_onset,
    )
