"""The population graph: each person is linked to the training people who score most alike."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from rulekit._validation import Floats

Links = tuple[NDArray[np.intp], Floats]
"""Each person's neighbours, most alike first, and their similarities: both (people, links)."""

_MOST_AXES = 3


class PopulationGraph:
    """Training people as points, from standardised scores with shape (people, scores).

    Over three scores are summarised by three principal components, so that a k-d tree can find
    neighbours without comparing every pair. Similarity is 1 less the city-block distance as a
    share of the greatest that the training ranges allow, and never below 0.
    """

    def __init__(self, scores: Floats, n_neighbors: int) -> None:
        self.axes = np.eye(scores.shape[1])
        if scores.shape[1] > _MOST_AXES:
            self.axes = np.linalg.eigh(scores.T @ scores).eigenvectors[:, -_MOST_AXES:]
        points = self.place(scores)
        self.tree = KDTree(points)
        self.reach = float(np.ptp(points, axis=0).sum()) or 1.0
        self.n_links = min(n_neighbors, len(points) - 1)

    def place(self, scores: Floats) -> Floats:
        """Add score by score: a matrix product rounds, and so breaks ties, by the batch's size."""
        points = np.zeros((len(scores), self.axes.shape[1]))
        for score, axis in zip(scores.T, self.axes, strict=True):
            points += score[:, None] * axis
        return points

    def attach(self, scores: Floats) -> Links:
        """Link new people to training people only."""
        neighbours, similarities = self._nearest(self.place(scores))
        return neighbours[:, :-1], similarities[:, :-1]

    def own_links(self) -> Links:
        """Link each training person to others, never to themselves."""
        neighbours, similarities = self._nearest(self.tree.data)
        spare = neighbours == np.arange(len(neighbours))[:, None]
        spare[:, -1] |= ~spare.any(axis=1)  # among many equals, a person may not have been listed
        shape = len(neighbours), self.n_links
        return neighbours[~spare].reshape(shape), similarities[~spare].reshape(shape)

    def _nearest(self, points: Floats) -> Links:
        # Equal points share a leaf that a query reads whole, so asking for each is quadratic.
        distinct, place = np.unique(points, axis=0, return_inverse=True)
        distances, neighbours = self.tree.query(distinct, range(1, self.n_links + 2), p=1)
        return neighbours[place], np.maximum(1 - distances / self.reach, 0)[place]


def averaging(links: Links, n_nodes: int) -> tuple[Floats, csr_array]:
    """Return the weights of a mean over each person (who counts 1) and their neighbours.

    The first, (people, 1), is the person's own; the second, (people, nodes), is the neighbours'.
    """
    neighbours, similarities = links
    own = 1 / (1 + similarities.sum(axis=1, keepdims=True))
    starts = np.arange(len(own) + 1) * neighbours.shape[1]
    cells = (similarities * own).ravel(), neighbours.ravel(), starts
    return own, csr_array(cells, shape=(len(own), n_nodes))
