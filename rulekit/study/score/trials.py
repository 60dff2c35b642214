"""The three places where a card is judged: its own cohort, each centre, and another cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulekit._privacy import FEWEST_PEOPLE
from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.influence import Statistic
from rulekit.evaluate.survival.censoring import Codes
from rulekit.evaluate.survival.pooling import FEWEST_CENTRES, Pooled, pool, stacked
from rulekit.study.score.assessing import CONCORDANCE, Assessor, Key
from rulekit.study.score.refitting import CARD, TITLES, ModelRisks
from rulekit.study.score.result import Assessment, BetweenCentres, Centre, Gain, ModelEvidence
from rulekit.study.score.subjects import Subjects
from rulekit.study.tables.names import model_name
from rulekit.task.censoring import Flags
from rulekit.task.outcome import EVENT

EVENTS_IN_A_CENTRE = 20
SHARE_TO_POOL = 0.9
"""Of people, in centres followed to a time. Events cut follow-up short, so the others are iller."""
_MOST_CENTRES = 50
_FITTED_AT_ONCE = ("intercept", "slope")


@dataclass(frozen=True, eq=False)
class Trial:
    """Each model's predictions for ``people``, to be measured on the rows that the card scores."""

    people: Subjects
    times: tuple[float, ...]
    scored: Flags
    predictions: Mapping[str, ModelRisks]
    centre: Codes | None = None

    def assessor(self, rows: Flags | None = None) -> Assessor:
        rows = self.scored if rows is None else rows
        card = self.predictions[CARD].take(rows)
        return Assessor(self.people.on([]).take(rows), self.times, card)

    def assess_all(self) -> dict[str, Assessment]:
        judge = self._judge(self.scored)
        return {
            name: judge.assess(None if name == CARD else predictions.take(self.scored))
            for name, predictions in self.predictions.items()
        }

    def assess_other(self, model: ModelRisks) -> Assessment | None:
        """Measure a model beside the card, on the people whom both score, if they are enough."""
        rows = self.scored & np.isfinite(model.scores[0])
        if not self.people.on([]).take(rows).has_enough:
            return None
        return self._judge(rows).assess(model.take(rows))

    def _judge(self, rows: Flags) -> "Assessor | Centres":
        assessor = self.assessor(rows)
        return assessor if self.centre is None else Centres(assessor, self.centre[rows])


def model_evidence(trials: Mapping[str, Trial]) -> tuple[ModelEvidence, ...]:
    """Measure each model in each place, which is named as a field of ``ModelEvidence``."""
    assessed: dict = {place: trial.assess_all() for place, trial in trials.items()}
    return tuple(
        ModelEvidence(
            name,
            TITLES.get(name) or model_name(name),
            **{place: models.get(name) for place, models in assessed.items()},
        )
        for name in next(iter(assessed.values()))
    )


def centre_numbers(people: Subjects, scored: Flags) -> Codes | None:
    """Number the centres by size, merging small ones. None if under three are left.

    Size is the events to expect among the ``scored``, at everyone's rate. Going by a centre's own
    events would set the lucky against the unlucky. People with no centre get -1.
    """
    if people.site is None:
        return None
    site = pd.factorize(people.site, sort=True)[0]
    is_case, known = people.status == EVENT, site >= 0
    others = ~is_case if people.years is None else np.ones(len(site), dtype=bool)
    counts = np.array(
        [np.bincount(site[known], (kind & scored)[known]) for kind in (True, is_case, others)]
    ).T
    everyone, *kinds = counts.sum(axis=0)
    share = max(EVENTS_IN_A_CENTRE / max(min(kinds), 1), 1 / (2 * _MOST_CENTRES))
    needed = round(everyone * share), FEWEST_PEOPLE, FEWEST_PEOPLE

    numbers, number, held = np.empty(len(counts), dtype=np.intp), 0, np.zeros(3)
    for each in np.argsort(-counts[:, 0], kind="stable"):
        numbers[each], held = number, held + counts[each]
        if (held >= needed).all():
            number, held = number + 1, np.zeros(3)
    if number < FEWEST_CENTRES:
        return None
    return np.where(known, np.minimum(numbers, number - 1)[site], -1)


class Centres:
    """Each centre, with the predictions of the card that was fitted without it."""

    def __init__(self, whole: Assessor, numbers: Codes) -> None:
        self.whole, self.numbers = whole, numbers
        self.members = [numbers == number for number in np.unique(numbers)]
        self.assessors = [whole.take(rows) for rows in self.members]

    def assess(self, model: ModelRisks | None = None) -> BetweenCentres:
        """Pool the measures of another model or, by default, of the card."""
        each = [
            assessor.statistics(model and model.take(rows))
            for assessor, rows in zip(self.assessors, self.members, strict=True)
        ]
        whole = self.whole.statistics(model)
        pooled = {key: self._pooled(key, whole[key], [c.get(key) for c in each]) for key in whole}
        summary = self.whole.assessment({key: pooled[key].mean for key in whole})
        gain = None
        if model is not None:
            overall, gains = self.whole.gains(whole), [*map(Assessor.gains, self.assessors, each)]
            gain = Gain(*(self._pooled(k, overall[k], [c[k] for c in gains]).mean for k in overall))
        horizon = self.whole.people.horizon
        main = [CONCORDANCE, ("observed_expected", horizon)]
        return BetweenCentres(
            *(summary.n, summary.events, summary.concordance, summary.by_time, gain),
            each=tuple(map(_centre, self.assessors)) if model is None else (),
            spread={key[0]: pooled[key] for key in main if key in pooled},
        )

    def _pooled(self, key: Key, whole: Statistic, statistics: Sequence[Statistic | None]) -> Pooled:
        """Pool the centres' own figures, or else measure the ``whole`` of them at once."""
        name, time = key
        followed = sum(len(each.people) for each in self.assessors if time in {None, *each.fates})
        if name in _FITTED_AT_ONCE or followed < SHARE_TO_POOL * len(self.numbers):
            return Pooled(stacked(whole, self.numbers))
        measured = [
            (statistic, assessor.people)
            for statistic, assessor in zip(statistics, self.assessors, strict=True)
            if statistic is not None and np.isfinite(statistic.value)
        ]
        if not measured:
            return Pooled()
        rows = [(each.value, each.variance(who.person), len(who)) for each, who in measured]
        values, variances, sizes = np.transpose(rows)
        return pool(values, variances, sizes, measured[0][0].scale)


def _centre(assessor: Assessor) -> Centre:
    people, measured = assessor.people, assessor.assess(curves=False)
    at_horizon = measured.at(people.horizon)
    ratio = at_horizon.observed_expected if at_horizon else Estimate()
    merged = 1 if people.site is None else people.site.nunique()
    return Centre(merged, measured.n, measured.events, measured.concordance, ratio)
