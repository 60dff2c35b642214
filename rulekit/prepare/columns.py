"""A column's kind, levels and bins, from its codebook entry or else from its values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import sorted_levels
from rulekit.cohort.codebook import Codebook, Kind, Level
from rulekit.errors import InputError
from rulekit.forest.binning import DECILES, DISCRETE_LIMIT, MISSING, ColumnBins, fit_column

ABSENT = -2
UNSEEN = -1


def is_category(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def declared_kind(values: pd.Series, codebook: Codebook | None) -> Kind | None:
    """Return the kind that the dtype or the codebook states, if either does."""
    if is_category(values):
        return "nominal"
    variable = (codebook or {}).get(str(values.name))
    return variable.kind if variable else None


def kind_of(values: pd.Series, codebook: Codebook | None) -> Kind:
    """Return the declared kind. Other numbers are ordinal up to ten values, then continuous."""
    return declared_kind(values, codebook) or (
        "ordinal" if values.nunique() <= DISCRETE_LIMIT else "continuous"
    )


def level_counts(values: pd.Series) -> tuple[list[Level], NDArray[np.intp]]:
    """Return the observed values in sorted order, numbers before text, and their counts."""
    if not is_category(values):
        numbers = values.to_numpy()
        distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
        return distinct.tolist(), counts
    cells = values.array
    counts = np.bincount(cells.codes[cells.codes >= 0], minlength=len(cells.categories))
    seen = {level: n for level, n in zip(cells.categories.tolist(), counts, strict=True) if n}
    levels = sorted_levels(seen)
    return levels, np.array([seen[level] for level in levels], dtype=np.intp)


def level_places(values: pd.Series, levels: Sequence[Level]) -> NDArray[np.intp]:
    """Return each value's place in ``levels``: ``ABSENT`` if missing, ``UNSEEN`` if not listed."""
    cells = values.array if is_category(values) else pd.Categorical(values)
    place = {level: index for index, level in enumerate(levels)}
    places = [place.get(level, UNSEEN) for level in cells.categories]
    return np.array([*places, ABSENT])[cells.codes]  # a missing cell's code is -1


def numbers_of(values: pd.Series) -> NDArray[np.float64]:
    """Return a column that held numbers in training, refusing one that now holds text."""
    try:
        return values.to_numpy(dtype=np.float64)
    except ValueError:
        raise InputError(
            f"Column {values.name!r} held numbers in training and now holds text. "
            "Make those cells numbers, or missing."
        ) from None


def decile_table(
    frame: pd.DataFrame, codebook: Codebook | None
) -> tuple[NDArray[np.uint8], list[ColumnBins]]:
    """Return the (columns, rows) table of native levels, or deciles if continuous, and its bins."""
    columns = [values for _, values in frame.items()]
    bins = [_column_bins(values, codebook) for values in columns]
    return np.stack(list(map(ColumnBins.assign, bins, columns))), bins


def _column_bins(values: pd.Series, codebook: Codebook | None) -> ColumnBins:
    kind = declared_kind(values, codebook)
    if kind == "nominal":
        return fit_column(values if is_category(values) else values.astype("category"))
    levels, counts = level_counts(values)
    if len(levels) <= (MISSING - 1 if kind == "ordinal" else DISCRETE_LIMIT):
        return ColumnBins(str(values.name), tuple(map(float, levels[1:])))
    # A value that fills a decile ends its bin, or a marker that is 95% zero would have no cut.
    after_spikes = np.array(levels[1:])[counts[:-1] * DECILES >= counts.sum()]
    deciles = fit_column(values).cuts
    return ColumnBins(str(values.name), tuple(np.union1d(deciles, after_spikes)))
