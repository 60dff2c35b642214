"""Columns and rows that hold too little to learn from."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import as_frame, check_count, check_share, checked_frame
from rulekit.prepare.base import ColumnSelector
from rulekit.prepare.columns import level_counts


class ColumnFilter(ColumnSelector):
    """Drop columns that are mostly missing or nearly constant.

    Parameters
    ----------
    max_missing : float
        Drop a column whose missing share is over this.
    min_differing : int
        Drop a column in which fewer people differ from the commonest value. A missing value does
        not count as differing.
    max_same : float, optional
        Drop a column whose commonest value holds at least this share of the observed values. Off by
        default, because it deletes rare items that mark high risk.

    Attributes
    ----------
    selected_ : list of str
        The kept columns.
    dropped_ : dict
        Why each other column went.
    missing_ : Series
        Each column's share of missing values.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(60, 80), "site": "Lund"})
    >>> ColumnFilter().fit(X).dropped_
    {'site': 'the same value for everyone'}
    """

    def __init__(
        self, max_missing: float = 0.5, min_differing: int = 10, max_same: float | None = None
    ) -> None:
        self.max_missing = max_missing
        self.min_differing = min_differing
        self.max_same = max_same

    def fit(self, X: Any, y: Any = None) -> Self:
        check_share("max_missing", self.max_missing)
        check_count("min_differing", self.min_differing, 0)
        check_share("max_same", self.max_same or 0)
        frame = checked_frame(self, X, reset=True)
        self.missing_ = frame.isna().mean()
        self._drop({name: why for name, values in frame.items() if (why := self._fault(values))})
        return self

    def _plotted(self) -> tuple[pd.Series, str, float | None]:
        return self.missing_, "Share missing", self.max_missing

    def _fault(self, values: pd.Series) -> str | None:
        _, counts = level_counts(values)
        observed = counts.sum()
        if not observed:
            return "no values"
        if (missing := (len(values) - observed) / len(values)) > self.max_missing:
            return f"{missing:.1%} missing (the limit is {100 * self.max_missing:g}%)"
        if observed - counts.max() < self.min_differing:
            if len(counts) == 1:
                return "the same value for everyone"
            return f"fewer than {self.min_differing} people differ from the commonest value"
        if self.max_same is not None and (same := counts.max() / observed) >= self.max_same:
            return f"{same:.1%} have the same value (the limit is {100 * self.max_same:g}%)"
        return None


def sparse_rows(X: Any, max_missing: float = 0.5) -> NDArray[np.bool_]:
    """Return True for each row whose share of missing values is over ``max_missing``."""
    check_share("max_missing", max_missing)
    return as_frame(X).isna().to_numpy().mean(axis=1) > max_missing
