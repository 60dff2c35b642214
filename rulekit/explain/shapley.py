"""SHAP values of a whole pipeline, by variable: exact for trees, sampled for anything else."""

from typing import Any

import numpy as np

from rulekit.explain.attributions import Attributions
from rulekit.explain.ensembles import read_ensemble
from rulekit.explain.queries import aligned, classes_of, in_chunks
from rulekit.explain.sampling import sampled_shap
from rulekit.explain.treeshap import expected_value, tree_shap

BUDGET = 1000
_CHUNK = 256
_TOLERANCE = {"probability": 1e-6, "log-odds": 1e-3}  # XGBoost adds its trees in single precision


def shap_values(
    pipeline: Any,
    X: Any,
    background: Any,
    *,
    seed: int = 0,
    budget: int = BUDGET,
    n_jobs: int | None = None,
) -> Attributions:
    """Return SHAP values for the people in ``X``, checked to add up to each prediction.

    ``background`` is the table that the pipeline was fitted on. Trees get exact path-dependent
    values, against the training shares stored in their nodes; XGBoost's are in log-odds. Any other
    model is asked for at most ``budget`` predictions a person, or 16 a variable if that is more.
    """
    classes = classes_of(pipeline)
    people, background = aligned(X, background)
    probabilities = np.asarray(pipeline.predict_proba(people), dtype=np.float64)
    if ensemble := read_ensemble(pipeline, people):
        trees, table, slots = ensemble.trees, ensemble.table, (ensemble.sources, people.shape[1])
        parts = in_chunks(
            lambda rows: tree_shap(trees, table[rows], *slots), len(table), _CHUNK, n_jobs
        )
        values, base = np.concatenate(parts), expected_value(trees) + ensemble.intercept
        method, scale, outputs = "tree shap", ensemble.scale, ensemble.outputs
    else:
        values, base = sampled_shap(
            pipeline, people, probabilities, background, seed=seed, budget=budget, n_jobs=n_jobs
        )
        method, scale, outputs = "sampling shap", "probability", probabilities
    gap = np.abs(base + values.sum(axis=1) - outputs).max()
    if not gap <= _TOLERANCE[scale]:
        raise ArithmeticError(f"SHAP values miss a prediction by {gap:.3g} ({scale}).")
    bases = np.tile(base, (len(people), 1))
    return Attributions(method, people, classes, values, bases, probabilities, scale)
