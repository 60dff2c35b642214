"""One random-forest tree, grown best split first on binned rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import inner, kernel
from rulekit.forest.bit_table import LEAF
from rulekit.forest.splits import BinnedRows, Scratch, best_split, divide, new_scratch


class GrownTree(NamedTuple):
    """Nodes in the order they were made: the root is 0, and a right child follows its sibling.

    Attributes:
        left: The left child, or ``LEAF``. At a leaf only ``totals`` has a meaning.
        cut, gain: As in ``best_split``.
        totals: Each class's weight, with shape (nodes, classes).
        starts, stops: The node's part of the rows.
        queue, columns: Room for the leaves that wait to be split, and for drawing columns.
    """

    left: NDArray[np.int64]
    column: NDArray[np.int64]
    cut: NDArray[np.int64]
    gain: NDArray[np.float64]
    totals: NDArray[np.float64]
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
    room = 2 * min(max_leaves, len(rows)) - 1
    left, column, cut, starts, stops, queue = np.zeros((6, room), np.int64)
    left[:], stops[0] = LEAF, len(rows)
    gain, totals = np.zeros(room), np.zeros((room, table.n_classes))
    columns = np.arange(len(table.sizes), dtype=np.uint32)
    tree = GrownTree(left, column, cut, gain, totals, starts, stops, queue, columns)
    scratch = new_scratch(len(rows), n_candidates, table.n_classes)
    return tree, _grow(table, rows, tree, scratch, seed)


@kernel(_nrt=False)
def _grow(
    table: BinnedRows, rows: NDArray[np.uint32], tree: GrownTree, scratch: Scratch, seed: int
) -> int:
    """Fill ``tree`` as far as it has room, and return its size."""
    np.random.seed(seed)
    left, column, cut, gain, totals, starts, stops, queue, columns = tree
    for row in rows:
        totals[0, table.labels[row]] += table.weights[row]
    size, searched, waiting = 1, 0, 0
    while size < len(left):
        for node in range(searched, size):
            n_present = 0
            for label in range(table.n_classes):
                n_present += totals[node, label] > 0
            if n_present < 2:
                continue
            best = best_split(table, rows[starts[node] : stops[node]], columns, scratch)
            if best[0] >= 0:
                gain[node], column[node], cut[node] = best
                queue[waiting], waiting = node, waiting + 1
                _settle(queue, waiting, waiting - 1, gain)
        if not waiting:
            break
        searched, waiting = size, waiting - 1
        node, queue[0] = queue[0], queue[waiting]
        _settle(queue, waiting, np.int64(0), gain)
        start, stop = starts[node], stops[node]
        middle = start + divide(
            table, rows[start:stop], column[node], cut[node], totals[size:], scratch.spare
        )
        starts[size], stops[size], starts[size + 1], stops[size + 1] = start, middle, middle, stop
        left[node], size = size, size + 2
    return size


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
