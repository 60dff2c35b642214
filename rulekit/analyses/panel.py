"""A decision tree and a FURIA model for each modality, as readable second opinions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from rulekit._text import percent
from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.estimate import rate
from rulekit.evaluate.measures import Measures, measures_for
from rulekit.evaluate.metrics import Performance
from rulekit.evaluate.sample import Sample
from rulekit.explain.peers import deviations
from rulekit.explain.sentences import answers
from rulekit.forest.binning import DISCRETE_LIMIT
from rulekit.models.registry import find_model
from rulekit.rules.furia.classifier import FuriaClassifier
from rulekit.rules.furia.model import FuriaModel
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.fitting import Choice
from rulekit.study.table import Table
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
        """Return the variables that its prediction of ``label`` rests on."""
        if self.is_fuzzy:
            return _rule_variables(self.model.model_, person, label)
        return _path_variables(self.model, person)


def explainers(analysis: Analysis) -> list[Explainer]:
    """Fit on all features, as those that selection drops can still mean something to a reader.

    The tree is not tuned, so that it stays short, and like any rules it is not resampled.
    """
    train, panel = analysis.train, []
    for modality, columns in shared.by_modality(
        analysis, analysis.selection.summary.candidates
    ).items():
        furia = FuriaClassifier(random_state=analysis.settings.seed)
        furia.fit(train.X[list(columns)], train.y, train.weights)
        tree = replace(Choice.of("tree", columns, analysis.settings), resampler="none")
        panel += [Explainer(modality, analysis.trainer.fit(tree)), Explainer(modality, furia)]
    return panel


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    test, title = measures.task, find_model(analysis.settings.explained_model).title
    everyone = Sample.of(len(test.y), test.weights, test.repeated_people)
    explained = probabilities(shared.selected_model(analysis), test)
    rows: list[shared.Row] = []
    for explainer in explainers(analysis):
        proba = probabilities(explainer.model, test)
        rows.append(
            {
                "explainer": explainer.title,
                "rules": explainer.n_rules,
                **shared.on_test(measures.performance(proba)),
                "agreement": rate(proba.argmax(axis=1) == explained.argmax(axis=1), everyone),
            }
        )
    baselines = {f"The {title}": shared.on_test(measures.performance(explained))}
    notes = (
        f"Agreement is the share of test people who get the {title}'s prediction. Each "
        "explainer learns the outcome from its own modality, so it is a second opinion and does "
        f"not show how the {title} decided. A tree's rules are its leaves.",
    )
    table = shared.with_baselines(rows, baselines | shared.held_out_baselines(measures))
    shares = (*shared.SHARES, "agreement")
    return [Table("panel", "The panel of explainers, on the test people", table, shares, notes)]


def sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Give the reasons of each explainer that agrees with the explained model. Private.

    ``person`` is one row of the task's columns. The most accurate explainer speaks first.
    """
    train, panel = analysis.train, explainers(analysis)
    measures = measures_for(train, analysis.test, analysis.settings.seed)
    guessing = next(score.performance for score in measures.baselines if score.model == "majority")
    label = _predicted(shared.selected_model(analysis), person, train)
    scores = (
        (each, measures.performance(probabilities(each.model, measures.task))) for each in panel
    )
    sound = [
        (each, score.accuracy or 0) for each, score in scores if _beats_guessing(score, guessing)
    ]
    agreeing = [pair for pair in sound if _predicted(pair[0].model, person, train) == label]
    spoken = [
        f"By {explainer.title} (right for {percent(accuracy)} of test people): {reasons}."
        for explainer, accuracy in sorted(agreeing, key=lambda pair: -pair[1])
        if (reasons := _in_words(explainer, label, person, train))
    ]
    opening = (
        f"Of {len(panel)} explainers, {len(sound)} do better than guessing the commonest class, "
        f"which is right for {percent(guessing.accuracy)}. Of those, {len(agreeing)} also say "
        f"{label}, and {len(spoken)} can point to this person's own answers."
    )
    return [opening, *spoken]


def _predicted(model: Any, person: pd.DataFrame, train: Task) -> str:
    proba = model.predict_proba(person[list(model.feature_names_in_)])[0]
    by_label = dict(zip(model.classes_, np.asarray(proba), strict=True))
    return max(train.classes, key=by_label.__getitem__)


def _beats_guessing(performance: Performance, guessing: Performance) -> bool:
    is_right_more = (performance.accuracy or 0) > (guessing.accuracy or 0)
    return is_right_more and (performance.estimate("auc").low or 0) > 0.5


def _path_variables(tree: Pipeline, person: pd.DataFrame) -> list[str]:
    """Return the variables tested on the way to the person's leaf, from the root down."""
    encoded = tree[:-1].transform(person[list(tree.feature_names_in_)])
    *splits, _ = tree[-1].decision_path(encoded).indices
    sources = tree["encode"].sources_
    return list(dict.fromkeys(sources[tree[-1].tree_.feature[node]] for node in splits))


def _rule_variables(model: FuriaModel, person: pd.DataFrame, label: str) -> list[str]:
    """Return the variables of the rule with the strongest vote for ``label``, if any fires."""
    votes = np.nan_to_num(model.memberships(person)[0]) * [
        sum(term.then) if term.rule.label == label else 0 for term in model.terms
    ]
    return list(model.rules[votes.argmax()].variables) if votes.any() else []


def _in_words(explainer: Explainer, label: str, person: pd.DataFrame, train: Task) -> str:
    """Word the deciding answers, and place measurements in thirds of the training people."""
    variables = explainer.deciding(person, label)
    if person[variables].isna().all(axis=None):
        return ""
    worded = answers(
        explainer.model, person[list(explainer.model.feature_names_in_)], train.codebook
    )
    standing, phrases = deviations(person[variables], train.X[variables]), []
    for name in variables:
        variable = train.codebook[name]
        if name in standing and not variable.levels and train.X[name].nunique() > DISCRETE_LIMIT:
            phrases.append(f"{variable.label} is {standing[name].band} ({worded[name]})")
        else:
            phrases.append(f"{variable.label}: {worded[name]}")
    return "; ".join(phrases)
