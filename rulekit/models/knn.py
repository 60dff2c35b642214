"""Exact nearest neighbours, screened in single precision."""

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import kernel
from rulekit._validation import Floats, check_count
from rulekit.models.base import NumericClassifier

_ROWS_PER_BLOCK = 256
_TIE = 1e-9  # squared distances this close, relatively, differ only by rounding


class KnnClassifier(NumericClassifier):
    """A vote among the nearest training rows, by Euclidean distance on complete, scaled input.

    Clinical scales put many people at the same distance. All who tie for the last places share
    those places, so neither the order of the rows nor the number of threads affects a prediction.

    Args:
        n_neighbors: The weight that votes. A row of weight two fills two places.
    """

    def __init__(self, n_neighbors: int = 15) -> None:
        self.n_neighbors = n_neighbors

    def _fit(self, patterns: Floats, weights: Floats) -> None:
        check_count("n_neighbors", self.n_neighbors, 1)
        self.patterns_, self.weights_ = patterns, weights
        self.centre_ = patterns.mean(axis=0)
        self.unit_ = float(np.ptp(patterns, axis=0).max()) or 1.0
        rows, lengths = self._single_precision(patterns)
        self.screen_ = np.column_stack([-2 * rows, lengths, np.ones_like(lengths)])

    def _probabilities(self, values: Floats) -> Floats:
        votes = np.empty((len(values), len(self.classes_)))
        floors = np.empty((min(len(values), _ROWS_PER_BLOCK), len(self.screen_)), np.float32)
        for start in range(0, len(values), _ROWS_PER_BLOCK):
            block = values[start : start + _ROWS_PER_BLOCK].copy()
            rows, lengths = self._single_precision(block)
            queries = np.column_stack([rows, np.ones_like(lengths), lengths])
            np.matmul(queries, self.screen_.T, out=floors[: len(block)])
            votes[start : start + len(block)] = _votes(
                block, self.patterns_, self.weights_, floors, self.unit_**2, float(self.n_neighbors)
            )
        return votes / votes.sum(axis=1, keepdims=True)

    def _single_precision(self, values: Floats) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return rescaled rows and their squared lengths, less the most that rounding could add.

        A squared distance that is built from them is never above the true one.
        """
        rows = (values - self.centre_) / self.unit_
        rounding = 2 * (rows.shape[1] + 4) * float(np.finfo(np.float32).eps)
        lengths = np.einsum("ij,ij->i", rows, rows) * (1 - rounding)
        return rows.astype(np.float32), lengths.astype(np.float32)


@kernel
def _votes(
    queries: Floats,
    patterns: Floats,
    weights: Floats,
    floors: NDArray[np.float32],
    floor_unit: float,
    places: float,
) -> Floats:
    """Return each class's vote. ``floors * floor_unit`` are lower bounds of squared distances."""
    votes = np.zeros((len(queries), weights.shape[1]))
    sizes = weights.sum(axis=1)
    nearest, distances = np.empty(len(patterns), dtype=np.intp), np.empty(len(patterns))
    for query in range(len(queries)):
        found, radius, reach, row_floors = 0, np.inf, np.inf, floors[query]
        for row in range(len(patterns)):
            if row_floors[row] > reach:
                continue
            distance = 0.0
            for column in range(patterns.shape[1]):
                distance += (queries[query, column] - patterns[row, column]) ** 2
            found, radius = _admit(row, distance, nearest, distances, found, sizes, places)
            reach = radius * (1 + _TIE) / floor_unit
        inside = tied = 0.0
        for rank in range(found):
            if distances[rank] < radius * (1 - _TIE):
                inside += sizes[nearest[rank]]
            else:
                tied += sizes[nearest[rank]]
        for rank in range(found):
            share = 1.0 if distances[rank] < radius * (1 - _TIE) else (places - inside) / tied
            for label in range(weights.shape[1]):
                votes[query, label] += share * weights[nearest[rank], label]
    return votes


@kernel
def _admit(
    row: int,
    distance: float,
    nearest: NDArray[np.intp],
    distances: Floats,
    found: int,
    sizes: Floats,
    places: float,
) -> tuple[int, float]:
    """Put a row in the sorted list. Return the list's length, and the last place's distance."""
    rank = found
    while rank and distances[rank - 1] > distance:
        nearest[rank], distances[rank] = nearest[rank - 1], distances[rank - 1]
        rank -= 1
    nearest[rank], distances[rank] = row, distance
    filled, radius = 0.0, np.inf
    for rank in range(found + 1):
        if distances[rank] > radius * (1 + _TIE):
            return rank, radius
        if filled < places <= filled + sizes[nearest[rank]]:
            radius = distances[rank]
        filled += sizes[nearest[rank]]
    return found + 1, radius
