"""A decision tree and a FURIA model for each modality, as readable second opinions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rulekit._text import percent
from rulekit.analyses import _comparing as comparing
from rulekit.analyses._explaining import by_modality, selected_model
from rulekit.analyses._reasons import in_words, path_variables, rule_variables
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.estimate import rate
from rulekit.evaluate.sample import Sample
from rulekit.models.registry import find_model
from rulekit.rules.furia.classifier import FuriaClassifier
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.fitting import Choice
from rulekit.study.steps.scoring import Scorer
from rulekit.study.table import Exhibit
from rulekit.task.task import Task


@dataclass(frozen=True)
class Explainer:
    """A small model of the outcome itself, fitted on one modality of the training people."""

    modality: str
    model: Any

    @property
    def is_fuzzy(self) -> bool:
        return isinstance(self.model, FuriaClassifier)

    @property
    def title(self) -> str:
        return f"{self.modality}: {'FURIA' if self.is_fuzzy else 'decision tree'}"

    @property
    def n_rules(self) -> int:
        return len(self.model.rules_) if self.is_fuzzy else int(self.model[-1].get_n_leaves())

    def deciding(self, person: pd.DataFrame, label: str) -> list[str]:
        """Return the variables that its call of ``label`` rests on."""
        if self.is_fuzzy:
            return rule_variables(self.model.model_, person, label)
        return path_variables(self.model, person)


def explainers(analysis: Analysis) -> list[Explainer]:
    """Fit on all features, as those that selection drops can still mean something to a reader.

    The tree is not tuned, so that it stays short, and like any rules it is not resampled.
    """
    train, panel = analysis.train, []
    for modality, columns in by_modality(train, analysis.selection.summary.candidates).items():
        furia = FuriaClassifier(random_state=analysis.settings.seed)
        furia.fit(train.X[list(columns)], train.y, train.weights)
        tree = replace(Choice.of("tree", columns, analysis.settings), resampler="none")
        panel += [Explainer(modality, analysis.trainer.fit(tree)), Explainer(modality, furia)]
    return panel


def exhibits(cohort: Cohort, analysis: Analysis, scorer: Scorer) -> list[Exhibit]:
    test, title = scorer.task, find_model(analysis.settings.explained_model).title
    everyone = Sample.of(len(test.y), test.weights, test.repeated_people)
    explained = probabilities(selected_model(analysis), test)
    rows: list[comparing.Row] = []
    for explainer in explainers(analysis):
        proba = probabilities(explainer.model, test)
        rows.append(
            {
                "explainer": explainer.title,
                "rules": explainer.n_rules,
                **comparing.on_test(scorer.performance(proba)),
                "agreement": rate(proba.argmax(axis=1) == explained.argmax(axis=1), everyone),
            }
        )
    baselines = {f"The {title}": comparing.on_test(scorer.performance(explained))}
    notes = (
        f"Agreement is the share of test people who get the same call as from the {title}. Each "
        "explainer learns the outcome from its own modality, so it is a second opinion and does "
        f"not show how the {title} decided. A tree's rules are its leaves.",
    )
    table = comparing.with_baselines(rows, baselines | comparing.held_out_baselines(scorer))
    shares = (*comparing.SHARES, "agreement")
    return [Exhibit("panel", "The panel of explainers, on the test people", table, shares, notes)]


def sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Give the reasons of each explainer that agrees with the explained model. Private.

    ``person`` is one row of the task's columns. The most accurate explainer speaks first.
    """
    train, panel = analysis.train, explainers(analysis)
    scorer = Scorer.of(analysis, analysis.test)
    label = _call(selected_model(analysis), person, train)
    agreeing = [explainer for explainer in panel if _call(explainer.model, person, train) == label]
    spoken = []
    for explainer in agreeing:
        if reasons := in_words(explainer.deciding(person, label), person, train):
            accuracy = scorer.performance(probabilities(explainer.model, scorer.task)).accuracy or 0
            right = f"right for {percent(accuracy)} of test people"
            spoken.append((-accuracy, f"By {explainer.title} ({right}): {reasons}."))
    majority = next(score.performance for score in scorer.baselines if score.model == "majority")
    opening = (
        f"\nOf {len(panel)} explainers, {len(agreeing)} also say {label}, and {len(spoken)} of "
        "those can point to this person's own answers. Low, medium and high are thirds of the "
        "training people. Guessing the commonest class is right for "
        f"{percent(majority.accuracy)}."
    )
    return [opening, *(sentence for _, sentence in sorted(spoken))]


def _call(model: Any, person: pd.DataFrame, train: Task) -> str:
    proba = model.predict_proba(person[list(model.feature_names_in_)])[0]
    by_label = dict(zip(model.classes_, np.asarray(proba), strict=True))
    return max(train.classes, key=by_label.__getitem__)
