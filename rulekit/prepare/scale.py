"""A common scale for measurements and yes/no items."""

from typing import Any, Self

import numpy as np
from sklearn.preprocessing import StandardScaler


class BalancedScaler(StandardScaler):
    """Standardise, but scale a two-valued column as if its values were equally common.

    By its own small deviation, a rare "yes" would lie many units from "no" and swamp every
    distance. Up to a common factor, this is Gelman's (2008) scaling by two standard deviations.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        values = np.asarray(X, dtype=float)
        low, high = values.min(axis=0), values.max(axis=0)
        two_valued = ((values == low) | (values == high)).all(axis=0) & (low < high)
        self.scale_: Any = np.where(two_valued, (high - low) / 2, self.scale_)
        return self
