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
        matrix = _all_pairs(sets)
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
        starts = np.cumsum([0, *map(len, sets[:-1])])
        chi2, _, rows, columns = _chi_squares(_crosstab(outcome, np.concatenate(sets)), starts)
        # Rounded, so that a recoded copy ties whatever the order of summation.
        excess = (chi2 - (rows - 1) * (columns - 1)).round(6)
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
    return pack(codes == np.arange(max(size, 1), dtype=codes.dtype)[:, None])


def _is_good_evidence(dropped: NDArray[np.uint64], kept: NDArray[np.uint64], alpha: float) -> bool:
    counts = _crosstab(dropped, kept)
    chi2, shared, rows, columns = np.ravel(_chi_squares(counts, [0]))
    commonest = max(counts.sum(axis=0).max(), counts.sum(axis=1).max())
    return bool(
        2 * shared >= np.bitwise_count(dropped).sum()
        and shared - commonest >= _MIN_DIFFERING
        and chdtrc((rows - 1) * (columns - 1), chi2) < alpha
    )


def _crosstab(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.float64]:
    counts = np.empty((len(first), len(second)))
    _count_pairs(first, second, counts)
    return counts


@kernel
def _count_pairs(
    first: NDArray[np.uint64], second: NDArray[np.uint64], counts: NDArray[np.float64]
) -> None:
    for i in range(len(first)):
        for j in range(len(second)):
            count = 0
            for word in range(first.shape[1]):
                count += popcount(first[i, word] & second[j, word])
            counts[i, j] = count


def _chi_squares(counts: NDArray[np.float64], starts: Any) -> tuple[NDArray[np.float64], ...]:
    """Return Pearson's statistic, the total, and the numbers of rows and columns not empty.

    ``counts`` holds tables side by side, which begin at ``starts``.
    """
    column_sums, row_sums = counts.sum(axis=0), np.add.reduceat(counts, starts, axis=1)
    parts = np.add.reduceat(counts**2 / np.maximum(column_sums, 1), starts, axis=1)
    ratio, total = (parts / np.maximum(row_sums, 1)).sum(axis=0), row_sums.sum(axis=0)
    rows, columns = (row_sums > 0).sum(axis=0), np.add.reduceat(column_sums > 0, starts)
    return total * (ratio - 1), total, rows, columns


def _all_pairs(sets: list[NDArray[np.uint64]]) -> NDArray[np.float64]:
    joined, starts = np.concatenate(sets), np.cumsum([0, *map(len, sets)])
    matrix = np.empty((len(sets), len(sets)))
    for place, levels in enumerate(sets):
        counts = _crosstab(levels, joined[: starts[place + 1]])
        chi2, n, rows, columns = _chi_squares(counts, starts[: place + 1])
        is_defined = (np.minimum(rows, columns) > 1) & (n > np.maximum(rows, columns))
        n = np.where(is_defined, n, np.nan)
        phi2 = np.maximum(0, chi2 / n - (rows - 1) * (columns - 1) / (n - 1))
        size = np.minimum(rows - (rows - 1) ** 2 / (n - 1), columns - (columns - 1) ** 2 / (n - 1))
        v = np.minimum(1, np.sqrt(phi2 / (size - 1)))
        matrix[place, : place + 1] = matrix[: place + 1, place] = v
    return matrix
