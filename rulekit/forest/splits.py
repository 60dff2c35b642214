"""The best Gini split of one node, from histograms over byte-sized bins.

Indices are unsigned wherever the loop is hot: numba then skips its check for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import inner
from rulekit.forest.bitsets import popcount

HISTOGRAM_BINS = 260  # over 256, so that the candidates' histograms fall in different cache sets


class BinnedRows(NamedTuple):
    """Binned training rows.

    Attributes:
        codes: Shape (rows, columns), C order.
        sizes: The number of bins in each column.
    """

    codes: NDArray[np.uint8]
    sizes: NDArray[np.int64]
    labels: NDArray[np.uint32]
    weights: NDArray[np.float64]
    n_classes: int


class Scratch(NamedTuple):
    """Room for one tree's searches. ``histograms`` (classes, candidates, bins) stays all zeros."""

    histograms: NDArray[np.float64]
    filled: NDArray[np.uint8]
    seen: NDArray[np.uint64]
    sums: NDArray[np.float64]
    spare: NDArray[np.uint32]


def new_scratch(n_rows: int, n_candidates: int, n_classes: int) -> Scratch:
    return Scratch(
        np.zeros((n_classes, n_candidates, HISTOGRAM_BINS)),
        np.empty(HISTOGRAM_BINS, np.uint8),
        np.empty(4, np.uint64),
        np.empty((2, n_classes)),
        np.empty(n_rows, np.uint32),
    )


@inner
def best_split(
    table: BinnedRows,
    rows: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    scratch: Scratch,
) -> tuple[float, int, int]:
    """Return the gain, column and cut of the best split. Bins up to the cut go left.

    It is the best among the first few random ``columns`` that divide the rows. The gain is the
    fall in Gini impurity times weight, and is negative if no column divides them.
    """
    codes, sizes, labels, weights, n_classes = table
    histograms, filled, seen, sums, _ = scratch
    best: tuple[float, Any, int] = (-1.0, -1, 0)
    for first in range(0, len(columns), histograms.shape[1]):
        last = min(first + histograms.shape[1], len(columns))
        for place in range(first, last):
            other = place + int(np.random.random() * (len(columns) - place))
            columns[place], columns[other] = columns[other], columns[place]
        _fill(codes, labels, weights, rows, columns[first:last], histograms)
        for slot in range(last - first):
            column = columns[first + slot]
            if sizes[column] <= len(rows):
                n_filled = _weighted_bins(histograms, slot, sizes[column], filled)
            else:
                n_filled = _bins_of_rows(codes, rows, column, seen, filled)
            gain, cut = _scan(histograms, slot, filled, n_filled, sums)
            if gain > best[0]:
                best = (gain, np.int64(column), cut)
            for label in range(n_classes):
                for place in range(n_filled):
                    histograms[label, slot, filled[place]] = 0.0
        if best[0] >= 0:
            break
    return best


@inner
def _fill(
    codes: NDArray[np.uint8],
    labels: NDArray[np.uint32],
    weights: NDArray[np.float64],
    rows: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    histograms: NDArray[np.float64],
) -> None:
    """Add each row's weight to its bins. Three columns at a time stay in registers."""
    in_threes = len(columns) - len(columns) % 3
    for slot in range(0, in_threes, 3):
        first, second, third = columns[slot], columns[slot + 1], columns[slot + 2]
        for row in rows:
            label, weight = labels[row], weights[row]
            histograms[label, np.uint64(slot), codes[row, first]] += weight
            histograms[label, np.uint64(slot + 1), codes[row, second]] += weight
            histograms[label, np.uint64(slot + 2), codes[row, third]] += weight
    for slot in range(in_threes, len(columns)):
        first = columns[slot]
        for row in rows:
            histograms[labels[row], np.uint64(slot), codes[row, first]] += weights[row]


@inner
def _weighted_bins(
    histograms: NDArray[np.float64], slot: int, size: int, filled: NDArray[np.uint8]
) -> int:
    """List in ``filled`` the bins that hold weight, in order, and return their number."""
    count = 0
    for code in range(size):
        weight = 0.0
        for label in range(len(histograms)):
            weight += histograms[label, slot, code]
        filled[count] = code
        count += weight > 0
    return count


@inner
def _bins_of_rows(
    codes: NDArray[np.uint8],
    rows: NDArray[np.uint32],
    column: int,
    seen: NDArray[np.uint64],
    filled: NDArray[np.uint8],
) -> int:
    """List the same bins by way of the rows, which is quicker when they are fewer."""
    count = 0
    one = np.uint64(1)
    for word in range(4):
        seen[word] = 0
    for row in rows:
        code = codes[row, column]
        seen[code >> 6] |= one << np.uint64(code & 63)
    for word in range(4):
        bits = seen[word]
        while bits:
            filled[count] = 64 * word + popcount(~bits & (bits - one))
            count += 1
            bits &= bits - one
    return count


@inner(error_model="numpy")
def _scan(
    histograms: NDArray[np.float64],
    slot: int,
    filled: NDArray[np.uint8],
    n_filled: int,
    sums: NDArray[np.float64],
) -> tuple[float, int]:
    """Try every cut of one column. ``sums`` holds each class's weight: on the left, and all."""
    total = 0.0
    for label in range(sums.shape[1]):
        class_total = 0.0
        for place in range(n_filled):
            class_total += histograms[label, slot, filled[place]]
        sums[0, label], sums[1, label] = 0.0, class_total
        total += class_total
    best: tuple[float, Any] = (-1.0, 0)
    for place in range(n_filled - 1):
        left = 0.0
        for label in range(sums.shape[1]):
            sums[0, label] += histograms[label, slot, filled[place]]
            left += sums[0, label]
        excess = 0.0
        for label in range(sums.shape[1]):
            excess += (sums[0, label] * total - sums[1, label] * left) ** 2
        right = total - left
        if right > total * 1e-12 and excess > best[0] * left * right * total:
            # A cut sits midway along the empty bins between its two sides.
            cut = (np.int64(filled[place]) + np.int64(filled[place + 1]) - 1) // 2
            best = (excess / (left * right * total), cut)
    return best


@inner
def divide(
    table: BinnedRows,
    rows: NDArray[np.uint32],
    column: int,
    cut: int,
    sums: NDArray[np.float64],
    spare: NDArray[np.uint32],
) -> np.int64:
    """Move the rows that go left to the front, keeping their order, and return their number.

    Each class's weight on the left, and on the right, is added to ``sums``.
    """
    codes, _, labels, weights, _ = table
    n_left = n_right = np.uint64(0)
    for row in rows:
        goes_right = np.uint64(codes[row, np.uint64(column)] > cut)
        sums[goes_right, labels[row]] += weights[row]
        rows[n_left] = spare[n_right] = row  # both, so that there is no branch to mispredict
        n_left += np.uint64(1) - goes_right
        n_right += goes_right
    for place in range(n_right):
        rows[n_left + np.uint64(place)] = spare[place]
    return np.int64(n_left)
