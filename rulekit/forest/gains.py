"""How much each variable gains in a forest of small trees, measured in the bag or out of it."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from rulekit._compile import inner, kernel
from rulekit._validation import Floats
from rulekit.forest.bit_table import LEAF, BitTable, Integers, Words, best_split, count, new_counts

MOST_WORDS = 128
"""A tree sees half of so many words of 64 rows. Fewer began to lose weak and rare items."""
_MOST_NODES = 31  # 16 leaves: 32 found no more, on weak items or on interactions
_BAG, _HELD_OUT = 0, 1


class WeightedRows(NamedTuple):
    """A table with whole-number ``weights``, as (bit planes, words).

    A variable is the table's columns from ``first_column[variable]`` up to the next variable's:
    one, or for a nominal variable one for each level.
    """

    table: BitTable
    weights: Words
    first_column: Integers

    def sampled(self, rng: np.random.Generator) -> "WeightedRows":
        """Return at most ``MOST_WORDS`` random words."""
        table, n_words = self.table, self.weights.shape[1]
        if n_words <= MOST_WORDS:
            return self
        words = np.sort(rng.permutation(n_words)[:MOST_WORDS])
        starts = np.searchsorted(words, table.class_starts).astype(np.uint64)
        table = table._replace(sets=table.sets.take(words, axis=1), class_starts=starts)
        return self._replace(table=table, weights=self.weights.take(words, axis=1))


class _Tree(NamedTuple):
    """Each node's best split, whose gain is negative once used, and room to search for it.

    ``rows`` is (nodes, in the bag or held out, bit planes, words).
    """

    rows: Words
    split: Integers
    column: Integers
    gain: Floats
    drawn: Integers
    counts: Integers


def summed_gains(
    rows: WeightedRows, variables: Integers, bags: Words, out_of_bag: bool, seed: int
) -> Floats:
    """Grow a tree on each of ``bags``, and sum each variable's gain per unit of weight.

    A node tries the square root of the number of ``variables``, and more if none divides it.
    A missing value follows the heavier side, and earns nothing.
    """
    table, weights, first_column = rows
    tree = _Tree(
        np.empty((_MOST_NODES, 2, *weights.shape), np.uint64),
        np.empty(_MOST_NODES, np.int64),
        np.empty(_MOST_NODES, np.int64),
        np.empty(_MOST_NODES),
        np.empty(first_column[-1], np.int64),
        new_counts(table),
    )
    gains, held_out = np.zeros(first_column[-1]), ~bags if out_of_bag else bags
    roots = np.stack([bags, held_out], axis=1)[:, :, None] & weights
    _add_gains(rows, variables.copy(), isqrt(len(variables)), roots, seed, tree, gains)
    return np.add.reduceat(gains, first_column[:-1])


@kernel(_nrt=False, error_model="numpy")
def _add_gains(
    rows: WeightedRows,
    variables: Integers,
    n_candidates: int,
    roots: Words,
    seed: int,
    tree: _Tree,
    gains: Floats,
) -> None:
    table, counts = rows.table, tree.counts
    np.random.seed(seed)
    for root in range(len(roots)):
        for side in range(2):
            for plane in range(roots.shape[2]):
                for word in range(roots.shape[3]):
                    tree.rows[0, side, plane, word] = roots[root, side, plane, word]
        count(tree.rows[0, _HELD_OUT], table.sets, np.int64(-1), table.class_starts, counts, 0)
        measured = max(counts[0, -1], 1)
        for size in range(1, _MOST_NODES, 2):
            for node in range(max(size - 2, 0), size):
                _search(rows, variables, n_candidates, tree, node)
            best = 0
            for node in range(size):
                if tree.gain[node] > tree.gain[best]:
                    best = node
            if tree.gain[best] < 0:
                break
            gains[tree.column[best]] += _divide(table, tree, best, size) / measured


@inner
def _search(
    rows: WeightedRows, variables: Integers, n_candidates: int, tree: _Tree, node: int
) -> None:
    for first in range(0, len(variables), n_candidates):
        n_drawn = 0
        for place in range(first, min(first + n_candidates, len(variables))):
            other = place + int(np.random.random() * (len(variables) - place))
            variable, variables[other] = variables[other], variables[place]
            variables[place] = variable
            for column in range(rows.first_column[variable], rows.first_column[variable + 1]):
                tree.drawn[n_drawn], n_drawn = column, n_drawn + 1
        best = best_split(rows.table, tree.rows[node, _BAG], tree.drawn[:n_drawn], tree.counts)
        tree.split[node], tree.column[node], tree.gain[node] = best
        if best[0] != LEAF:
            return


@inner(error_model="numpy")
def _divide(table: BitTable, tree: _Tree, node: int, child: int) -> float:
    """Give a node's rows to its children, and return its split's gain on those held out.

    Gini gain is proportional to the squared contrast between the sides' class shares. Here one
    factor comes from the bag and the other from the held-out rows. If they are the same rows that
    is the Gini gain; on others it averages zero for noise, however many cuts the column offers.
    """
    split, observed, counts = tree.split[node], table.first_set[tree.column[node]], tree.counts
    for row in range(4):  # the bag where observed, and on the right; then the held-out likewise
        which = split if row % 2 else observed
        count(tree.rows[node, row // 2], table.sets, which, table.class_starts, counts, row)
    n, n_right, held, held_right = counts[0, -1], counts[1, -1], counts[2, -1], counts[3, -1]
    gain = 0.0
    for k in range(counts.shape[1] - 1):
        contrast = counts[1, k] / n_right - (counts[0, k] - counts[1, k]) / (n - n_right)
        gain += contrast * (counts[3, k] - counts[2, k] * (held_right / max(held, 1)))
    missing_right = np.uint64(-np.int64(2 * n_right > n))
    for side in range(2):
        for plane in range(tree.rows.shape[2]):
            parent = tree.rows[node, side, plane]
            left, right = tree.rows[child, side, plane], tree.rows[child + 1, side, plane]
            for word in range(len(parent)):
                goes_right = table.sets[split, word] | (missing_right & ~table.sets[observed, word])
                left[word], right[word] = parent[word] & ~goes_right, parent[word] & goes_right
    tree.gain[node] = -1.0
    return gain
