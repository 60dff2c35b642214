"""Published and typed-in scores, measured as the card is and on the same people."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError
from rulekit.rules.card import ScoreCard
from rulekit.rules.saved import SavedRules
from rulekit.study.applying import as_learned, require_variables, with_substitutes
from rulekit.study.score.question import name_of
from rulekit.study.score.refitting import Predictions, card_risks
from rulekit.study.score.result import ModelEvidence
from rulekit.study.score.subjects import Subjects
from rulekit.study.score.validating import Trial
from rulekit.study.settings import Settings
from rulekit.study.steps.validation import task_on
from rulekit.task.subsets import SUBSETS
from rulekit.task.task import Task


@dataclass(frozen=True, eq=False)
class Published:
    """A frozen score, and the cohorts in which the card is studied."""

    name: str
    saved: SavedRules
    home: Cohort
    external: Cohort | None
    settings: Settings

    def evidence(self, trials: Mapping[str, Trial]) -> ModelEvidence:
        """Measure it in each place where it can be, and say why not in the others."""
        about, notes = self.saved.about, []
        places: dict[str, Any] = {}
        for cohort, names in ((self.home, ("internal", "centres")), (self.external, ("external",))):
            if cohort is None:
                continue
            try:
                predictions = self._predictions(cohort, trials[names[0]])
            except InputError as reason:
                notes.append(f"Not measured in {name_of(cohort)}. {reason}")
                continue
            places |= {n: trials[n].assess_other(predictions) for n in names if n in trials}
            if places[names[0]] is None:
                notes.append(
                    f"Too few people in {name_of(cohort)} are in its population, with all items."
                )
        if about.get("digest") == self.home.digest:
            notes.append("It was fitted on these very people, which flatters it.")
        origin = "; ".join(filter(None, (self.saved.population, about.get("source"))))
        notes += [
            *([f"Made for {origin}."] if self.saved.population else []),
            *about.get("notes", ()),
        ]
        return ModelEvidence(
            Path(self.name).stem, str(about["name"]), **places, is_compared=True, notes=tuple(notes)
        )

    def _predictions(self, cohort: Cohort, trial: Trial) -> Predictions:
        """Score the trial's rows, with NaN outside the score's population or if withheld."""
        settings, saved = self.settings, with_substitutes(self.saved, self.settings)
        if not isinstance(saved.model, ScoreCard) or not saved.model.items:
            raise InputError("It has no items.")
        cohort = as_learned(saved, cohort)
        require_variables(saved, cohort)
        task = task_on(cohort, saved.model.variables, settings, saved.codebook)
        card, X = for_question(saved.model, saved, task), Subjects.of(task).X
        X = X[X.index.isin(trial.people.X.index)]
        covered = ~card.withheld(X)
        if criteria := tuple(saved.about["where"]):
            within = settings.model_copy(update={"where": (*settings.where, *criteria)})
            covered &= X.index.isin(task_on(cohort, card.variables, within).outcome.people)
        totals, risks = card_risks(card, X, trial.times)
        return Predictions.once(np.where(covered, totals, np.nan), risks)


def for_question(card: ScoreCard, saved: SavedRules, task: Task) -> ScoreCard:
    """Return the card with its horizon, and with no risks if they answer another question."""
    about, event = saved.about, getattr(task.outcome, "event", None)
    if task.subset in SUBSETS and (
        about.get("subset") not in {None, task.subset} or about.get("event") not in {None, event}
    ):
        return card.with_risk(None)
    return replace(card, horizon=card.horizon or about.get("horizon") or None)
