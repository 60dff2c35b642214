"""One random-forest tree, grown best split first on binned rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import inner, kernel
from rulekit.forest.splits import (
    LEFT,
    NEITHER,
    RIGHT,
    BinnedRows,
    Scratch,
    best_split,
    divide,
    new_scratch,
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
        starts, stops: The node's part of the rows that last passed through the tree.
        queue, columns: Room for the leaves that wait to be split, and for drawing columns.
    """

    left: NDArray[np.int64]
    column: NDArray[np.int64]
    cut: NDArray[np.int64]
    missing_left: NDArray[np.bool_]
    gain: NDArray[np.float64]
    totals: NDArray[np.float64]
    contrast: NDArray[np.float64]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    queue: NDArray[np.int64]
    columns: NDArray[np.uint32]


def grow_tree(
    table: BinnedRows, rows: NDArray[np.uint32], max_leaves: int, n_candidates: int, seed: int
) -> tuple[GrownTree, int]:
    """Return a tree on ``rows``, which need positive weights and are reordered, and its size.

    Each node tries ``n_candidates`` random columns, and more if none of them divides it.
    """
    tree = new_tree(table, min(max_leaves, len(rows)))
    return tree, grow(
        table, rows, tree, new_scratch(len(rows), n_candidates, table.n_classes), seed
    )


def new_tree(table: BinnedRows, max_leaves: int) -> GrownTree:
    room = 2 * max_leaves - 1
    left, column, cut, starts, stops, queue = np.zeros((6, room), np.int64)
    totals, contrast = np.zeros((2, room, table.n_classes))
    missing_left, gain = np.zeros(room, np.bool_), np.zeros(room)
    columns = np.empty(len(table.sizes), np.uint32)
    return GrownTree(
        left, column, cut, missing_left, gain, totals, contrast, starts, stops, queue, columns
    )


@kernel(_nrt=False)
def grow(
    table: BinnedRows, rows: NDArray[np.uint32], tree: GrownTree, scratch: Scratch, seed: int
) -> int:
    """Fill ``tree`` as far as it has room, and return its size."""
    np.random.seed(seed)
    _plant(table, rows, tree)
    starts, stops, gain, queue = tree.starts, tree.stops, tree.gain, tree.queue
    size, searched, waiting = 1, 0, 0
    while size < len(tree.left):
        for node in range(searched, size):
            if not _is_mixed(tree.totals[node]):
                continue
            best = best_split(table, rows[starts[node] : stops[node]], tree.columns, scratch)
            if best[0] >= 0:
                gain[node], tree.column[node], tree.cut[node], tree.missing_left[node] = best
                queue[waiting], waiting = node, waiting + 1
                _settle(queue, waiting, waiting - 1, gain)
        if not waiting:
            break
        searched, waiting = size, waiting - 1
        node, queue[0] = queue[0], queue[waiting]
        _settle(queue, waiting, 0, gain)
        tree.left[node] = size
        divide_node(table, rows, tree, node, scratch)
        _add_children(tree, node, size, scratch.sums)
        size += 2
    return size


@inner
def _plant(table: BinnedRows, rows: NDArray[np.uint32], tree: GrownTree) -> None:
    for node in range(len(tree.left)):
        tree.left[node] = LEAF
    for column in range(len(tree.columns)):
        tree.columns[column] = column
    for label in range(table.n_classes):
        tree.totals[0, label] = 0.0
    for row in rows:
        tree.totals[0, table.labels[row]] += table.weights[row]
    tree.starts[0], tree.stops[0] = 0, len(rows)


@inner
def _settle(heap: NDArray[np.int64], length: int, place: int, gain: NDArray[np.float64]) -> None:
    """Move one node up or down a heap, whose top has the best gain and is the earliest of ties."""
    while True:
        parent, child = (place - 1) // 2, 2 * place + 1
        child += child + 1 < length and _is_better(heap[child + 1], heap[child], gain)
        if place and _is_better(heap[place], heap[parent], gain):
            other = parent
        elif child < length and _is_better(heap[child], heap[place], gain):
            other = child
        else:
            return
        heap[place], heap[other], place = heap[other], heap[place], other


@inner
def _is_better(node: int, other: int, gain: NDArray[np.float64]) -> bool:
    return gain[node] > gain[other] or (gain[node] == gain[other] and node < other)


@inner
def divide_node(
    table: BinnedRows, rows: NDArray[np.uint32], tree: GrownTree, node: int, scratch: Scratch
) -> None:
    """Share a node's part of ``rows`` between its children, and leave their ``scratch.sums``."""
    start, stop, child = tree.starts[node], tree.stops[node], tree.left[node]
    column, cut, missing_left = tree.column[node], tree.cut[node], tree.missing_left[node]
    middle = start + divide(
        table, rows[start:stop], column, cut, missing_left, scratch.sums, scratch.spare
    )
    tree.starts[child], tree.stops[child] = start, middle
    tree.starts[child + 1], tree.stops[child + 1] = middle, stop


@inner
def _is_mixed(totals: NDArray[np.float64]) -> bool:
    classes_present = 0
    for total in totals:
        classes_present += total > 0
    return classes_present > 1


@inner(error_model="numpy")
def _add_children(tree: GrownTree, node: int, child: int, sums: NDArray[np.float64]) -> None:
    left, right = side_weights(sums)
    for label in range(sums.shape[1]):
        tree.contrast[node, label] = sums[LEFT, label] / left - sums[RIGHT, label] / right
        tree.totals[child, label] = sums[LEFT, label]
        tree.totals[child + 1, label] = sums[RIGHT, label]
        tree.totals[child + (not tree.missing_left[node]), label] += sums[NEITHER, label]


@inner
def side_weights(sums: NDArray[np.float64]) -> tuple[float, float]:
    left = right = 0.0
    for label in range(sums.shape[1]):
        left += sums[LEFT, label]
        right += sums[RIGHT, label]
    return left, right
