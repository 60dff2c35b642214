"""What the transformers share: DataFrames in and out, and a reason for each dropped column."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rulekit._plotting import BLUE, GREY, INK, bars
from rulekit._validation import checked_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 30


class FrameTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Takes a DataFrame or an array, with missing values and text, and returns a DataFrame."""

    def transform(self, X: Any) -> pd.DataFrame:
        """Apply what ``fit`` learned. No row's result depends on the other rows of ``X``."""
        check_is_fitted(self)
        return self._transform(checked_frame(self, X, reset=False))

    def _transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class ColumnSelector(FrameTransformer):
    """Keeps some columns, with their values untouched.

    Attributes:
        selected_: The kept columns, in the table's order.
        dropped_: Why each other column went.
    """

    def get_support(self) -> NDArray[np.bool_]:
        """Return which input columns are kept."""
        check_is_fitted(self)
        return np.array([name not in self.dropped_ for name in self.columns_])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return super().get_feature_names_out(input_features)[self.get_support()]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw what the selection rests on, for the 30 columns that have most of it.

        Kept columns are blue and dropped ones grey. A dashed line marks the threshold.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        check_is_fitted(self)
        values, label, threshold = self._plotted()
        shown = values.fillna(0).nlargest(_MOST_BARS)
        if len(shown) < len(values):
            label += f" (highest {len(shown)} of {len(values):,})"
        colours = [GREY if name in self.dropped_ else BLUE for name in shown.index]
        label += "\nBlue: kept. Grey: dropped."
        ax = bars(list(shown.index), shown.tolist(), label, ax, colours=colours)
        if threshold is not None:
            ax.axvline(threshold, color=INK, linestyle="--", linewidth=1)
        return ax

    def _plotted(self) -> tuple[pd.Series, str, float | None]:
        """Return a measure of each column, its name, and the threshold that it is held against."""
        raise NotImplementedError

    def _drop(self, reasons: dict[str, str]) -> None:
        self.dropped_ = {name: reasons[name] for name in self.columns_ if name in reasons}
        self.selected_ = [name for name in self.columns_ if name not in reasons]

    def _transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[self.selected_]
