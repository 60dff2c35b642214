"""The rows that a forest draws from, in an order that does not depend on the table's."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_MOST_COPIES = 10


def distinct_rows(
    frame: pd.DataFrame, labels: NDArray[np.intp], weights: NDArray[np.float64]
) -> tuple[pd.DataFrame, NDArray[np.uint32], NDArray[np.float64]]:
    """Return the rows that have weight, ordered by content, with copies merged into one weight.

    Copies, such as a bootstrap leaves, would sit both in and out of a bag and make noise look
    informative. Equal rows count as copies when there are at most ten of them, in a table with
    far more possible rows than pairs of rows. Otherwise they are people who gave the same answers.
    """
    rows = np.flatnonzero(weights)
    keys = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    rows = rows[np.lexsort((weights[rows], labels[rows], keys[rows]))]
    keys, labels = keys[rows], labels[rows]
    leads = np.append(True, (keys[1:] != keys[:-1]) | (labels[1:] != labels[:-1]))
    if not leads.all() and _is_roomy(frame, len(rows)):
        groups = np.cumsum(leads)
        leads |= np.bincount(groups)[groups] > _MOST_COPIES
    else:
        leads[:] = True
    merged = np.add.reduceat(weights[rows], np.flatnonzero(leads))
    return frame.take(rows[leads]), labels[leads].astype(np.uint32), merged / merged.mean()


def _is_roomy(frame: pd.DataFrame, n_rows: int) -> bool:
    possible = 1
    for _, values in frame.items():
        possible *= max(1, values.nunique())
        if possible > 100 * n_rows**2:
            return True
    return False
