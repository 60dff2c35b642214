"""SHAP values of a whole pipeline, by variable: exact for trees, sampled for anything else.

In sampling, each walk turns a reference person into the explained one, a variable at a time in
random order, and credits each variable with the change that its step makes (Strumbelj and Kononenko
2014). Every order is also walked backward, which makes pairwise interactions exact.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.explain.attributions import Attributions, Scale
from rulekit.explain.ensembles import Ensemble, read_ensemble
from rulekit.explain.queries import CELLS_AT_ONCE, aligned, classes_of, in_chunks, predict_assembled
from rulekit.explain.treeshap import expected_value, tree_shap

BUDGET = 1000
_CHUNK = 256
_FEWEST_REFERENCES = 8
_MOST_CANDIDATES = 2000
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
    """Return SHAP values by variable, checked to add up to each prediction.

    Trees get exact path-dependent values, against the training shares stored in their nodes.
    XGBoost's are in log-odds. Any other model's are sampled.

    Parameters
    ----------
    pipeline : fitted classifier or Pipeline
        It must have ``predict_proba``.
    X : DataFrame or array of shape (people, variables)
        The people to explain, with any missing values and categories that the pipeline takes.
    background : DataFrame or array
        The table that the pipeline was fitted on.
    seed : int
        For sampling.
    budget : int
        The most predictions that sampling asks for a person, or 16 a variable if that is more.
    n_jobs : int, optional
        Threads. No value depends on their number, or on who else is explained.

    Returns
    -------
    Attributions

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = pd.DataFrame({"memory": [0, 0, 1, 1], "age": [70, 80, 70, 80]})
    >>> model = DecisionTreeClassifier().fit(X, ["NC", "NC", "AD", "AD"])
    >>> shap_values(model, X, X).importance("AD")
    {'memory': 0.5, 'age': 0.0}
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
    else:
        values, base = _sampled_shap(
            pipeline, people, probabilities, background, seed=seed, budget=budget, n_jobs=n_jobs
        )
    method = "tree shap" if ensemble else "sampling shap"
    return checked_shap(method, people, classes, values, base, probabilities, ensemble)


def checked_shap(
    method: str,
    people: pd.DataFrame,
    classes: tuple[Hashable, ...],
    values: Floats,
    base: Floats,
    probabilities: Floats,
    ensemble: Ensemble | None,
) -> Attributions:
    """Refuse values that do not add up to the model's outputs."""
    scale: Scale = ensemble.scale if ensemble else "probability"
    outputs = ensemble.outputs if ensemble else probabilities
    gap = np.abs(base + values.sum(axis=1) - outputs).max()
    if not gap <= _TOLERANCE[scale]:
        raise ArithmeticError(f"SHAP values miss a prediction by {gap:.3g} ({scale}).")
    bases = np.tile(base, (len(people), 1))
    return Attributions(method, people, classes, values, bases, probabilities, scale)


def _sampled_shap(
    model: Any,
    people: pd.DataFrame,
    probabilities: Floats,
    background: pd.DataFrame,
    *,
    seed: int,
    budget: int,
    n_jobs: int | None,
) -> tuple[Floats, Floats]:
    """Return values (people, variables, classes), and the references' mean probabilities.

    Everyone has the same references and orders, so no value depends on who else is explained.
    """
    rng, n_variables = np.random.default_rng(seed), people.shape[1]
    n_references = max(budget // (2 * n_variables), _FEWEST_REFERENCES)
    references = reference_people(model, background, n_references, rng)
    starts = np.asarray(model.predict_proba(references), dtype=np.float64)
    pool = pd.concat([references, people], ignore_index=True)
    codes = np.column_stack([pd.factorize(values)[0] for _, values in pool.items()])
    forward = np.array([rng.permutation(n_variables) for _ in range(len(references))])
    turns = np.concatenate([forward, n_variables - 1 - forward])  # (walks, variables)
    origins = np.tile(np.arange(len(references)), 2)

    def walk(chunk: slice) -> Floats:
        rows = np.arange(chunk.start, chunk.stop) + len(references)
        differs = codes[rows, None] != codes[origins]  # a step between equal values costs nothing
        person, path, variable = np.nonzero(differs)
        turn = turns[path, variable]
        outputs = np.zeros((len(rows), len(turns), n_variables + 1, starts.shape[1]))
        outputs[:, :, 0] = starts[origins]
        if len(turn):
            is_own = turns[path] <= turn[:, None]
            donors = np.where(is_own, rows[person, None], origins[path, None])
            outputs[person, path, turn + 1] = predict_assembled(model, pool, donors)
        return _mean_steps(outputs, differs, turns, probabilities[chunk])

    parts = in_chunks(walk, len(people), CELLS_AT_ONCE // (turns.size * n_variables), n_jobs)
    return np.concatenate(parts), starts.mean(axis=0)


def reference_people(
    model: Any, background: pd.DataFrame, n: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Pick people at even steps of predicted risk, so that a few stand for the whole."""
    if len(background) <= n:
        return background
    candidates = background.iloc[rng.permutation(len(background))[: max(n, _MOST_CANDIDATES)]]
    probabilities = model.predict_proba(candidates)
    order = np.lexsort((probabilities.max(axis=1), probabilities.argmax(axis=1)))
    return candidates.iloc[order[((np.arange(n) + 0.5) * len(order) / n).astype(int)]]


def _mean_steps(
    outputs: Floats,
    differs: NDArray[np.bool_],
    turns: NDArray[np.intp],
    ends: Floats,
) -> Floats:
    """Average each variable's step over the walks. ``outputs`` holds only the steps taken."""
    taken = np.take_along_axis(differs, np.argsort(turns)[None], axis=2)
    latest = np.maximum.accumulate(taken * np.arange(1, taken.shape[2] + 1), axis=2)
    levels = np.take_along_axis(outputs, latest[..., None], axis=2)
    # End on the person's own prediction: nearest neighbours may break a tie otherwise in a batch.
    levels[:, :, -1] = ends[:, None]
    steps = np.diff(levels, axis=2, prepend=outputs[:, :, :1])
    return np.take_along_axis(steps, turns[None, :, :, None], axis=2).mean(axis=1)
