"""Nominal columns as indicators, for models that take only numbers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import checked_frame
from rulekit.cohort.codebook import Codebook, Level
from rulekit.prepare.base import FrameTransformer
from rulekit.prepare.columns import ABSENT, declared_kind, level_counts, level_places, numbers_of


class Encoder(FrameTransformer):
    """Replace each nominal column, where it stands, by a 0/1 column for each training level.

    A level that training never saw is 0 in all of them, and a missing value stays missing.

    Parameters
    ----------
    codebook : mapping of str to Variable, optional
        Gives each column's kind, as ``cohort.codebook`` does. Otherwise it is inferred.

    Attributes
    ----------
    levels_ : dict
        The levels of each nominal column.
    names_ : list of str
        The output columns. An indicator is named like ``RACE=2``.
    sources_ : list of str
        The variable behind each output column.

    Examples
    --------
    >>> import pandas as pd
    >>> Encoder().fit_transform(pd.DataFrame({"age": [70, 81], "sex": ["F", "M"]}))
        age  sex=F  sex=M
    0  70.0    1.0    0.0
    1  81.0    0.0    1.0
    """

    def __init__(self, codebook: Codebook | None = None) -> None:
        self.codebook = codebook

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = checked_frame(self, X, reset=True)
        self.levels_ = {
            name: level_counts(values)[0]
            for name, values in frame.items()
            if declared_kind(values, self.codebook) == "nominal"
        }
        self.sources_ = [name for name in frame for _ in self.levels_.get(name, [name])]
        self.names_ = self._names(self.columns_)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array(self._names(super().get_feature_names_out(input_features)), dtype=object)

    def _names(self, inputs: Any) -> list[str]:
        names, taken = [], set(inputs)
        for column, name in zip(self.columns_, inputs, strict=True):
            if column not in self.levels_:
                names.append(name)
            for level in self.levels_.get(column, ()):
                indicator = f"{name}={_level_text(level)}"
                while indicator in taken:
                    indicator += "'"
                taken.add(indicator)
                names.append(indicator)
        return names

    def _transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        block = np.empty((len(self.names_), len(frame)))
        start = 0
        for name, values in frame.items():
            if name in self.levels_:
                places = level_places(values, self.levels_[name])
                stop = start + len(self.levels_[name])
                block[start:stop] = places == np.arange(stop - start)[:, None]
                block[start:stop, places == ABSENT] = np.nan
            else:
                stop = start + 1
                block[start] = numbers_of(values)
            start = stop
        return pd.DataFrame(block.T, index=frame.index, columns=self.names_, copy=False)


def _level_text(level: Level) -> str:
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)
