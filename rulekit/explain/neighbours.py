"""Whether people who are alike get explanations that are alike (Tekkesinoglu and Pudas, 2024)."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from rulekit._validation import Floats


def effect_ranges(
    effects: Floats, points: Floats, calls: NDArray[np.intp], n_neighbours: int
) -> Floats:
    """Return the highest less the lowest effect over each person's neighbourhood.

    ``effects`` is (people, variables). A neighbourhood is the person and the ``n_neighbours``
    with the same call who are nearest in city-block distance. It is NaN if there are too few.
    """
    ranges = np.full(effects.shape, np.nan)
    for call in np.unique(calls):
        group = np.flatnonzero(calls == call)
        if len(group) > n_neighbours:
            _, nearest = KDTree(points[group]).query(points[group], n_neighbours + 1, p=1)
            unlisted = (nearest != np.arange(len(group))[:, None]).all(axis=1)  # among equals
            nearest[unlisted, -1] = np.flatnonzero(unlisted)
            ranges[group] = np.ptp(effects[group[nearest]], axis=1)
    return ranges
