"""Shapley values of any classifier, from a fixed budget of predictions a person.

Each walk turns a reference person into the explained one, a variable at a time in random order,
and credits each variable with the change that its step makes (Strumbelj and Kononenko 2014). Every
order is also walked backward, which makes pairwise interactions exact for that reference.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit.explain.queries import CELLS_AT_ONCE, in_chunks, predict_assembled

_FEWEST_REFERENCES = 8
_MOST_CANDIDATES = 2000


def sampled_shap(
    model: Any,
    people: pd.DataFrame,
    probabilities: NDArray[np.float64],
    background: pd.DataFrame,
    *,
    seed: int,
    budget: int,
    n_jobs: int | None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return values (people, variables, classes), and the references' mean probabilities.

    Everyone has the same references and orders, so no value depends on who else is explained.
    """
    rng, n_variables = np.random.default_rng(seed), people.shape[1]
    n_references = max(budget // (2 * n_variables), _FEWEST_REFERENCES)
    references = _references(model, background, n_references, rng)
    starts = np.asarray(model.predict_proba(references), dtype=np.float64)
    pool = pd.concat([references, people], ignore_index=True)
    codes = np.column_stack([pd.factorize(values)[0] for _, values in pool.items()])
    forward = np.array([rng.permutation(n_variables) for _ in range(len(references))])
    turns = np.concatenate([forward, n_variables - 1 - forward])  # (walks, variables)
    origins = np.tile(np.arange(len(references)), 2)

    def walk(chunk: slice) -> NDArray[np.float64]:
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


def _references(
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
    outputs: NDArray[np.float64],
    differs: NDArray[np.bool_],
    turns: NDArray[np.intp],
    ends: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Average each variable's step over the walks. ``outputs`` holds only the steps taken."""
    taken = np.take_along_axis(differs, np.argsort(turns)[None], axis=2)
    latest = np.maximum.accumulate(taken * np.arange(1, taken.shape[2] + 1), axis=2)
    levels = np.take_along_axis(outputs, latest[..., None], axis=2)
    # End on the person's own prediction: nearest neighbours may break a tie otherwise in a batch.
    levels[:, :, -1] = ends[:, None]
    steps = np.diff(levels, axis=2, prepend=outputs[:, :, :1])
    return np.take_along_axis(steps, turns[None, :, :, None], axis=2).mean(axis=1)
