"""A vote among nearest neighbours that does not depend on how ties are broken."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from rulekit._validation import Floats, check_count
from rulekit.models.base import NumericClassifier

_CELLS_PER_BLOCK = 1 << 21
_SPARE_NEIGHBOURS = 5
_TIE = 1e-9  # squared distances this close, relatively, differ only by rounding


class KnnClassifier(NumericClassifier):
    """A vote among the nearest training rows, by Euclidean distance on complete, scaled input.

    Clinical scales put many people at the same distance. All who tie for the last places share
    those places, so neither the order of the rows nor the number of threads affects a prediction.

    Parameters
    ----------
    n_neighbors : int
        The weight that votes. A row of weight two fills two places.

    Examples
    --------
    >>> knn = KnnClassifier(1).fit([[0], [2]], ["AD", "NC"])
    >>> knn.predict_proba([[0.5], [1]]).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """

    def __init__(self, n_neighbors: int = 15) -> None:
        self.n_neighbors = n_neighbors

    def _fit(self, patterns: Floats, weights: Floats) -> None:
        check_count("n_neighbors", self.n_neighbors, 1)
        self.weights_ = weights
        self.centre_ = patterns.mean(axis=0)  # the search loses digits far from the origin
        self.patterns_ = patterns - self.centre_
        self.search_ = NearestNeighbors(algorithm="brute").fit(self.patterns_)

    def _probabilities(self, values: Floats) -> Floats:
        votes = self._votes(values - self.centre_, self.n_neighbors + _SPARE_NEIGHBOURS)
        return votes / votes.sum(axis=1, keepdims=True)

    def _votes(self, values: Floats, n_candidates: int) -> Floats:
        """Return each class's vote, searching further for rows whose candidates end in a tie."""
        n_candidates = min(n_candidates, len(self.patterns_))
        if len(values) > 1 and values.size * n_candidates > _CELLS_PER_BLOCK:
            return np.vstack(
                [self._votes(half, n_candidates) for half in np.array_split(values, 2)]
            )
        nearest = self.search_.kneighbors(values, n_candidates, False)
        gaps = self.patterns_[nearest] - values[:, None]
        distances = np.einsum("ijk,ijk->ij", gaps, gaps)
        order = np.lexsort((nearest, distances))
        distances = np.take_along_axis(distances, order, axis=1)
        weights = self.weights_[np.take_along_axis(nearest, order, axis=1)]
        shares = _shares(distances, weights.sum(axis=2), self.n_neighbors)
        votes = np.einsum("ij,ijk->ik", shares, weights)
        if n_candidates < len(self.patterns_) and (is_open := shares[:, -1] > 0).any():
            votes[is_open] = self._votes(values[is_open], 4 * n_candidates)
        return votes


def _shares(distances: Floats, sizes: Floats, places: int) -> Floats:
    """Return how much of each candidate votes, given each row's candidates from nearest on."""
    last = (sizes.cumsum(axis=1) < places).sum(axis=1, keepdims=True).clip(max=sizes.shape[1] - 1)
    radius = np.take_along_axis(distances, last, axis=1)
    inside = distances < radius * (1 - _TIE)
    tied = ~inside & (distances <= radius * (1 + _TIE))
    places_left = places - (sizes * inside).sum(axis=1, keepdims=True)
    return inside + tied * np.minimum(places_left / (sizes * tied).sum(axis=1, keepdims=True), 1)
