"""A pipeline that ends in a forest or in XGBoost, read as plain trees over its variables."""

import json
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from rulekit._validation import Floats
from rulekit.explain.attributions import Scale
from rulekit.explain.treeshap import Integers, Tree
from rulekit.models.forest import ForestClassifier
from rulekit.models.xgb import XgbClassifier

_SKLEARN_TREES = (DecisionTreeClassifier, ExtraTreesClassifier, RandomForestClassifier)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees whose leaves sum to the model's ``outputs``, and people as those trees see them.

    Attributes:
        table: (people, columns) after the pipeline's transformers.
        sources: For each column of ``table``, the place of the variable behind it.
        outputs: (people, classes), from the model itself.
        intercept: What the model adds to the leaves' sum.
    """

    trees: list[Tree]
    table: Floats
    sources: Integers
    outputs: Floats
    intercept: Floats | float = 0.0
    scale: Scale = "probability"


def read_ensemble(pipeline: Any, people: pd.DataFrame) -> Ensemble | None:
    """Return None unless the classifier is made of trees and each column has one source."""
    *transformers, classifier = _steps(pipeline)
    if isinstance(classifier, XgbClassifier):
        classifier = classifier.model_
    if isinstance(classifier, ForestClassifier):
        read = _from_forest
    elif isinstance(classifier, _SKLEARN_TREES):
        read = _from_sklearn
    elif hasattr(classifier, "get_booster") and classifier.booster in (None, "gbtree"):
        read = _from_xgboost
    else:
        return None
    encoded, sources = people, {name: name for name in people}
    for step in transformers:
        if not hasattr(step, "transform"):  # a resampler acts in training only
            continue
        if not hasattr(step, "get_feature_names_out"):
            return None
        names = step.get_feature_names_out(list(sources))
        inputs = getattr(step, "sources_", names)
        if not set(inputs) <= set(sources):
            return None
        sources = {name: sources[source] for name, source in zip(names, inputs, strict=True)}
        encoded = step.transform(encoded)
    return read(classifier, encoded, people.columns.get_indexer(list(sources.values())))


def _steps(model: Any) -> list[Any]:
    if not isinstance(model, Pipeline):
        return [model]
    return [inner for _, step in model.steps for inner in _steps(step)]


def _rounded(encoded: Any) -> Floats:
    """scikit-learn and XGBoost compare values in single precision."""
    return np.asarray(encoded, dtype=np.float32).astype(np.float64)


def _from_forest(classifier: Any, encoded: Any, sources: Integers) -> Ensemble:
    nodes = classifier.trees_
    trees = [
        Tree.of(
            nodes.left[start:stop] - start,
            nodes.right[start:stop] - start,
            nodes.feature[start:stop],
            nodes.threshold[start:stop],
            np.zeros(stop - start),
            nodes.cover[start:stop],
            nodes.shares[start:stop].T / (len(nodes.starts) - 1),
        )
        for start, stop in pairwise(nodes.starts)
    ]
    return Ensemble(trees, np.asarray(encoded, float), sources, classifier.predict_proba(encoded))


def _from_sklearn(classifier: Any, encoded: Any, sources: Integers) -> Ensemble:
    fitted = [member.tree_ for member in getattr(classifier, "estimators_", [classifier])]
    trees = [
        Tree.of(
            tree.children_left,
            tree.children_right,
            tree.feature,
            tree.threshold,
            tree.missing_go_to_left,
            tree.weighted_n_node_samples,
            tree.value[:, 0].T / len(fitted),
        )
        for tree in fitted
    ]
    return Ensemble(trees, _rounded(encoded), sources, classifier.predict_proba(encoded))


def _from_xgboost(classifier: Any, encoded: Any, sources: Integers) -> Ensemble:
    """Read margins as log-odds, centred over the classes if there are more than two."""
    booster, n_classes = classifier.get_booster(), len(classifier.classes_)
    if hasattr(classifier, "best_iteration"):
        booster = booster[: classifier.best_iteration + 1]
    learner = json.loads(booster.save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]
    intercept = np.atleast_1d(json.loads(learner["learner_model_param"]["base_score"]))
    if n_classes == 2:
        effects, intercept = np.array([[-1.0, 1.0]]), np.log(intercept / (1 - intercept))
    else:
        effects = np.eye(n_classes) - 1 / n_classes
    trees = [
        Tree.of(
            tree["left_children"],
            tree["right_children"],
            tree["split_indices"],
            np.nextafter(_rounded(tree["split_conditions"]), -np.inf),  # XGBoost's test is strict
            tree["default_left"],
            tree["sum_hessian"],
            np.outer(effects[margin], tree["split_conditions"]),
        )
        for tree, margin in zip(model["trees"], model["tree_info"], strict=True)
    ]
    margins = classifier.predict(encoded, output_margin=True).reshape(len(encoded), -1)
    intercept = np.broadcast_to(intercept, len(effects)) @ effects
    return Ensemble(trees, _rounded(encoded), sources, margins @ effects, intercept, "log-odds")
