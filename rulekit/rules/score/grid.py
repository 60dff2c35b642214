"""Each column as a few bins whose edges are round numbers."""

from dataclasses import dataclass
from math import floor, log10
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._compile import inner, kernel
from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats, sorted_levels
from rulekit.task.columns import with_columns

N_BINS = 16
"""The most bins of a column. Bin 0 holds those whose value is missing."""
_WINDOWS = np.r_[0.01, np.linspace(1 / 24, 23 / 24, 12), 0.99]
"""The quantiles between each two of which a continuous column has one cut."""


@dataclass(frozen=True)
class Grid:
    """A table as small integers.

    Attributes
    ----------
    codes : (columns, people)
    cuts : (columns, N_BINS)
        Each bin's lower bound, which it includes. Infinite past the column's last bin.
    unroundness : (columns, N_BINS)
        The log of how much finer a cut is than the spacing of its neighbours: 0 for 75, not 77.
    counts, medians : (columns, N_BINS)
        The rows in each bin, with none in bin 0, and their middle value.
    people : (columns, N_BINS)
        The same counts, where each of a person's rows is only its share of that person.
    levels : dict
        For each nominal column, the levels that each bin holds.
    """

    variables: list[str]
    codes: NDArray[np.uint8]
    cuts: Floats
    unroundness: Floats
    counts: Floats
    medians: Floats
    people: Floats
    levels: dict[int, list[list[Any]]]

    @classmethod
    def of(cls, X: pd.DataFrame, shares: Floats | None = None) -> "Grid":
        """Bin columns of float64 or category. ``shares`` is how much of a person each row is."""
        nominal = [place for place, kind in enumerate(X.dtypes) if kind != np.float64]
        levels = {place: _common_levels(X.iloc[:, place], shares) for place in nominal}
        if levels:
            X = with_columns(X, {X.columns[j]: _numbered(X.iloc[:, j], levels[j]) for j in levels})
        values = np.require(X.to_numpy().T, requirements="C")
        values.flags.writeable = False  # as pandas may give it, so that one compilation serves
        codes = np.zeros(values.shape, np.uint8)
        cuts, units, counts, medians = np.zeros((4, len(values), N_BINS))
        cuts[:] = np.inf
        starts = np.empty(len(X) + 1, np.int64)
        for j, column in enumerate(values):
            _place_cuts(np.sort(column), starts, cuts[j], units[j], counts[j], medians[j])
        _assign(values, cuts, codes)
        people = counts
        if shares is not None:
            people = np.array([np.bincount(bins, shares, N_BINS) for bins in codes]) * (counts > 0)
        unroundness = _unroundness(cuts, units)
        return cls(list(X.columns), codes, cuts, unroundness, counts, medians, people, levels)

    @property
    def smallest_band(self) -> int:
        return fewest_people(self.codes.shape[1])

    def can_be_cut(self) -> NDArray[np.bool_]:
        """Return which columns can make two bands that are large enough."""
        below = self.people.cumsum(axis=1)
        return (np.minimum(below, below[:, -1:] - below) >= self.smallest_band).any(axis=1)


def fewest_people(n: int) -> int:
    """Return how many a band must hold: ten, unless the whole table is tiny."""
    return max(1, min(FEWEST_PEOPLE, n // 4))


def _common_levels(values: pd.Series, shares: Floats | None) -> list[list[Any]]:
    """Return each bin's levels. The rarest share the last, and those of few people get none."""
    counts = values.value_counts()
    if shares is not None:
        counts = pd.Series(shares, values.index).groupby(values.array, observed=True).sum()
    counts = counts[counts >= fewest_people(len(values))].to_dict()
    common = sorted(sorted_levels(counts), key=lambda level: -counts[level])
    own, shared = common[: N_BINS - 2], common[N_BINS - 2 :]
    return [[], *([level] for level in own), shared]


def _numbered(values: pd.Series, levels: list[list[Any]]) -> Floats:
    bins = {level: place for place, held in enumerate(levels) for level in held}
    numbers = [bins.get(level, np.nan) for level in values.cat.categories]
    return np.array([*numbers, np.nan])[values.cat.codes]


def _unroundness(cuts: Floats, units: Floats) -> Floats:
    gaps = np.diff(np.where(np.isfinite(cuts), cuts, np.nan), prepend=np.nan, append=np.nan)
    spacing = np.fmax(gaps[:, 1:], gaps[:, :-1])
    return np.log(np.fmax(spacing / np.where(units > 0, units, np.inf), 1))


@kernel
def _place_cuts(
    ordered: Floats,
    starts: NDArray[np.int64],
    cuts: Floats,
    units: Floats,
    counts: Floats,
    medians: Floats,
) -> None:
    """Fill one column's bins from its sorted values: one for each value, or for each window."""
    n, distinct, previous = 0, 0, -np.inf
    while n < len(ordered) and ordered[n] >= previous:  # NaN sorts last
        starts[distinct] = n
        distinct += ordered[n] > previous
        previous = ordered[n]
        n += 1
    starts[distinct] = n
    # A value that many share counts as one window at most, or zeros would use up the cuts.
    most, total = n // 12 + 1, 0
    for rank in range(distinct):
        total += min(starts[rank + 1] - starts[rank], most)
    cuts[0] = cuts[1] = -np.inf
    last, window, mass, low = 1, 0, 0, np.nan
    for rank in range(distinct):
        value = ordered[starts[rank]]
        mass += min(starts[rank + 1] - starts[rank], most)
        is_edge = distinct < N_BINS
        while window < len(_WINDOWS) and mass >= _WINDOWS[window] * total:
            window, is_edge = window + 1, True
        if is_edge and low < value:
            last += 1
            cuts[last], units[last] = _roundest(low, value, distinct < N_BINS)
        low = value if is_edge else low
    rank = 0
    for place in range(1, last + 1 if n else 0):
        first = starts[rank]
        while rank < distinct and (place == last or ordered[starts[rank]] < cuts[place + 1]):
            rank += 1
        counts[place], medians[place] = starts[rank] - first, ordered[(first + starts[rank]) // 2]


@inner
def _roundest(low: float, high: float, is_level: bool) -> tuple[float, float]:
    """Return the roundest number over ``low`` and up to ``high``, and the unit that it is round in.

    Where ``high`` is a level of a scale and has at most four digits, it is its own cut.
    """
    top = floor(log10(max(abs(low), abs(high), 1e-290))) + 1
    if is_level and high != 0:
        scale = 10.0 ** float(max(4 - top, 0))
        if np.rint(high * scale) / scale == high:
            return high, np.inf
    for rung in range(32):
        power, size = top - (rung + 1) // 2, 5.0 if rung % 2 else 1.0
        # Dividing by a power of ten gives the float that the decimal is read as.
        above, below = size * 10.0 ** float(max(power, 0)), 10.0 ** float(max(-power, 0))
        cut = np.rint((low / 2 + high / 2) * below / above) * above / below
        if not low < cut <= high:
            cut = np.rint(high * below / above) * above / below
        if low < cut <= high:
            return cut + 0.0, above / below
    return high, high - low


@kernel
def _assign(values: Floats, cuts: Floats, codes: NDArray[np.uint8]) -> None:
    for column in range(len(values)):
        numbers, bins = values[column], codes[column]
        for place in range(1, N_BINS):
            cut = cuts[column, place]
            if cut < np.inf:
                for row in range(len(numbers)):
                    bins[row] += numbers[row] >= cut
