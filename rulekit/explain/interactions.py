"""The pairs of variables that a tree model uses together: SHAP interaction values."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.explain.attributions import Attributions
from rulekit.explain.ensembles import read_ensemble
from rulekit.explain.queries import in_chunks
from rulekit.explain.treeshap import tree_shap

_CHUNK = 128
_MOST_PAIRS = 10


@dataclass(frozen=True)
class Pair:
    """``strength`` is the mean absolute interaction: both halves of shap's symmetric matrix."""

    first: str
    second: str
    strength: float


@dataclass(frozen=True)
class Interactions:
    """The strongest pairs, out of all those among the ``n_searched`` most important variables."""

    pairs: tuple[Pair, ...]
    n_searched: int


def strongest_pairs(
    pipeline: Any,
    attributions: Attributions,
    label: Hashable,
    *,
    n_variables: int = 40,
    n_jobs: int | None = None,
) -> Interactions:
    """Return the exact interactions toward ``label``, for the people in ``attributions``.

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
    pairs = [
        Pair(names[i], names[j], float(strengths[i, j]))
        for i, j in combinations(range(len(names)), 2)
        if strengths[i, j] > 0
    ]
    pairs.sort(key=lambda pair: -pair.strength)
    return Interactions(tuple(pairs[:_MOST_PAIRS]), len(names))
