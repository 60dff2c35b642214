"""The three places where a card is judged: its own cohort, each centre, and another cohort."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulekit.evaluate.survival.censoring import Codes, Flags
from rulekit.study.score.assessing import Assessor
from rulekit.study.score.centres import Centres, centre_numbers
from rulekit.study.score.refitting import (
    CARD,
    REGRESSION,
    REGRESSION_ALL,
    Modeller,
    Predictions,
    left_out_in_turn,
)
from rulekit.study.score.result import Assessment
from rulekit.study.score.subjects import Subjects
from rulekit.study.tables.names import model_name

_TITLES = {
    CARD: "Score card",
    REGRESSION: "Regression, same variables",
    REGRESSION_ALL: "Regression, all variables",
}


def title_of(model: str) -> str:
    return _TITLES.get(model) or model_name(model)


@dataclass(frozen=True, eq=False)
class Trial:
    """Each model's predictions for ``people``, to be measured on the rows that the card scores."""

    people: Subjects
    times: tuple[float, ...]
    scored: Flags
    predictions: Mapping[str, Predictions]
    centre: Codes | None = None

    @classmethod
    def between_centres(cls, modeller: Modeller, scored: Flags, n_jobs: int) -> "Trial | None":
        people = modeller.people
        if (centre := centre_numbers(people, scored)) is None:
            return None
        predictions, _ = left_out_in_turn(
            modeller.without, centre[None], n_jobs, "Leaving out each centre"
        )
        return cls(people, modeller.times, scored & (centre >= 0), predictions, centre)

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

    def assess_other(self, model: Predictions) -> Assessment | None:
        """Measure a model beside the card, on the people whom both score, if they are enough."""
        rows = self.scored & np.isfinite(model.scores[0])
        if not self.people.on([]).take(rows).has_enough:
            return None
        return self._judge(rows).assess(model.take(rows))

    def _judge(self, rows: Flags) -> Assessor | Centres:
        assessor = self.assessor(rows)
        return assessor if self.centre is None else Centres(assessor, self.centre[rows])
