"""Trees of depth two on bitsets. Only their splits are kept, which is all that SIRUS reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import inner, kernel
from rulekit.forest.binning import MISSING
from rulekit.forest.bitsets import pack, popcount

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]

LEAF = -1
_SMALLEST_NODE = 6
"""A node with fewer rows than this, repeats counted, is not split."""
_POOL_CELLS = 2**20


class BitTable(NamedTuple):
    """A binned table as sets of rows, each class in words of its own, with bootstraps to draw on.

    Set ``first_set[column] + b`` holds the rows in bin ``b`` or above, and its number names that
    split. So a column's first set holds the rows where it is observed. ``pool`` has bootstrap
    counts as (words, bit planes, replicates). A tree takes each word from a replicate of its own,
    which gives it a fresh sample for one random number per 64 rows.
    """

    sets: Words
    first_set: Integers
    has_missing: NDArray[np.bool_]
    class_starts: NDArray[np.uint64]
    pool: Words
    n_rows: int


def bit_table(
    binned: NDArray[np.uint8],
    sizes: Sequence[int],
    codes: NDArray[np.intp],
    weights: NDArray[np.float64],
    rng: np.random.Generator,
) -> BitTable:
    """Lay out (columns, rows) bins. A row is drawn ``weights`` times a tree, on average.

    Rows are sorted first, so the trees do not depend on the order that they came in.
    """
    order = np.lexsort((weights, *binned, codes))
    class_sizes = np.bincount(codes)
    class_starts = np.r_[0, np.cumsum(-(-class_sizes // 64))]
    padding = 64 * class_starts[:-1] - (np.cumsum(class_sizes) - class_sizes)
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) + np.repeat(padding, class_sizes)

    # Shifted by one, which wraps a missing value round to zero, where the padding is too.
    shifted = np.zeros((len(binned), 64 * class_starts[-1]), dtype=np.uint8)
    shifted[:, places] = binned + np.uint8(1)
    laid_out = np.zeros(shifted.shape[1])
    laid_out[places] = weights
    sets = [
        pack(column > np.arange(size, dtype=np.uint8)[:, None])
        for column, size in zip(shifted, sizes, strict=True)
    ]
    largest_count = int(weights.max() + 5 * np.sqrt(weights.max()))
    n_planes = -(-largest_count.bit_length() // 3) * 3
    n_replicates = int(np.clip(_POOL_CELLS // len(order), 64, 4096))
    pool = np.zeros((class_starts[-1], n_planes, n_replicates), dtype=np.uint64)
    _fill_pool(pool, laid_out, rng, np.zeros(n_replicates, np.uint64))
    first_set = np.r_[0, np.cumsum(sizes)]
    has_missing = (binned == MISSING).any(axis=1)
    starts = class_starts.astype(np.uint64)
    return BitTable(np.vstack(sets), first_set, has_missing, starts, pool, len(order))


def grow_trees(table: BitTable, n_trees: int, mtry: int, rng: np.random.Generator) -> Integers:
    """Return (trees, 3): the splits of the root, its left child and its right child, or ``LEAF``.

    Splits follow Gini gain among the rows where the column is observed, out of ``mtry`` columns
    drawn for each node. A row whose value is missing goes to neither child.
    """
    splits = np.full((n_trees, 3), LEAF, dtype=np.int64)
    if table.n_rows >= _SMALLEST_NODE:  # a sample's size varies, and could pass it by chance
        sample, node = np.empty((2, *table.pool.shape[1::-1]), np.uint64)
        columns = np.arange(len(table.first_set) - 1, dtype=np.int64)
        counts = np.empty((MISSING + 1, len(table.class_starts)), np.int64)
        _grow(table, mtry, rng, splits, (sample, node, columns, counts))
    return splits


@kernel
def _fill_pool(
    pool: Words, weights: NDArray[np.float64], rng: np.random.Generator, counts: Words
) -> None:
    """Deal each row's copies out over the replicates: near Poisson, and exact on average."""
    _, n_planes, n_replicates = pool.shape
    most = np.uint64(2**n_planes - 1)
    for row in range(len(weights)):
        for _ in range(int(weights[row] * n_replicates + rng.random())):
            counts[int(rng.random() * n_replicates)] += np.uint64(1)
        for plane in range(n_planes):
            words = pool[row // 64, plane]
            for replicate in range(n_replicates):
                bit = (min(counts[replicate], most) >> np.uint64(plane)) & np.uint64(1)
                words[replicate] |= bit << np.uint64(row % 64)
        for replicate in range(n_replicates):
            counts[replicate] = 0


@kernel
def _grow(
    table: BitTable,
    mtry: int,
    rng: np.random.Generator,
    splits: Integers,
    scratch: tuple[Words, Words, Integers, Integers],
) -> None:
    sets, first_set, pool = table.sets, table.first_set, table.pool
    n_words, n_planes, n_replicates = pool.shape
    sample, node, columns, counts = scratch
    for tree in range(len(splits)):
        for word in range(n_words):
            replicate = int(rng.random() * n_replicates)
            for plane in range(n_planes):
                sample[plane, word] = node[plane, word] = pool[word, plane, replicate]
        for place in range(3):
            for drawn in range(mtry):
                other = drawn + int(rng.random() * (len(columns) - drawn))
                columns[drawn], columns[other] = columns[other], columns[drawn]
            splits[tree, place] = _best_split(table, node, columns[:mtry], counts)
            root = splits[tree, 0]
            if root == LEAF or place == 2:
                break
            observed = 0
            for start in first_set:
                if start <= root:
                    observed = start
            for plane in range(n_planes):
                for word in range(n_words):
                    right = sets[root, word]
                    side = right if place else sets[observed, word] ^ right
                    node[plane, word] = sample[plane, word] & side


@inner
def _best_split(table: BitTable, node: Words, columns: Integers, counts: Integers) -> int:
    """Return the best split of the node. Ties go to the first column, then to the lowest cut.

    A row of ``counts`` is scratch for one set: its count in each class, then their sum.
    """
    sets, first_set, has_missing, class_starts, _, _ = table
    total, whole = len(class_starts) - 1, len(counts) - 1
    _count(node, node, np.int64(-1), class_starts, counts, whole)
    for k in range(total):
        if counts[whole, total] < _SMALLEST_NODE or counts[whole, k] == counts[whole, total]:
            return LEAF
    best, best_gain = LEAF, -1.0
    for column in columns:
        first, size = first_set[column], first_set[column + 1] - first_set[column]
        observed = 0 if has_missing[column] else whole
        for level in range(0 if has_missing[column] else 1, size):
            _count(node, sets, first + level, class_starts, counts, level)
        below, n_before = -1, counts[observed, total]
        for level in range(size):
            n_above = counts[level + 1, total] if level + 1 < size else 0
            if n_above < n_before:  # this bin is occupied
                if below >= 0:
                    gain = _gain(counts, observed, level)
                    if gain > best_gain:
                        best, best_gain = first + (below + level + 1) // 2, gain
                below, n_before = level, n_above
    return best


@inner(forceinline=True)
def _count(
    node: Words, sets: Words, which: int, class_starts: Words, counts: Integers, into: int
) -> None:
    """Count by class the node's rows in set ``which``, or all of them if that is negative."""
    everyone, total = np.uint64(which >> 63), 0
    for k in range(len(class_starts) - 1):
        count = 0
        for plane in range(0, len(node), 3):
            part = 0
            # Unsigned indices need no check for wrapping round, so this loop is vectorised.
            for word in range(class_starts[k], class_starts[k + 1]):
                members = sets[which, word] | everyone
                part += popcount(node[plane, word] & members)
                part += popcount(node[plane + 1, word] & members) << 1
                part += popcount(node[plane + 2, word] & members) << 2
            count += part << plane
        counts[into, k] = count
        total += count
    counts[into, len(class_starts) - 1] = total


@inner(forceinline=True)
def _gain(counts: Integers, parent: int, right: int) -> float:
    """Return the fall in Gini impurity, times the row count, when ``right`` leaves ``parent``."""
    total = counts.shape[1] - 1
    n, n_right = float(counts[parent, total]), float(counts[right, total])
    squares = 0.0
    for k in range(total):
        squares += (counts[right, k] * n - counts[parent, k] * n_right) ** 2
    return squares / (n * n_right * (n - n_right))
