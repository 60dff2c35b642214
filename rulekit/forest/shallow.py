"""Trees of depth two on bitsets. Only their splits are kept, which is all that SIRUS reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import kernel
from rulekit.forest.bit_table import (
    LEAF,
    BitTable,
    Integers,
    Words,
    best_split,
    bit_table,
    new_counts,
    planes_for,
)

_FEWEST_ROWS = 6
_POOL_CELLS = 2**20


class Bootstraps(NamedTuple):
    """A table, with a ``pool`` of bootstrap counts as (words, bit planes, replicates).

    A tree takes each word from a replicate of its own, which gives it a fresh sample for one
    random number per 64 rows.
    """

    table: BitTable
    pool: Words
    n_rows: int


def bootstraps(
    binned: NDArray[np.uint8],
    sizes: Sequence[int],
    codes: NDArray[np.intp],
    weights: NDArray[np.float64],
    rng: np.random.Generator,
) -> Bootstraps:
    """Lay out (columns, rows) bins. A row is drawn ``weights`` times a tree, on average.

    Rows are sorted first, so the trees do not depend on the order that they came in.
    """
    order = np.lexsort((weights, *binned, codes))
    table, places = bit_table(binned[:, order], sizes, codes[order])
    n_words = table.sets.shape[1]
    n_planes = planes_for(int(weights.max() + 5 * np.sqrt(weights.max())))
    n_replicates = int(np.clip(_POOL_CELLS // len(order), 64, 4096))
    pool = np.zeros((n_words, n_planes, n_replicates), dtype=np.uint64)
    laid_out = np.bincount(places, weights[order], 64 * n_words)
    _fill_pool(pool, laid_out, rng, np.zeros(n_replicates, np.uint64))
    return Bootstraps(table, pool, len(order))


def grow_trees(drawn: Bootstraps, n_trees: int, mtry: int, rng: np.random.Generator) -> Integers:
    """Return (trees, 3): the splits of the root, its left child and its right child, or ``LEAF``.

    Splits follow Gini gain among the rows where the column is observed, out of ``mtry`` columns
    drawn for each node. A row whose value is missing goes to neither child.
    """
    table, pool, n_rows = drawn
    splits = np.full((n_trees, 3), LEAF, dtype=np.int64)
    if n_rows >= _FEWEST_ROWS:  # a sample's size varies, and could be enough by chance
        sample, node = np.empty((2, *pool.shape[1::-1]), np.uint64)
        columns = np.arange(len(table.first_set) - 1, dtype=np.int64)
        _grow(table, pool, mtry, rng, splits, (sample, node, columns, new_counts(table)))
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


@kernel(_nrt=False, error_model="numpy")  # as in Boruta's, so that the search compiles once
def _grow(
    table: BitTable,
    pool: Words,
    mtry: int,
    rng: np.random.Generator,
    splits: Integers,
    scratch: tuple[Words, Words, Integers, Integers],
) -> None:
    n_words, n_planes, n_replicates = pool.shape
    sample, node, columns, counts = scratch
    for tree in range(len(splits)):
        for word in range(n_words):
            replicate = int(rng.random() * n_replicates)
            for plane in range(n_planes):
                sample[plane, word] = node[plane, word] = pool[word, plane, replicate]
        observed = 0
        for place in range(3):
            for drawn in range(mtry):
                other = drawn + int(rng.random() * (len(columns) - drawn))
                columns[drawn], columns[other] = columns[other], columns[drawn]
            splits[tree, place], column, _ = best_split(table, node, columns[:mtry], counts)
            root = splits[tree, 0]
            if root == LEAF or place == 2:
                break
            if place == 0:
                observed = table.first_set[column]
            for plane in range(n_planes):
                for word in range(n_words):
                    right = table.sets[root, word]
                    side = right if place else table.sets[observed, word] ^ right
                    node[plane, word] = sample[plane, word] & side
