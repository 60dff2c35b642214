"""A binned table as sets of rows, and the best Gini split of a node on it.

A node is a whole-number weight for each row, held as (bit planes, words).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import inner
from rulekit.forest.binning import MISSING
from rulekit.forest.bitsets import pack, popcount

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]

LEAF = -1
_CELLS_PER_BLOCK = 2**19
_SMALLEST_NODE = 6
"""A node of less weight than this is not split."""


class BitTable(NamedTuple):
    """Each class has words of its own, from ``class_starts``.

    Set ``first_set[column] + b`` holds the rows in bin ``b`` or above, and its number names that
    split. So a column's first set holds the rows where it is observed.
    """

    sets: Words
    first_set: Integers
    has_missing: NDArray[np.bool_]
    class_starts: Words


def bit_table(
    binned: NDArray[np.uint8], sizes: Sequence[int], labels: NDArray[np.integer]
) -> tuple[BitTable, Integers]:
    """Lay out (columns, rows) bins, and return each row's bit too. Its ``labels`` ascend."""
    class_sizes = np.bincount(labels)
    class_starts = np.r_[0, np.cumsum(-(-class_sizes // 64))]
    padding = 64 * class_starts[:-1] - (np.cumsum(class_sizes) - class_sizes)
    places = np.arange(len(labels)) + np.repeat(padding, class_sizes)
    padded = np.full((len(binned), 64 * class_starts[-1]), MISSING, dtype=np.uint8)
    padded[:, places] = binned
    first_set, has_missing = np.r_[0, np.cumsum(sizes)], (binned == MISSING).any(axis=1)
    sets = nested_sets(padded, sizes)
    return BitTable(sets, first_set, has_missing, class_starts.astype(np.uint64)), places


def nested_sets(binned: NDArray[np.uint8], sizes: Sequence[int]) -> Words:
    shifted = binned + np.uint8(1)  # which wraps a missing value round to zero
    columns = np.repeat(np.arange(len(sizes)), sizes)
    levels = (np.arange(len(columns)) - np.searchsorted(columns, columns)).astype(np.uint8)
    n_blocks = 1 + len(columns) * binned.shape[1] // _CELLS_PER_BLOCK
    blocks = np.array_split(np.arange(len(columns)), n_blocks)
    return np.vstack([pack(shifted[columns[each]] > levels[each, None]) for each in blocks])


def planes_for(largest: int) -> int:
    """Return how many bit planes hold weights up to ``largest``. They are counted in threes."""
    return -(-largest.bit_length() // 3) * 3


def new_counts(table: BitTable) -> Integers:
    """Return scratch with a row for each set of a column: its count in each class, then in all."""
    return np.empty((MISSING + 1, len(table.class_starts)), np.int64)


@inner
def best_split(
    table: BitTable, node: Words, columns: Integers, counts: Integers
) -> tuple[np.int64, np.int64, float]:
    """Return the best split or ``LEAF``, its column, and its gain where that is observed.

    Ties go to the first column, then to the lowest cut.
    """
    sets, first_set, has_missing, class_starts = table
    total, whole = len(class_starts) - 1, len(counts) - 1
    best, best_column, best_gain = np.int64(LEAF), np.int64(0), -1.0
    count(node, node, best, class_starts, counts, whole)
    for k in range(total):
        if counts[whole, total] < _SMALLEST_NODE or counts[whole, k] == counts[whole, total]:
            return best, best_column, best_gain
    for column in columns:
        first, size = first_set[column], first_set[column + 1] - first_set[column]
        observed = 0 if has_missing[column] else whole
        below, n_before = -1, counts[whole, total]
        for level in range(0 if has_missing[column] else 1, size + 1):
            n_above = 0
            if level < size:
                count(node, sets, first + level, class_starts, counts, level)
                n_above = counts[level, total]
            if level and n_above < n_before:  # the bin before is occupied
                if below >= 0:
                    gain = _gain(counts, observed, level - 1)
                    if gain > best_gain:
                        best, best_column, best_gain = first + (below + level) // 2, column, gain
                below = level - 1
            n_before = n_above
            if not n_above:
                break
    return best, best_column, best_gain


@inner(forceinline=True)
def count(
    node: Words, sets: Words, which: int, class_starts: Words, counts: Integers, into: int
) -> None:
    """Weigh by class the node's rows in set ``which``, or all of them if that is negative."""
    everyone, total = np.uint64(which >> 63), 0
    for k in range(len(class_starts) - 1):
        weight = 0
        for plane in range(0, len(node), 3):
            part = 0
            # Unsigned indices need no check for wrapping round, so this loop is vectorised.
            for word in range(class_starts[k], class_starts[k + 1]):
                members = sets[which, word] | everyone
                part += popcount(node[plane, word] & members)
                part += popcount(node[plane + 1, word] & members) << 1
                part += popcount(node[plane + 2, word] & members) << 2
            weight += part << plane
        counts[into, k] = weight
        total += weight
    counts[into, len(class_starts) - 1] = total


@inner(forceinline=True, error_model="numpy")
def _gain(counts: Integers, parent: int, right: int) -> float:
    """Return the fall in Gini impurity, times the weight, when ``right`` leaves ``parent``."""
    total = counts.shape[1] - 1
    n, n_right = float(counts[parent, total]), float(counts[right, total])
    squares = 0.0
    for k in range(total):
        squares += (counts[right, k] * n - counts[parent, k] * n_right) ** 2
    return squares / (n * n_right * (n - n_right))
