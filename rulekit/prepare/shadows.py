"""The forests of Boruta's rounds, on the variables and on shuffled copies of them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.forest.binning import MISSING, ColumnBins
from rulekit.forest.bit_table import Integers, Words, bit_table, nested_sets, planes_for
from rulekit.forest.bitsets import pack
from rulekit.forest.gains import MOST_WORDS, WeightedRows, summed_gains

_MIN_SHADOWS = 5
_TREES_PER_JOB, _TREES_PER_SAMPLE = 50, 10
_MOST_UNITS = 2**18 - 1


class ShadowForest:
    """Every variable has a shadow in every round, rejected or not, so that the bar never drops.

    ``binned`` is (variables, rows), and ``weights`` are positive.
    """

    def __init__(
        self,
        binned: NDArray[np.uint8],
        bins: Sequence[ColumnBins],
        labels: NDArray[np.integer],
        weights: Floats,
        rng: np.random.Generator,
    ) -> None:
        self.n_variables, self._rng = len(bins), rng
        order = np.lexsort((rng.random(len(labels)), labels))  # so a word is a random sample
        columns = [_columns(codes, each) for codes, each in zip(binned, bins, strict=True)]
        binned = np.vstack([codes for codes, _ in columns])
        sizes = [size for codes, size in columns for _ in codes]
        real, places = bit_table(binned.take(order, axis=1), sizes, labels[order])
        n_bits = 64 * real.sets.shape[1]
        self._real, self._binned, self._sizes = real.sets, binned, sizes
        self._row_at = np.zeros(n_bits, np.intp)
        self._row_at[places] = np.arange(len(places))
        self._copies = -(-_MIN_SHADOWS // len(bins))
        times = 1 + self._copies
        self._rows = WeightedRows(
            real._replace(
                first_set=np.cumsum([0, *sizes * times]),
                has_missing=np.tile(real.has_missing, times),
            ),
            _planes(np.bincount(places, _units(weights[order], rng), n_bits).astype(np.int64)),
            np.cumsum([0, *[len(codes) for codes, _ in columns] * times]),
        )

    def gains(
        self, active: Integers, n_trees: int, out_of_bag: bool, mapper: Callable[..., Any] = map
    ) -> tuple[Floats, Floats]:
        """Return the mean gains of the ``active`` variables, and those of fresh shadows."""
        rng, n_words = self._rng, self._real.shape[1]
        sets = np.vstack([self._real, *(self._shadows() for _ in range(self._copies))])
        rows = self._rows._replace(table=self._rows.table._replace(sets=sets))
        variables = np.r_[active, self.n_variables : len(rows.first_column) - 1]
        bags = rng.integers(2**64, size=(n_trees, min(n_words, MOST_WORDS)), dtype=np.uint64)
        size = _TREES_PER_JOB if n_words <= MOST_WORDS else _TREES_PER_SAMPLE
        jobs = (
            (rows.sampled(rng), variables, bags[start : start + size], out_of_bag, int(seed))
            for start in range(0, n_trees, size)
            for seed in [rng.integers(2**31)]
        )
        gains = np.sum(list(mapper(lambda job: summed_gains(*job), jobs)), axis=0) / n_trees
        return gains[active], gains[self.n_variables :]

    def _shadows(self) -> Words:
        """The shadows share one shuffle of the rows, which keeps their correlations."""
        rows = self._rng.permutation(self._binned.shape[1])[self._row_at]
        return nested_sets(self._binned.take(rows, axis=1), self._sizes)


def _columns(codes: NDArray[np.uint8], bins: ColumnBins) -> tuple[NDArray[np.uint8], int]:
    """Return a variable's ordered columns, and their number of bins. A level is yes or no."""
    if bins.levels is None or bins.size <= 2:
        return codes[None], max(bins.size, 1)
    is_level = codes == np.arange(bins.size, dtype=np.uint8)[:, None]
    return np.where(codes == MISSING, codes, is_level), 2


def _units(weights: Floats, rng: np.random.Generator) -> Floats:
    """Round the weights at random, to whole units of at most half the typical weight."""
    most = 2 ** planes_for(min(int(2 * weights.max() / np.median(weights)), _MOST_UNITS)) - 1
    return np.minimum(np.floor(weights / weights.max() * most + rng.random(len(weights))), most)


def _planes(units: Integers) -> Words:
    return pack(units >> np.arange(planes_for(int(units.max())))[:, None] & 1 == 1)
