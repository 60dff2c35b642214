"""The pairs of variables that the explained model uses together."""

from collections.abc import Hashable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rulekit._validation import Floats
from rulekit.analyses._shared import Row, selected_model, shap_of_sample
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.explain.attributions import Attributions
from rulekit.explain.ensembles import read_ensemble
from rulekit.explain.queries import in_chunks
from rulekit.explain.treeshap import tree_shap
from rulekit.models.registry import find_model
from rulekit.study.fitted import Analysis
from rulekit.study.table import Table

_CHUNK = 128
_MOST_PAIRS = 10
_MOST_VARIABLES = 40


def strongest_pairs(
    pipeline: Any,
    attributions: Attributions,
    label: Hashable,
    *,
    n_variables: int = _MOST_VARIABLES,
    n_jobs: int | None = None,
) -> pd.Series:
    """Return the mean absolute interaction toward ``label`` by pair, the strongest first.

    Only the leading ``n_variables`` are paired, which bounds memory on a wide table. The others
    still take part in every prediction, so no value changes.
    """
    ensemble = read_ensemble(pipeline, attributions.rows)
    if ensemble is None:
        raise InputError("Interactions need a model made of trees. Choose a forest or XGBoost.")
    names, place = list(attributions.importance(label))[:n_variables], attributions.place_of(label)
    slot_of = {name: slot for slot, name in enumerate(names)}
    slots = np.array([slot_of.get(name, len(names)) for name in attributions.variables])
    trees, table, slots = ensemble.trees, ensemble.table, slots[ensemble.sources]

    def total(rows: slice) -> Floats:
        halves = tree_shap(trees, table[rows], slots, len(names) + 1, pairs=True)
        return 2 * np.abs(halves[..., place]).sum(axis=0)

    strengths = np.sum(in_chunks(total, len(table), _CHUNK, n_jobs), axis=0) / len(table)
    pairs = pd.Series(
        {(a, b): strengths[slot_of[a], slot_of[b]] for a, b in combinations(names, 2)}
    )
    return pairs[pairs > 0].astype(float).nlargest(_MOST_PAIRS)


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    kind, train = find_model(analysis.settings.explained_model), analysis.train
    if not kind.exact_shap:
        raise NotEnoughData("Interactions need trees. Set `explained_model` to rf, xgb or tree.")
    model, label = selected_model(analysis), train.classes[-1]
    shap = shap_of_sample(analysis, model, train, train)
    strongest = strongest_pairs(model, shap, label, n_jobs=analysis.n_jobs)
    if strongest.empty:
        raise NotEnoughData(f"The {kind.title} uses no two variables together.")
    importance = shap.importance(label)
    rows: list[Row] = [
        {
            "first": train.codebook[first].label,
            "second": train.codebook[second].label,
            "interaction": strength,
            "SHAP of first": importance[first],
            "SHAP of second": importance[second],
        }
        for (first, second), strength in strongest.items()
    ]
    notes = (
        f"Mean absolute SHAP values toward {label} ({shap.scale}), for the {kind.title} on "
        f"{len(shap.rows):,} training people: the {len(rows)} strongest pairs among the "
        f"{min(len(importance), _MOST_VARIABLES)} leading variables.",
        "Two variables that stand in for each other also interact. This describes the model, "
        "not the disease.",
    )
    return [Table("interactions", "Variables that act together", rows, notes=notes)]
