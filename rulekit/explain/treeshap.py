"""Exact path-dependent TreeSHAP (Lundberg et al. 2020), by quadrature.

If each column is known with chance t, a leaf is reached with a probability that is a product over
the columns on its path: ``share * (1 - t) + follows * t``, where ``share`` is the part of the
training people that the column's splits let through and ``follows`` is 1 if they let this person
through. A Shapley value is the integral over t of the prediction's derivative in that column's
chance (Owen 1972). The integrand is a polynomial, so a few Gauss-Legendre points give it exactly,
each at the cost of one pass down the tree and one back up. Second derivatives give interactions.

A person is in one of three states at a node, so every factor is worked out once for all people.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# Whether the person met all splits on the node's column: failed earlier, fails here, or passes.
_FAILED, _FAILS, _PASSES = 0, 1, 2
_BLOCK = 64  # people at a time, so that a tree's working arrays stay in cache


class Tree(NamedTuple):
    """Arrays by node, parents before children. A value at most ``threshold`` goes left.

    ``left`` is negative at a leaf. ``cover`` is the training weight that reaches the node, and
    ``value`` (outputs, nodes) what a leaf adds to the ensemble's sum.
    """

    left: Integers
    right: Integers
    column: Integers
    threshold: Floats
    missing_left: NDArray[np.bool_]
    cover: Floats
    value: Floats

    @classmethod
    def of(cls, *arrays: ArrayLike) -> "Tree":
        """Build one from the fields in order, in the types that the kernels are compiled for."""
        types = (np.int64, np.int64, np.int64, float, bool, float, float)
        typed = zip(arrays, types, strict=True)
        return cls(*(np.array(array, dtype, order="C") for array, dtype in typed))


def expected_value(trees: Sequence[Tree]) -> Floats:
    """Return the ensemble's outputs when nothing is known."""
    means = [tree.value @ (tree.cover * (tree.left < 0)) / tree.cover[0] for tree in trees]
    return np.sum(means, axis=0)


def tree_shap(
    trees: Sequence[Tree], table: Floats, slots: Integers, n_slots: int, *, pairs: bool = False
) -> Floats:
    """Return SHAP values for ``table`` (people, columns), summed over the columns of each slot.

    The shape is (people, slots, outputs). With ``pairs`` it is (people, slots, slots, outputs),
    and each of the two cells of a pair holds half of its interaction; the diagonal is 0. The
    outputs must have a constant sum, as probabilities do: the first follows from the others.
    """
    n_blocks, n_outputs = -(-len(table) // _BLOCK), len(trees[0].value)
    padded = np.resize(table, (n_blocks, _BLOCK, table.shape[1]))
    blocks = np.ascontiguousarray(padded.transpose(0, 2, 1))
    sums = np.zeros((n_outputs, n_blocks, n_slots, n_slots if pairs else 1, _BLOCK))
    for left, right, column, threshold, missing_left, cover, value in trees:
        if left[0] < 0:
            continue
        parent, earlier, share, depth = _paths(left, right, column, cover)
        points, weights = _quadrature(depth)
        factors, slopes = _state_tables(points, share, earlier)
        states = _states(blocks, parent, earlier, left, column, threshold, missing_left)
        nodes = (parent, left, right, slots[column[parent]])
        for total, leaves in zip(sums[1:], value[1:], strict=True):
            _integrate(*nodes, leaves, states, weights, factors, slopes, pairs, total)
    sums[0] -= sums[1:].sum(axis=0)
    values = sums.transpose(1, 4, 2, 3, 0).reshape(-1, *sums.shape[2:4], n_outputs)[: len(table)]
    return (values + values.swapaxes(1, 2)) / 2 if pairs else values[:, :, 0]


@cache
def _quadrature(depth: int) -> tuple[Floats, Floats]:
    """Return points in (0, 1) and weights that are exact for polynomials of degree under depth."""
    points, weights = np.polynomial.legendre.leggauss((depth + 1) // 2)
    return (points + 1) / 2, weights / 2


def _state_tables(points: Floats, share: Floats, earlier: Integers) -> tuple[Floats, Floats]:
    """Return, by (point, node, state), a split's factor on the reach, and on its log derivative.

    A split replaces the term of the last one on its column, hence the ratios and differences.
    """
    t = points[:, None]
    passes = share * (1 - t) + t
    slope = (1 - share) / passes
    factors, slopes = np.zeros((2, *passes.shape, 3))
    factors[..., _FAILED] = share / share[earlier]
    factors[..., _FAILS] = (passes - t) / passes[:, earlier]
    factors[..., _PASSES] = passes / passes[:, earlier]
    slopes[..., _FAILS] = -1 / (1 - t) - slope[:, earlier]
    slopes[..., _PASSES] = slope - slope[:, earlier]
    return factors, slopes


@njit(cache=True, nogil=True)
def _paths(
    left: Integers, right: Integers, column: Integers, cover: Floats
) -> tuple[Integers, Integers, Floats, int]:
    """Return each node's parent, last ancestor entered by the same column (or 0) and share.

    Also the largest number of distinct columns on a path.
    """
    n = len(left)
    parent, earlier, distinct = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    share, depth = np.ones(n), 0
    for node in range(n):
        if left[node] < 0:
            depth = max(depth, distinct[node])
            continue
        last = node
        while last > 0 and column[parent[last]] != column[node]:
            last = parent[last]
        for child in (left[node], right[node]):
            parent[child], earlier[child] = node, last
            share[child] = share[last] * cover[child] / cover[node]
            distinct[child] = distinct[node] + (last == 0)
    return parent, earlier, share, depth


@njit(cache=True, nogil=True)
def _states(
    blocks: Floats,
    parent: Integers,
    earlier: Integers,
    left: Integers,
    column: Integers,
    threshold: Floats,
    missing_left: NDArray[np.bool_],
) -> NDArray[np.uint8]:
    states = np.empty((len(blocks), len(parent), _BLOCK), np.uint8)
    for block in range(len(blocks)):
        for person in range(_BLOCK):
            states[block, 0, person] = _PASSES
        for node in range(1, len(parent)):
            split, last = parent[node], earlier[node]
            cut, on_missing, is_left = threshold[split], missing_left[split], left[split] == node
            tested = column[split]
            for person in range(_BLOCK):
                value = blocks[block, tested, person]
                goes_left = (value <= cut) | (on_missing & (value != value))
                reached = states[block, last, person] == _PASSES
                states[block, node, person] = reached + (reached & (goes_left == is_left))
    return states


@njit(cache=True, nogil=True)
def _pick(state: int, failed: float, fails: float, passes: float) -> float:
    """Choose by arithmetic: a branch would keep the loops from being vectorised."""
    return failed * (state == _FAILED) + fails * (state == _FAILS) + passes * (state == _PASSES)


@njit(cache=True, nogil=True)
def _integrate(
    parent: Integers,
    left: Integers,
    right: Integers,
    slot: Integers,
    value: Floats,
    states: NDArray[np.uint8],
    weights: Floats,
    factors: Floats,
    slopes: Floats,
    pairs: bool,
    total: Floats,
) -> None:
    """Add one tree's values to ``total`` (blocks, slots, slots or 1, people)."""
    width = states.shape[2]  # a constant here would be unrolled instead of vectorised
    reach, below = np.ones((len(parent), width)), np.zeros((len(parent), width))
    for block in range(len(states)):
        state, sums = states[block], total[block]
        for point in range(len(weights)):
            factor, slope = factors[point], slopes[point]
            for node in range(1, len(parent)):
                above, a, b, c = parent[node], factor[node, 0], factor[node, 1], factor[node, 2]
                for i in range(width):
                    reach[node, i] = reach[above, i] * _pick(state[node, i], a, b, c)
            for node in range(len(parent) - 1, 0, -1):
                first, second, worth = left[node], right[node], value[node] * weights[point]
                if first < 0:
                    for i in range(width):
                        below[node, i] = reach[node, i] * worth
                else:
                    for i in range(width):
                        below[node, i] = below[first, i] + below[second, i]
                if pairs:
                    _add_pairs(node, parent, slot, state, slope, below, sums)
                    continue
                own, b, c = slot[node], slope[node, 1], slope[node, 2]
                for i in range(width):
                    sums[own, 0, i] += below[node, i] * _pick(state[node, i], 0.0, b, c)


@njit(cache=True, nogil=True)
def _add_pairs(
    node: int,
    parent: Integers,
    slot: Integers,
    state: NDArray[np.uint8],
    slope: Floats,
    below: Floats,
    sums: Floats,
) -> None:
    """Add the interaction of the split that enters ``node`` with each split above it."""
    own, b, c, above = slot[node], slope[node, 1], slope[node, 2], parent[node]
    while above > 0:
        other, d, e = slot[above], slope[above, 1], slope[above, 2]
        if other != own:
            for i in range(state.shape[1]):
                both = _pick(state[node, i], 0.0, b, c) * _pick(state[above, i], 0.0, d, e)
                sums[own, other, i] += below[node, i] * both
        above = parent[above]
