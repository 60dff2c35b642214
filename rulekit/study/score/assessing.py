"""Measure any model's predictions in one group of people: a card, a regression or a typed score."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulekit._caching import cached_property
from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.evaluate.calibration import (
    RiskBin,
    RiskScale,
    calibration_intercept,
    calibration_slope,
    risk_bins,
)
from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.incidence import cumulative_incidence
from rulekit.evaluate.influence import Statistic
from rulekit.evaluate.subgroups import SMALLEST_GROUP, levels
from rulekit.evaluate.survival import risks
from rulekit.evaluate.survival.censoring import Codes, Fates, dropout_strata
from rulekit.evaluate.survival.discrimination import auc, concordance
from rulekit.study.score.refitting import ModelRisks
from rulekit.study.score.result import MEASURES, Assessment, AtTime, Benefit, CardSubgroup, Gain
from rulekit.study.score.subjects import Subjects
from rulekit.task.censoring import Flags

Key = tuple[str, float | None]
"""A measure's name, and its time."""

CONCORDANCE: Key = ("concordance", None)
THRESHOLDS = (0.01, 0.02, 0.03, 0.05, 0.075, *(percent / 100 for percent in range(10, 95, 5)))


class Assessor:
    """Some people, and the ``card`` that other models are set against in them.

    Predictions have a risk for each of ``times``, and are measured at those of them that the
    people were followed to. Dropout is allowed to depend on the card's risk.
    """

    def __init__(self, people: Subjects, times: tuple[float, ...], card: ModelRisks) -> None:
        self.people, self.times, self.card = people, times, card
        self.fates = {t: people.fates(t, self._strata(t)) for t in times if people.reaches(t)}

    def take(self, rows: Flags) -> "Assessor":
        return Assessor(self.people.take(rows), self.times, self.card.take(rows))

    def assess(self, model: ModelRisks | None = None, *, curves: bool = True) -> Assessment:
        """Return the measures of the card, or those of another ``model`` with the card's gain.

        Another model's ``curves`` are drawn at the horizon only.
        """
        person, statistics = self.people.person, self.statistics(model)
        estimates = {key: statistic.estimate(person) for key, statistic in statistics.items()}
        assessment = self.assessment(estimates)
        if curves:
            times = self.times if model is None else (self.people.horizon,)
            by_time = (
                self._with_curves(each, model or self.card) if each.years in times else each
                for each in assessment.by_time
            )
            assessment = replace(assessment, by_time=tuple(by_time))
        if model is None:
            return assessment
        gains = (each.estimate(person) for each in self.gains(statistics).values())
        return replace(assessment, card_gain=Gain(*gains))

    def assessment(self, estimates: dict[Key, Estimate]) -> Assessment:
        by_time = tuple(
            AtTime(time, int(fates.cases.sum()), *(estimates[name, time] for name in MEASURES))  # type: ignore[arg-type]
            for time, fates in self.fates.items()
        )
        return Assessment(len(self.people), self.people.events, estimates[CONCORDANCE], by_time)

    def statistics(self, model: ModelRisks | None) -> dict[Key, Statistic]:
        """Return each measure, averaged over the repeats."""
        return self._of_card if model is None else self._averaged(model)

    def gains(self, other: dict[Key, Statistic]) -> dict[Key, Statistic]:
        """Return the fields of a ``Gain`` of the card over another model."""
        horizon, undefined = self.people.horizon, Statistic.undefined(len(self.people))
        keys = CONCORDANCE, ("auc", horizon), ("brier", horizon)
        return {key: self._of_card[key] - other[key] if key in other else undefined for key in keys}

    def subgroups(self) -> tuple[CardSubgroup, ...]:
        """Measure the card at the horizon in each subgroup that has enough people and events."""
        horizon, subgroups = self.people.horizon, []
        place = [self.times.index(horizon)]
        card = replace(self.card, risks=self.card.risks[:, :, place])
        for grouping, values in self.people.groups.items():
            for level, rows in levels(values):
                members, assessment = self.people.take(rows), None
                if len(members) >= SMALLEST_GROUP and members.has_enough:
                    assessor = Assessor(members, (horizon,), card.take(rows))
                    assessment = assessor.assess(curves=False)
                subgroups.append(CardSubgroup(str(grouping), level, len(members), assessment))
        return tuple(subgroups)

    @cached_property
    def _of_card(self) -> dict[Key, Statistic]:
        return self._averaged(self.card)

    def _strata(self, time: float) -> Codes | None:
        if self.people.years is None:
            return None
        risk = self.card.risks[0, :, -1]
        score = self.card.scores[0] if np.isnan(risk).any() else risk
        return dropout_strata(score, time, self.people.years, self.people.status)

    def _averaged(self, model: ModelRisks) -> dict[Key, Statistic]:
        folds = [None] * len(model.scores) if model.folds is None else model.folds
        each = [
            self._once(*repeat) for repeat in zip(model.scores, model.risks, folds, strict=True)
        ]
        return {key: Statistic.mean([repeat[key] for repeat in each]) for key in each[0]}

    def _once(self, score: Floats, by_time: Floats, folds: Codes | None) -> dict[Key, Statistic]:
        people, statistics = self.people, dict[Key, Statistic]()
        link: RiskScale = "logit" if people.years is None else "cloglog"
        for time, fates in self.fates.items():
            risk = by_time[:, self.times.index(time)]
            statistics |= {(name, time): Statistic.undefined(len(score)) for name in MEASURES}
            statistics["auc", time] = auc(fates, score, folds)
            if np.isnan(risk).any():
                continue
            statistics["brier", time] = risks.brier(fates, risk)
            statistics["observed_expected", time] = risks.observed_expected(fates, risk)
            statistics["intercept", time] = calibration_intercept(fates.pseudo_values, risk, link)
            if np.ptp(score):  # or else the risks differ only by their folds
                statistics["slope", time] = calibration_slope(fates.pseudo_values, risk, link)
        statistics[CONCORDANCE] = (
            statistics["auc", people.horizon]
            if people.years is None
            else concordance(people.years, people.status, score, folds)
        )
        return statistics

    def _with_curves(self, measured: AtTime, model: ModelRisks) -> AtTime:
        """Add the curves of the first repeat: averaged risks would be those of a better model."""
        time, people = measured.years, self.people
        risk, fates = model.risks[0, :, self.times.index(time)], self.fates[time]
        if np.isnan(risk).any():
            return measured
        bins = tuple(
            RiskBin(int(rows.sum()), float(risk[rows].mean()), observed_risk(people, rows, time))
            for rows in risk_bins(risk, people.person)
        )
        return replace(measured, calibration=bins, net_benefit=tuple(self._benefits(fates, risk)))

    def _benefits(self, fates: Fates, risk: Floats) -> Iterator[Benefit]:
        for threshold in THRESHOLDS:
            sides = (self.people.count(side) for side in (risk >= threshold, risk < threshold))
            if not any(0 < people < FEWEST_PEOPLE for people in sides):
                benefit = risks.net_benefit(fates, risk, threshold).estimate(self.people.person)
                everyone = (fates.risk.value - threshold) / (1 - threshold)
                yield Benefit(threshold, benefit, everyone)
            if threshold > risk.max():
                return


def observed_risk(people: Subjects, rows: Flags, time: float) -> Estimate:
    """Return a group's own cumulative incidence or, for two classes, its share of cases."""
    if people.years is None:
        fates = people.fates(time)
        return fates.mean(fates.cases, among=rows).estimate(people.person)
    return cumulative_incidence(people.years[rows], people.status[rows], grid=[time]).at(time)
