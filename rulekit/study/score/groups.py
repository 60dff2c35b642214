"""The card as it is printed, and what became of the people in each band of its totals."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.cohort.codebook import Codebook
from rulekit.evaluate.incidence import cumulative_incidence
from rulekit.evaluate.survival.censoring import dropout_strata
from rulekit.evaluate.survival.unseen import risk_with_iller_dropouts, risk_with_onsets_before_death
from rulekit.rules.card import ScoreCard
from rulekit.rules.wording import band_text
from rulekit.study.score.assessing import observed_risk
from rulekit.study.score.refitting import card_risks, risks_of
from rulekit.study.score.result import (
    CohortEvidence,
    PrintedBand,
    PrintedCard,
    PrintedItem,
    RiskGroup,
    TotalRisk,
)
from rulekit.study.score.subjects import Subjects
from rulekit.study.score.trials import Trial
from rulekit.task.censoring import Flags, dropout
from rulekit.task.outcome import CENSORED, COMPETING, EVENT, TimeToEvent
from rulekit.task.subsets import SUBSETS
from rulekit.task.task import Task

_NAMES = {
    1: ("everyone",),
    2: ("lower", "higher"),
    3: ("lowest", "middle", "highest"),
    4: ("lowest", "lower middle", "upper middle", "highest"),
}
_SMALLEST_GROUP = 25
_CURVE_STEPS = 20


def printed(
    card: ScoreCard, codebook: Codebook, times: tuple[float, ...], refits: Sequence[ScoreCard] = ()
) -> PrintedCard:
    items = []
    for item in card.items:
        variable = codebook[item.variable]
        bands = tuple(
            PrintedBand(band_text(band, variable, item), band.points, band.conditions)
            for band in item.bands
        )
        chosen = [item.variable in refit.variables for refit in refits]
        share = sum(chosen) / len(chosen) if chosen else None
        items.append(PrintedItem(item.variable, variable.label, bands, share))
    totals = card.totals
    table = risks_of(card, np.array(totals, dtype=float), times)
    risks = tuple(
        TotalRisk(totals[row], times[column], float(risk))
        for (row, column), risk in np.ndenumerate(table)
        if np.isfinite(risk)
    )
    return PrintedCard(tuple(items), times, risks)


def cohort_evidence(
    name: str, task: Task, card: ScoreCard, trial: Trial, starts: Sequence[int]
) -> CohortEvidence:
    """Describe the people of ``task`` whom the card scores."""
    people = trial.people.on(list(card.variables)).take(trial.scored)
    is_in_time = True if people.years is None else people.years <= people.horizon
    is_ill = (people.status == EVENT) & is_in_time
    highest = pd.Series(card.points(people.X), people.X.index).groupby(level=0).max()
    return CohortEvidence(
        name=name,
        unit="people" if people.person is None else "rows",
        n=len(people),
        events=people.events,
        events_by_horizon=int(is_ill.sum()),
        competing=int((people.status == COMPETING).sum()),
        records_death=_records_death(task),
        withheld=len(trial.people) - len(people),
        median_follow_up=_median_follow_up(people),
        longest_follow_up=None if people.years is None else _roughly(people.years.max()),
        highest_total=round(highest.nlargest(FEWEST_PEOPLE).min()),
        risk_groups=tuple(_risk_groups(card, people, starts)),
        subgroups=trial.assessor().subgroups() if card.items else (),
        has_enough=people.has_enough,
        people_ill_by_horizon=people.count(is_ill),
    )


def _median_follow_up(people: Subjects) -> float | None:
    """Return the reverse Kaplan-Meier median, which an early event does not shorten."""
    if people.years is None:
        return None
    times, place = np.unique(people.years, return_inverse=True)
    (hazards,), (staying,) = dropout(place, people.status == CENSORED)
    past_half = times[staying * (1 - hazards) <= 0.5 + 1e-12]
    return _roughly(past_half[0]) if len(past_half) else None


def _roughly(years: float) -> float:
    """Keep two figures: enough to show a wrong unit, and not to give anyone's own time."""
    return float(f"{years:.2g}")


def _records_death(task: Task) -> bool | None:
    if task.subset not in SUBSETS or not isinstance(task.outcome, TimeToEvent):
        return None
    return "death" in (task.outcome.competing or "")


def boundaries(card: ScoreCard, people: Subjects) -> list[int]:
    """Return the lowest total of each risk group: near the quartiles, and blind to the outcome."""
    totals = card.points(people.X).round()
    n_groups = int(np.clip(len(totals) // (2 * _SMALLEST_GROUP), 2, max(_NAMES)))
    distinct, counts = np.unique(totals, return_counts=True)
    below = (counts.cumsum() - counts) / len(totals)
    starts = [card.totals[0]]
    for share in np.arange(1, n_groups) / n_groups:
        cut = int(distinct[np.abs(below - share).argmin()])
        sides = (totals >= starts[-1]) & (totals < cut), totals >= cut
        if min(map(people.count, sides)) >= FEWEST_PEOPLE:
            starts.append(cut)
    return starts


def _risk_groups(card: ScoreCard, people: Subjects, starts: Sequence[int]) -> Iterator[RiskGroup]:
    """Yield each group. A total that holds the mean of a blank item is rounded to place it."""
    horizon = people.horizon
    totals, risks = card_risks(card, people.X, [horizon])
    group = np.searchsorted(starts, totals.round(), side="right") - 1
    years, status = people.years, people.status
    fates = people.fates(
        horizon, None if years is None else dropout_strata(totals, horizon, years, status)
    )
    ends = [*(start - 1 for start in starts[1:]), card.totals[-1]]
    for place, limits in enumerate(zip(_NAMES[len(starts)], starts, ends, strict=True)):
        rows, figures = group == place, {}
        if people.count(rows) >= FEWEST_PEOPLE:
            figures = _figures(people, rows, risks[rows, 0])
            figures["events"] = int(fates.cases[rows].sum())
        if figures and place and people.reaches(horizon):
            above, person = group >= place, people.person
            figures["sensitivity"] = fates.mean(above, among=fates.cases).estimate(person)
            figures["specificity"] = fates.mean(~above, among=~fates.cases).estimate(person)
        yield RiskGroup(*limits, int(rows.sum()), **figures)


def _figures(people: Subjects, rows: Flags, risks: Floats) -> dict:
    horizon = people.horizon
    observed = observed_risk(people, rows, horizon)
    predicted = None if np.isnan(risks).any() else float(risks.mean())
    figures: dict = {"predicted": predicted, "observed": observed}
    if people.years is None:
        return figures
    years, status = people.years[rows], people.status[rows]
    last = max(people.times)
    grid = sorted({*np.linspace(0, last, _CURVE_STEPS + 1).round(6).tolist(), *people.times})
    figures["incidence"] = cumulative_incidence(years, status, grid=grid)
    if observed.value is not None:
        figures["with_onsets_before_death"] = risk_with_onsets_before_death(horizon, years, status)
        figures["with_iller_dropouts"] = risk_with_iller_dropouts(horizon, years, status)
    return figures
