"""Compiled counting and enumeration of item sets. Counts are whole numbers throughout."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit._compile import inner, kernel
from rulekit.forest.bitsets import popcount
from rulekit.rules.association.items import NO_ITEM, Bitsets

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]
ItemSets = NDArray[np.int32]


class Walk(NamedTuple):
    """A depth-first search that can be paused. Row ``d`` describes a prefix of ``d`` items.

    Attributes:
        depth: One element: the current row, or -1 once the search has ended.
        rows: The people that each prefix covers.
        options: The items that can extend each prefix; the first ``n_options`` are in use.
        taken: How many of a prefix's options have been followed; -1 until they are counted.
        room: How many more conditions each prefix may take.
    """

    depth: Integers
    rows: Words
    options: ItemSets
    n_options: Integers
    taken: Integers
    room: Integers


@kernel(forceinline=True)
def overlap(
    rows: Words, bits: Words, item: int | np.int64, weights: Integers, start: int, stop: int
) -> int:
    """Return the weight of the ``rows`` that an item covers, within the words ``start:stop``."""
    total = 0
    # Unsigned indices need no check for wrap-around, which lets the loop be vectorised.
    # One inlined loop: with a branch around two, numba counts references on every call.
    for word in range(np.uint64(start), np.uint64(stop)):
        count = popcount(rows[word] & bits[item, word])
        total += count * weights[word] if len(weights) else count
    return total


@kernel
def intersect(bits: Words, item_set: ItemSets, among: Words, out: Words) -> None:
    """Write to ``out`` the rows of ``among`` that all the items cover."""
    for word in range(len(out)):
        out[word] = among[word]
    for item in item_set:
        if item != NO_ITEM:
            for word in range(len(out)):
                out[word] &= bits[item, word]


@kernel
def count_sets(bitsets: Bitsets, item_sets: ItemSets, among: Words) -> Integers:
    """Return the weight that each set covers in each class of ``among``, shape (sets, classes).

    Neighbouring sets that differ only in their last item, which must be real, share the work.
    """
    bits, _, starts, word_weights, _, _ = bitsets
    counts = np.empty((len(item_sets), len(starts) - 1), np.int64)
    rows = np.empty(len(among), np.uint64)
    for at in range(len(item_sets)):
        same_prefix = at > 0
        for place in range(item_sets.shape[1] - 1):
            same_prefix = same_prefix and item_sets[at, place] == item_sets[at - 1, place]
        if not same_prefix:
            intersect(bits, item_sets[at, :-1], among, rows)
        last = np.int64(item_sets[at, -1])
        for c in range(len(starts) - 1):
            counts[at, c] = overlap(rows, bits, last, word_weights, starts[c], starts[c + 1])
    return counts


@kernel
def advance(
    bitsets: Bitsets,
    walk: Walk,
    min_hits: Integers,
    min_confidence: NDArray[np.float64],
    item_sets: ItemSets,
    figures: Integers,
    pause_after: int,
) -> tuple[int, int]:
    """Continue a search until it ends, the output may overflow or ``pause_after`` sets are counted.

    The limits are per class. Each rule found fills a row of ``item_sets`` and a row (class, hits,
    covered) of ``figures``. Returns the numbers of rules found and of sets counted.
    """
    bits, _, starts, word_weights, _, _ = bitsets
    hits = np.empty(len(min_hits), np.int64)
    n_rules = n_counted = 0
    while walk.depth[0] >= 0 and n_counted < pause_after:
        depth = walk.depth[0]
        if walk.taken[depth] >= 0:
            _step(bitsets, walk)
            continue
        if n_rules + walk.n_options[depth] * len(hits) > len(figures):
            break
        rows, options, n_frequent = walk.rows[depth], walk.options[depth], 0
        for option in range(walk.n_options[depth]):
            item, covered, is_frequent = np.int64(options[option]), 0, False
            for c in range(len(hits)):
                hits[c] = overlap(rows, bits, item, word_weights, starts[c], starts[c + 1])
                covered += hits[c]
            for c in range(len(hits)):
                is_frequent |= hits[c] >= min_hits[c]
                if hits[c] >= min_hits[c] and hits[c] / covered >= min_confidence[c]:
                    for place in range(depth):
                        item_sets[n_rules, place] = walk.options[place, walk.taken[place] - 1]
                    item_sets[n_rules, depth] = item
                    figures[n_rules, 0], figures[n_rules, 1] = c, hits[c]
                    figures[n_rules, 2] = covered
                    n_rules += 1
            options[n_frequent] = item
            n_frequent += is_frequent
        n_counted += walk.n_options[depth]
        walk.n_options[depth], walk.taken[depth] = n_frequent, 0
    return n_rules, n_counted


@inner
def _step(bitsets: Bitsets, walk: Walk) -> None:
    """Extend the prefix by its next frequent option, or go back up if there is none."""
    depth = walk.depth[0]
    is_full = walk.room[depth] < 2 or depth + 1 == len(walk.rows)
    if is_full or walk.taken[depth] >= walk.n_options[depth] - 1:
        walk.depth[0] -= 1
        return
    item = walk.options[depth, walk.taken[depth]]
    walk.taken[depth] += 1
    room, n_options = walk.room[depth] - bitsets.sizes[item], 0
    for other in walk.options[depth, walk.taken[depth] : walk.n_options[depth]]:
        if bitsets.slots[other] != bitsets.slots[item] and bitsets.sizes[other] <= room:
            walk.options[depth + 1, n_options] = other
            n_options += 1
    rows, prefix_rows, item_rows = walk.rows[depth + 1], walk.rows[depth], bitsets.bits[item]
    for word in range(len(rows)):
        rows[word] = prefix_rows[word] & item_rows[word]
    walk.n_options[depth + 1], walk.taken[depth + 1], walk.room[depth + 1] = n_options, -1, room
    walk.depth[0] += 1
