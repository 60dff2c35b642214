"""How much each column gains in a forest, measured in the bag or out of it."""

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import inner, kernel
from rulekit.forest.grower import (
    LEAF,
    GrownTree,
    divide_node,
    grow,
    new_tree,
    side_weights,
)
from rulekit.forest.splits import LEFT, RIGHT, BinnedRows, Scratch, new_scratch, shuffle_range

WORD = 8
"""``summed_gains`` copies rows a word at a time, so their bytes must be a multiple of this."""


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
    codes, sizes, nominal, labels, weights, n_classes = table
    bag = BinnedRows(
        codes[:n_bag].copy(),
        sizes,
        nominal,
        labels[:n_bag].copy(),
        weights[:n_bag].copy(),
        n_classes,
    )
    rows, places = np.arange(len(labels), dtype=np.uint32), np.empty(n_bag, np.uint32)
    tree, gains = new_tree(table, min(max_leaves, n_bag)), np.zeros(len(sizes))
    scratch = new_scratch(max(n_bag, n_held_out), n_candidates, n_classes)
    words = codes.view(np.uint64), bag.codes.view(np.uint64)
    _add_gains(table, bag, words, rows, places, n_held_out, tree, scratch, seeds, gains)
    return gains


@kernel(_nrt=False)
def _add_gains(
    table: BinnedRows,
    bag: BinnedRows,
    words: tuple[NDArray[np.uint64], NDArray[np.uint64]],
    rows: NDArray[np.uint32],
    places: NDArray[np.uint32],
    n_held_out: int,
    tree: GrownTree,
    scratch: Scratch,
    seeds: NDArray[np.int64],
    gains: NDArray[np.float64],
) -> None:
    n_bag, (table_words, bag_words) = len(places), words
    for seed in seeds:
        np.random.seed(seed)
        shuffle_range(rows, np.int64(0), n_bag + n_held_out)
        for place in range(n_bag):  # a copy of the bag stays in cache for the tree's many passes
            row, places[place] = rows[place], place
            bag.labels[place], bag.weights[place] = table.labels[row], table.weights[row]
            for word in range(table_words.shape[1]):
                bag_words[place, word] = table_words[row, word]
        size = grow(bag, places, tree, scratch, seed + 1)
        for place in range(n_bag):
            places[place] = rows[places[place]]
        for place in range(n_bag):
            rows[place] = places[place]
        if n_held_out:
            measure_again(table, rows[n_bag : n_bag + n_held_out], tree, size, scratch)
        for node in range(size):
            if tree.left[node] != LEAF:
                gains[tree.column[node]] += tree.gain[node] / (n_held_out or n_bag)


@inner
def measure_again(
    table: BinnedRows, rows: NDArray[np.uint32], tree: GrownTree, size: int, scratch: Scratch
) -> None:
    """Replace each split's gain by its gain on ``rows``, which are reordered.

    Gini gain is proportional to the squared contrast between the sides' class shares. Here one
    factor comes from the tree and the other from ``rows``. On the tree's own rows that is the
    Gini gain; on other rows it averages zero for noise, however many cuts the column offers.
    """
    tree.starts[0], tree.stops[0], sums = 0, len(rows), scratch.sums
    for node in range(size):
        tree.gain[node] = 0.0
        if tree.left[node] == LEAF:
            continue
        divide_node(table, rows, tree, node, scratch)
        left, right = side_weights(sums)
        if left > 0 and right > 0:
            for label in range(table.n_classes):
                excess = sums[LEFT, label] * right - sums[RIGHT, label] * left
                tree.gain[node] += tree.contrast[node, label] * excess / (left + right)
