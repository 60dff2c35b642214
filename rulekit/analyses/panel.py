"""A decision tree and a FURIA model for each modality, as readable second opinions."""

from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from rulekit._text import percent
from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.estimate import CHANCE
from rulekit.evaluate.measures import Measures, measures_for
from rulekit.explain.peers import deviations
from rulekit.explain.sentences import answers
from rulekit.forest.binning import DISCRETE_LIMIT
from rulekit.rules.furia.classifier import FuriaClassifier
from rulekit.rules.furia.model import FuriaModel
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.fitting import Choice
from rulekit.study.table import Row, Table
from rulekit.task.task import Task


class Explainer(NamedTuple):
    """A small model of the outcome itself, fitted on one modality of the training people."""

    title: str
    model: Any
    n_rules: int


def explainers(analysis: Analysis) -> list[Explainer]:
    """Fit on all features, as those that selection drops can still mean something to a reader.

    The tree is not tuned, so that it stays short, and like any rules it is not resampled.
    """
    train, panel = analysis.train, []
    groups = shared.by_modality(analysis, analysis.selection.summary.candidates)
    for modality, columns in groups.items():
        furia = FuriaClassifier(random_state=analysis.settings.seed)
        furia.fit(train.X[list(columns)], train.y, train.weights)
        untuned = Choice.of("tree", columns, analysis.settings)
        tree = analysis.trainer.fit(replace(untuned, resampler="none"))
        panel.append(Explainer(f"{modality}: decision tree", tree, int(tree[-1].get_n_leaves())))
        panel.append(Explainer(f"{modality}: FURIA", furia, len(furia.rules_)))
    return panel


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    test, title = measures.task, shared.explained_title(analysis)
    explained = probabilities(shared.selected_model(analysis), test)
    rows: list[Row] = []
    for name, model, n_rules in explainers(analysis):
        proba = probabilities(model, test)
        scores = shared.on_test(measures.performance(proba))
        agreement = shared.share(test, proba.argmax(axis=1) == explained.argmax(axis=1))
        rows.append({"explainer": name, "rules": n_rules, **scores, "agreement": agreement})
    rows.append({"explainer": f"The {title}", **shared.on_test(measures.performance(explained))})
    note = (
        f"Agreement is the share of test people who get the {title}'s prediction. Each "
        "explainer learns the outcome from its own modality, so it is a second opinion and does "
        f"not show how the {title} decided. A tree's rules are its leaves."
    )
    return [shared.held_out_table("panel", "The panel of explainers", rows, measures, note)]


def sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Give the reasons of each explainer that agrees with the model, the most accurate first."""
    train, panel = analysis.train, explainers(analysis)
    measures = measures_for(train, analysis.test, analysis.settings.seed)
    guessing = next(score.performance for score in measures.baselines if score.model == "majority")
    (label,) = shared.predicted(shared.selected_model(analysis), person, train.classes)
    sound = []
    for title, model, _ in panel:
        score = measures.performance(probabilities(model, measures.task))
        accuracy = score.accuracy or 0
        if accuracy > (guessing.accuracy or 0) and score.estimate("auc").is_above(CHANCE):
            sound.append((accuracy, title, model))
    agreeing = [
        each for each in sound if shared.predicted(each[-1], person, train.classes) == label
    ]
    spoken = [
        f"By {title} (right for {percent(accuracy)} of test people): {reasons}."
        for accuracy, title, model in sorted(agreeing, key=lambda each: -each[0])
        if (reasons := _in_words(model, label, person, train))
    ]
    opening = (
        f"Of {len(panel)} explainers, {len(sound)} do better than guessing the commonest class, "
        f"which is right for {percent(guessing.accuracy)}. Of those, {len(agreeing)} also say "
        f"{label}, and {len(spoken)} can point to this person's own answers."
    )
    return [opening, *spoken]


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


def _in_words(model: Any, label: str, person: pd.DataFrame, train: Task) -> str:
    """Word the deciding answers, and place measurements in thirds of the training people."""
    if isinstance(model, FuriaClassifier):
        variables = _rule_variables(cast(FuriaModel, model.model_), person, label)
    else:
        variables = _path_variables(model, person)
    if person[variables].isna().all(axis=None):
        return ""
    worded = answers(model, person[list(model.feature_names_in_)], train.codebook)
    standing, phrases = deviations(person[variables], train.X[variables]), []
    for name in variables:
        variable = train.codebook[name]
        if name in standing and not variable.levels and train.X[name].nunique() > DISCRETE_LIMIT:
            phrases.append(f"{variable.label} is {standing[name].band} ({worded[name]})")
        else:
            phrases.append(f"{variable.label}: {worded[name]}")
    return "; ".join(phrases)
