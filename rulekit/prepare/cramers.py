"""Near-copies among the columns, found by Bergsma's (2013) bias-corrected Cramér's V."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc
from sklearn.utils import Tags

from rulekit._compile import kernel
from rulekit._validation import check_choice, check_share, checked_frame, checked_labels
from rulekit.cohort.codebook import Codebook
from rulekit.forest.bitsets import pack, popcount
from rulekit.prepare.base import ColumnSelector
from rulekit.prepare.columns import decile_table

_MIN_DIFFERING = 10
_ALPHA = 0.05


class CramersVPruner(ColumnSelector):
    """Drop each column that a kept column nearly repeats.

    V is measured on native levels, or deciles if continuous, over the rows where both columns are
    observed. Columns are taken best first, and one is dropped only for a column that is kept, so
    a chain of neighbours never removes its far end. The shared rows must also be good evidence:
    at least half of the dropped column's observed rows, with ten people who differ from the
    commonest value of each column, and a chi-square test that passes after Bonferroni's
    correction over all pairs.

    Parameters
    ----------
    threshold : float
        A pair is redundant when V is over this.
    keep : {"outcome", "first"}
        ``outcome`` prefers the column more associated with ``y`` (by chi-square less its degrees of
        freedom, then by name). ``first`` prefers the earlier in the codebook, or in the table if
        there is none.
    codebook : mapping of str to Variable, optional
        Gives each column's kind, as ``cohort.codebook`` does. Otherwise it is inferred.

    Attributes
    ----------
    selected_ : list of str
        The kept columns.
    dropped_ : dict
        Why each other column went.
    matrix_ : DataFrame
        V for every pair, as a DataFrame. NaN where the shared rows leave it undefined.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["tau", "height", "pulse"])
    >>> y = np.where(X["tau"] > 0, "AD", "NC")
    >>> CramersVPruner().fit(X.assign(tau_ng=X["tau"] / 1000), y).dropped_
    {'tau_ng': "repeats tau (Cramér's V 1.00)"}
    """

    def __init__(
        self, threshold: float = 0.7, keep: str = "outcome", codebook: Codebook | None = None
    ) -> None:
        self.threshold = threshold
        self.keep = keep
        self.codebook = codebook

    def fit(self, X: Any, y: Any = None) -> Self:
        check_share("threshold", self.threshold)
        check_choice("keep setting", self.keep, ("outcome", "first"))
        frame = checked_frame(self, X, reset=True)
        table, bins = decile_table(frame, self.codebook)
        sets = [_level_sets(row, column.size) for row, column in zip(table, bins, strict=True)]
        starts = np.cumsum([0, *map(len, sets)])
        matrix = _all_pairs(np.concatenate(sets), starts)
        self.matrix_ = pd.DataFrame(matrix, index=frame.columns, columns=frame.columns)
        self._drop(self._repeats(self._best_first(frame, sets, y), matrix, sets))
        return self

    def _best_first(self, frame: pd.DataFrame, sets: list[NDArray[np.uint64]], y: Any) -> list[int]:
        names = self.columns_
        if self.keep == "first":
            place = {name: index for index, name in enumerate(self.codebook or ())}
            return sorted(range(len(names)), key=lambda i: place.get(names[i], len(place)))
        classes, labels, _ = checked_labels(self, frame, y)
        outcome = _level_sets(labels, len(classes))
        tests = [_chi_square(_crosstab(levels, outcome)) for levels in sets]
        # Rounded, so that a recoded copy ties whatever the order of summation.
        excess = [round(chi2 - (rows - 1) * (columns - 1), 6) for chi2, _, rows, columns in tests]
        return sorted(range(len(names)), key=lambda i: (-excess[i], names[i]))

    def _repeats(
        self, order: list[int], matrix: NDArray[np.float64], sets: list[NDArray[np.uint64]]
    ) -> dict[str, str]:
        alpha = _ALPHA / max(1, len(order) * (len(order) - 1) // 2)
        kept = np.empty(0, dtype=np.intp)
        reasons = {}
        for column in order:
            close = kept[matrix[column, kept] > self.threshold]
            for other in close[np.argsort(-matrix[column, close], kind="stable")]:
                if _is_good_evidence(sets[column], sets[other], alpha):
                    reasons[self.columns_[column]] = (
                        f"repeats {self.columns_[other]} (Cramér's V {matrix[column, other]:.2f})"
                    )
                    break
            else:
                kept = np.append(kept, column)
        return reasons

    def _plotted(self) -> tuple[pd.Series, str, float | None]:
        others = self.matrix_.mask(np.eye(len(self.matrix_), dtype=bool))
        return others.max(), "Highest Cramér's V with another column", self.threshold

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.keep == "outcome"
        return tags


def _level_sets(codes: NDArray[Any], size: int) -> NDArray[np.uint64]:
    return pack(codes == np.arange(size, dtype=codes.dtype)[:, None])


def _is_good_evidence(dropped: NDArray[np.uint64], kept: NDArray[np.uint64], alpha: float) -> bool:
    counts = _crosstab(dropped, kept)
    chi2, shared, rows, columns = _chi_square(counts)
    commonest = max(counts.sum(axis=0).max(), counts.sum(axis=1).max())
    return bool(
        2 * shared >= np.bitwise_count(dropped).sum()
        and shared - commonest >= _MIN_DIFFERING
        and chdtrc((rows - 1) * (columns - 1), chi2) < alpha
    )


@kernel
def _crosstab(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.int64]:
    counts = np.empty((len(first), len(second)), dtype=np.int64)
    for i in range(len(first)):
        for j in range(len(second)):
            count = 0
            for word in range(first.shape[1]):
                count += popcount(first[i, word] & second[j, word])
            counts[i, j] = count
    return counts


@kernel
def _chi_square(counts: NDArray[np.int64]) -> tuple[float, int, int, int]:
    """Return Pearson's statistic, the total, and the numbers of rows and columns not empty."""
    column_sums = np.zeros(counts.shape[1], dtype=np.int64)
    total, rows, columns, ratio = 0, 0, 0, 0.0
    for j in range(counts.shape[1]):
        for i in range(counts.shape[0]):
            column_sums[j] += counts[i, j]
        total += column_sums[j]
        columns += column_sums[j] > 0
    for i in range(counts.shape[0]):
        row_sum, part = 0, 0.0
        for j in range(counts.shape[1]):
            row_sum += counts[i, j]
            part += counts[i, j] ** 2 / max(column_sums[j], 1)
        rows += row_sum > 0
        ratio += part / max(row_sum, 1)
    return total * (ratio - 1), total, rows, columns


@kernel
def _all_pairs(sets: NDArray[np.uint64], starts: NDArray[np.int64]) -> NDArray[np.float64]:
    n_columns = len(starts) - 1
    matrix = np.empty((n_columns, n_columns))
    for a in range(n_columns):
        for b in range(a + 1):
            counts = _crosstab(sets[starts[a] : starts[a + 1]], sets[starts[b] : starts[b + 1]])
            chi2, n, rows, columns = _chi_square(counts)
            v = np.nan
            if min(rows, columns) > 1 and n > max(rows, columns):
                phi2 = max(0.0, chi2 / n - (rows - 1) * (columns - 1) / (n - 1))
                size = min(rows - (rows - 1) ** 2 / (n - 1), columns - (columns - 1) ** 2 / (n - 1))
                v = min(1.0, np.sqrt(phi2 / (size - 1)))
            matrix[a, b] = matrix[b, a] = v
    return matrix
