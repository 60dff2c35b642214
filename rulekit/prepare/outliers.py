"""Rare levels and far-out measurements."""

from typing import Any, Self

import numpy as np
import pandas as pd

from rulekit._validation import check_choice, check_share, checked_frame
from rulekit.cohort.codebook import Codebook, Level
from rulekit.prepare.base import FrameTransformer
from rulekit.prepare.columns import (
    ABSENT,
    UNSEEN,
    kind_of,
    level_counts,
    level_places,
    numbers_of,
)

METHODS = ("pool", "mode", "none")
POOLED = "(rare)"
_FENCE_IQRS = 1.5


class OutlierHandler(FrameTransformer):
    """Merge rare levels, and clip continuous columns at the 1.5 IQR fences unless the IQR is zero.

    Missing values stay missing. Put this before an imputer, whose filled values narrow the IQR.

    Parameters
    ----------
    codebook : mapping of str to Variable, optional
        Gives each column's kind, as ``cohort.codebook`` does. Otherwise it is inferred.
    method : {"pool", "mode", "none"}
        ``pool`` merges rare and unseen nominal levels into the level ``(rare)``, and leaves ordinal
        columns and clinical scores alone. ``mode`` follows Alatrany et al. (2024): a rare level of
        any discrete column becomes the commonest one, so severe can become normal, and scores are
        clipped too. ``none`` changes nothing.
    rare_share : float
        A level is rare under this share of the observed values. The commonest never is.

    Attributes
    ----------
    fences_ : dict
        The lowest and highest value left in each clipped column.
    common_ : dict
        The levels left alone in each column whose other levels are replaced.
    replacements_ : dict
        What those other levels become.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"weight": [*range(60, 72), 700]})
    >>> OutlierHandler().fit(X).fences_
    {'weight': (54.0, 78.0)}
    """

    def __init__(
        self, codebook: Codebook | None = None, method: str = "pool", rare_share: float = 0.03
    ) -> None:
        self.codebook = codebook
        self.method = method
        self.rare_share = rare_share

    def fit(self, X: Any, y: Any = None) -> Self:
        check_choice("outlier method", self.method, METHODS)
        check_share("rare_share", self.rare_share)
        frame = checked_frame(self, X, reset=True)
        self.fences_: dict[str, tuple[float, float]] = {}
        self.common_: dict[str, list[Level]] = {}
        self.replacements_: dict[str, Level] = {}
        self.nominal_: set[str] = set()
        if self.method == "none":
            return self
        for name, values in frame.dropna(axis="columns", how="all").items():
            kind = kind_of(values, self.codebook)
            if kind == "nominal":
                self.nominal_.add(name)
            if kind == "continuous":
                self._fit_fences(name, values)
            elif kind == "nominal" or self.method == "mode":
                self._fit_levels(name, values)
        return self

    def _fit_fences(self, name: str, values: pd.Series) -> None:
        variable = (self.codebook or {}).get(name)
        if variable and variable.is_score and self.method == "pool":
            return
        lower, upper = np.nanquantile(values.to_numpy(), [0.25, 0.75]).tolist()
        if reach := _FENCE_IQRS * (upper - lower):
            self.fences_[name] = (lower - reach, upper + reach)

    def _fit_levels(self, name: str, values: pd.Series) -> None:
        levels, counts = level_counts(values)
        common = (counts / counts.sum() >= self.rare_share) | (counts == counts.max())
        self.common_[name] = [levels[place] for place in np.flatnonzero(common)]
        self.replacements_[name] = POOLED if self.method == "pool" else levels[counts.argmax()]

    def _transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = {name: self._handled(name, values) for name, values in frame.items()}
        return pd.DataFrame(columns, index=frame.index)

    def _handled(self, name: str, values: pd.Series) -> Any:
        if name in self.fences_:
            return np.clip(numbers_of(values), *self.fences_[name])
        if name not in self.common_:
            return values.array
        replacement = self.replacements_[name]
        if name not in self.nominal_:
            numbers = numbers_of(values)
            stays = np.isin(numbers, self.common_[name]) | np.isnan(numbers)
            return np.where(stays, numbers, replacement)
        levels = list(dict.fromkeys([*self.common_[name], replacement]))
        places = level_places(values, levels)
        places[places == UNSEEN] = levels.index(replacement)
        return pd.Categorical.from_codes(np.where(places == ABSENT, -1, places), levels)
