"""How much each column gains in a forest, measured in the bag or out of it."""

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import kernel
from rulekit.forest.grower import LEAF, GrownTree, grow_tree, shuffle_range, side_weights
from rulekit.forest.splits import LEFT, RIGHT, BinnedRows, divide


@kernel
def summed_gains(
    table: BinnedRows,
    n_bag: int,
    n_held_out: int,
    max_leaves: int,
    n_candidates: int,
    seeds: NDArray[np.int64],
) -> NDArray[np.float64]:
    """Grow a tree for each seed on ``n_bag`` random rows, and sum each column's gain per row.

    The gain is measured on ``n_held_out`` other rows or, if that is zero, in the bag.
    """
    gains = np.zeros(len(table.sizes))
    rows = np.arange(len(table.labels), dtype=np.uint32)
    codes, sizes, nominal, labels, weights, n_classes = table
    bag = BinnedRows(
        codes[:n_bag].copy(),
        sizes,
        nominal,
        labels[:n_bag].copy(),
        weights[:n_bag].copy(),
        n_classes,
    )
    for seed in seeds:
        np.random.seed(seed)
        shuffle_range(rows, 0, n_bag + n_held_out)
        _gather(table, rows, bag)
        places = np.arange(n_bag, dtype=np.uint32)
        tree, size = grow_tree(bag, places, max_leaves, n_candidates, seed + 1)
        rows[:n_bag] = rows[places]
        measured = tree.gain
        if n_held_out:
            measured = held_out_gains(table, rows[n_bag : n_bag + n_held_out], tree, size)
        for node in range(size):
            if tree.left[node] != LEAF:
                gains[tree.column[node]] += measured[node] / (n_held_out or n_bag)
    return gains


@kernel
def _gather(table: BinnedRows, rows: NDArray[np.uint32], bag: BinnedRows) -> None:
    """Copy the first of ``rows`` into ``bag``, where a tree's many passes find them in cache."""
    for place in range(len(bag.labels)):
        row = rows[place]
        bag.labels[place], bag.weights[place] = table.labels[row], table.weights[row]
        for column in range(len(table.sizes)):
            bag.codes[place, column] = table.codes[row, column]


@kernel
def held_out_gains(
    table: BinnedRows, rows: NDArray[np.uint32], tree: GrownTree, size: int
) -> NDArray[np.float64]:
    """Return each split's gain on ``rows``, which are reordered.

    Gini gain is proportional to the squared contrast between the sides' class shares. Here one
    factor comes from the tree and the other from ``rows``. On the tree's own rows that is the
    Gini gain; on other rows it averages zero for noise, however many cuts the column offers.
    """
    gains = np.zeros(size)
    starts, stops = np.zeros(size, np.int64), np.full(size, len(rows))
    sums, spare = np.empty((3, table.n_classes)), np.empty(len(rows), np.uint32)
    for node in range(size):
        child = tree.left[node]
        if child == LEAF:
            continue
        here = rows[starts[node] : stops[node]]
        split = tree.column[node], tree.cut[node], tree.missing_left[node]
        middle = starts[node] + divide(table, here, *split, sums, spare)
        starts[child], stops[child] = starts[node], middle
        starts[child + 1], stops[child + 1] = middle, stops[node]
        left, right = side_weights(sums)
        if left > 0 and right > 0:
            for label in range(table.n_classes):
                excess = sums[LEFT, label] * right - sums[RIGHT, label] * left
                gains[node] += tree.contrast[node, label] * excess / (left + right)
    return gains
