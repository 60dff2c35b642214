"""One random-forest tree, grown best split first on binned rows."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import kernel
from rulekit.forest.splits import (
    HISTOGRAM_BINS,
    LEFT,
    NEITHER,
    RIGHT,
    BinnedRows,
    best_split,
    divide,
)

LEAF = -1


class GrownTree(NamedTuple):
    """Nodes in the order they were made: the root is 0, and a right child follows its sibling.

    Attributes:
        left: The left child, or ``LEAF``. At a leaf only ``totals`` has a meaning.
        cut: As in ``best_split``.
        missing_left: Where a missing value goes: to the side that was heavier without it.
        gain: As in ``best_split``.
        totals: Each class's weight, with shape (nodes, classes).
        contrast: Each class's share on the left less its share on the right, where observed.
    """

    left: NDArray[np.int64]
    column: NDArray[np.int64]
    cut: NDArray[np.int64]
    missing_left: NDArray[np.bool_]
    gain: NDArray[np.float64]
    totals: NDArray[np.float64]
    contrast: NDArray[np.float64]


@kernel
def grow_tree(
    table: BinnedRows, rows: NDArray[np.uint32], max_leaves: int, n_candidates: int, seed: int
) -> tuple[GrownTree, int]:
    """Return a tree on ``rows``, which need positive weights and are reordered, and its size.

    Each node tries ``n_candidates`` random columns, and more if none of them divides it.
    """
    np.random.seed(seed)
    room = 2 * min(max_leaves, len(rows)) - 1
    tree = _empty_tree(room, table.n_classes)
    for row in rows:
        tree.totals[0, table.labels[row]] += table.weights[row]
    starts, stops = np.zeros(room, np.int64), np.full(room, len(rows))
    columns = np.arange(len(table.sizes), dtype=np.uint32)
    histograms = np.zeros((table.n_classes, n_candidates, HISTOGRAM_BINS))
    sums, spare = np.empty((3, table.n_classes)), np.empty(len(rows), np.uint32)
    queue = [(0.0, 0)]  # typed this way because a comprehension makes numba drop writes to `tree`
    queue.clear()
    size, searched = 1, 0
    while size < room:
        for node in range(searched, size):
            if not _is_mixed(tree.totals[node]):
                continue
            best = _search(table, rows[starts[node] : stops[node]], columns, histograms)
            if best[0] >= 0:
                tree.gain[node], tree.column[node], tree.cut[node], tree.missing_left[node] = best
                heapq.heappush(queue, (-best[0], node))
        searched = size
        if not queue:
            break
        node = heapq.heappop(queue)[1]
        here = rows[starts[node] : stops[node]]
        split = tree.column[node], tree.cut[node], tree.missing_left[node]
        middle = starts[node] + divide(table, here, *split, sums, spare)
        starts[size], stops[size] = starts[node], middle
        starts[size + 1], stops[size + 1] = middle, stops[node]
        _add_children(tree, node, size, sums)
        size += 2
    return tree, size


@kernel
def _empty_tree(room: int, n_classes: int) -> GrownTree:
    return GrownTree(
        np.full(room, LEAF),
        np.zeros(room, np.int64),
        np.zeros(room, np.int64),
        np.zeros(room, np.bool_),
        np.zeros(room),
        np.zeros((room, n_classes)),
        np.zeros((room, n_classes)),
    )


@kernel
def _is_mixed(totals: NDArray[np.float64]) -> bool:
    classes_present = 0
    for total in totals:
        classes_present += total > 0
    return classes_present > 1


@kernel
def _search(
    table: BinnedRows,
    rows: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    histograms: NDArray[np.float64],
) -> tuple[float, int, int, bool]:
    """Return ``best_split`` of the first few random columns that divide the rows, if any do."""
    best, first = (-1.0, 0, 0, False), 0
    while best[0] < 0 and first < len(columns):
        last = min(first + histograms.shape[1], len(columns))
        shuffle_range(columns, first, last)
        best, first = best_split(table, rows, columns[first:last], histograms), last
    return best


@kernel
def shuffle_range(items: NDArray[np.uint32], first: int, last: int) -> None:
    """Fill ``items[first:last]`` with a random draw from ``items[first:]``, by swapping."""
    for place in range(first, last):
        other = place + int(np.random.random() * (len(items) - place))
        items[place], items[other] = items[other], items[place]


@kernel(error_model="numpy")
def _add_children(tree: GrownTree, node: int, child: int, sums: NDArray[np.float64]) -> None:
    tree.left[node] = child
    left, right = side_weights(sums)
    for label in range(sums.shape[1]):
        tree.contrast[node, label] = sums[LEFT, label] / left - sums[RIGHT, label] / right
        tree.totals[child, label] = sums[LEFT, label]
        tree.totals[child + 1, label] = sums[RIGHT, label]
        tree.totals[child + (not tree.missing_left[node]), label] += sums[NEITHER, label]


@kernel
def side_weights(sums: NDArray[np.float64]) -> tuple[float, float]:
    left = right = 0.0
    for label in range(sums.shape[1]):
        left += sums[LEFT, label]
        right += sums[RIGHT, label]
    return left, right
