"""Exact path-dependent TreeSHAP (Lundberg et al. 2020), by quadrature.

If each column is known with chance t, a leaf is reached with a probability that is a product over
the columns on its path: ``share * (1 - t) + follows * t``, where ``share`` is the part of the
training people that the column's splits let through and ``follows`` is 1 if they let this person
through. A Shapley value is the integral over t of the prediction's derivative in that column's
chance (Owen 1972). The integrand is a polynomial, so a few Gauss-Legendre points give it exactly,
each at the cost of one pass down the tree and one back up. Second derivatives give interactions.

A person is in one of three states at a node, so every factor is worked out once for all people.
The chances of reaching two siblings add up to their parent's. So a parent can take over the value
of one child, and only the nodes that then differ from their parent need a visit.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulekit._compile import inner, kernel
from rulekit._validation import Floats

Integers = NDArray[np.int64]

# Whether the person met all splits on the node's column: failed earlier, fails here, or passes.
_FAILED, _FAILS, _PASSES = 0, 1, 2
_BLOCK = 64  # people at a time, so that a path's working arrays stay in cache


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


class _Paths(NamedTuple):
    """By node. ``earlier`` is the last ancestor entered by the same column, or the root.

    ``n_columns`` and ``deepest`` are the most distinct columns, and the most splits, on a path.
    """

    parent: Integers
    earlier: Integers
    depth: Integers
    share: Floats
    n_columns: int
    deepest: int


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
    outputs must have a constant sum, as probabilities do: one follows from the others.
    """
    n_blocks, n_outputs = -(-len(table) // _BLOCK), len(trees[0].value)
    padded = np.resize(table, (n_blocks, _BLOCK, table.shape[1]))
    blocks = np.ascontiguousarray(padded.transpose(0, 2, 1))
    sums = np.zeros((n_outputs, n_blocks, n_slots, n_slots if pairs else 1, _BLOCK))
    # The output that follows from the others is the one that would cost the most.
    implied = np.argmax(sum(np.count_nonzero(tree.value, axis=1) for tree in trees))
    for tree in trees:
        if tree.left[0] < 0:
            continue
        paths = _paths(tree.left, tree.right, tree.column, tree.cover)
        points, weights = _quadrature(paths.n_columns)
        tables = _state_tables(points, paths.share, paths.earlier)
        for output in np.delete(np.arange(n_outputs), implied):
            visits = _visits(tree.left, tree.right, tree.value[output])
            _integrate(tree, paths, *visits, blocks, slots, weights, *tables, pairs, sums[output])
    sums[implied] -= sums.sum(axis=0)
    values = sums.transpose(1, 4, 2, 3, 0).reshape(-1, *sums.shape[2:4], n_outputs)[: len(table)]
    return (values + values.swapaxes(1, 2)) / 2 if pairs else values[:, :, 0]


@cache
def _quadrature(depth: int) -> tuple[Floats, Floats]:
    """Return points in (0, 1) and weights that are exact for polynomials of degree under depth."""
    points, weights = np.polynomial.legendre.leggauss((depth + 1) // 2)
    return (points + 1) / 2, weights / 2


@kernel(error_model="numpy")
def _state_tables(points: Floats, share: Floats, earlier: Integers) -> tuple[Floats, Floats]:
    """Return, by (node, state, point), a split's factor on the reach, and on its log derivative.

    A split replaces the term of the last one on its column, hence the ratios and differences.
    """
    shape = len(share), 3, len(points)
    factors, slopes = np.empty(shape), np.zeros(shape)
    for node in range(len(share)):
        now, before = share[node], share[earlier[node]]
        for point in range(len(points)):
            t = points[point]
            passes, passed = now * (1 - t) + t, before * (1 - t) + t
            factors[node, _FAILED, point] = now / before
            factors[node, _FAILS, point] = now * (1 - t) / passed
            factors[node, _PASSES, point] = passes / passed
            slopes[node, _FAILS, point] = -1 / (1 - t) - (1 - before) / passed
            slopes[node, _PASSES, point] = (1 - now) / passes - (1 - before) / passed
    return factors, slopes


@kernel
def _paths(left: Integers, right: Integers, column: Integers, cover: Floats) -> _Paths:
    n, n_columns, deepest = len(left), 0, 0
    parent, earlier, depth = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    share, distinct = np.ones(n), np.zeros(n, np.int64)
    for node in range(n):
        if left[node] < 0:
            continue
        last = node
        while last > 0 and column[parent[last]] != column[node]:
            last = parent[last]
        for child in (left[node], right[node]):
            parent[child], earlier[child], depth[child] = node, last, depth[node] + 1
            share[child] = share[last] * cover[child] / cover[node]
            distinct[child] = distinct[node] + (last == 0)
            n_columns, deepest = max(n_columns, distinct[child]), max(deepest, depth[child])
    return _Paths(parent, earlier, depth, share, n_columns, deepest)


@kernel
def _visits(left: Integers, right: Integers, leaves: Floats) -> tuple[Integers, Floats]:
    """Return the nodes to visit, depth first from the root, and what each adds to its parent."""
    value, worth, is_flat = leaves.copy(), np.zeros(len(left)), np.ones(len(left), np.bool_)
    for node in range(len(left) - 1, -1, -1):
        a, b = left[node], right[node]
        if a >= 0:
            value[node] = value[a if is_flat[a] else b]
            worth[a], worth[b] = value[a] - value[node], value[b] - value[node]
            is_flat[node] = is_flat[a] and is_flat[b] and value[a] == value[b]
    order, waiting = np.zeros(len(left), np.int64), np.zeros(len(left), np.int64)
    n_ordered, n_waiting = 0, 1
    while n_waiting:
        node = order[n_ordered] = waiting[n_waiting - 1]
        n_ordered, n_waiting = n_ordered + 1, n_waiting - 1
        for child in (left[node], right[node]):
            if not is_flat[node] and (worth[child] != 0 or not is_flat[child]):
                waiting[n_waiting] = child
                n_waiting += 1
    return order[:n_ordered], worth


@kernel
def _integrate(
    tree: Tree,
    paths: _Paths,
    order: Integers,
    worth: Floats,
    blocks: Floats,
    slots: Integers,
    weights: Floats,
    factors: Floats,
    slopes: Floats,
    pairs: bool,
    total: Floats,
) -> None:
    """Add one tree's values to ``total`` (blocks, slots, slots or 1, people).

    The walk holds only the current path, so even a deep tree stays in cache.
    """
    levels = paths.deepest + 1
    reach, below = np.ones((levels, len(weights), _BLOCK)), np.zeros((levels, len(weights), _BLOCK))
    fails, passes = np.zeros((levels, _BLOCK)), np.ones((levels, _BLOCK))
    for block in range(len(blocks)):
        people = blocks[block]
        for place in range(1, len(order)):
            node = order[place]
            _test(tree, paths, node, people, fails, passes)
            _enter(
                paths.depth[node], factors[node], worth[node], weights, fails, passes, reach, below
            )
            fork = paths.parent[order[place + 1]] if place + 1 < len(order) else 0
            while node != fork:
                depth, parent = paths.depth[node], paths.parent[node]
                sums = total[block, slots[tree.column[parent]]]
                if pairs:
                    _add_pairs(tree, paths, node, slots, slopes, fails, passes, below, sums)
                _leave(depth, slopes[node], 0.0 if pairs else 1.0, fails, passes, below, sums)
                node = parent


@inner
def _test(
    tree: Tree, paths: _Paths, node: int, people: Floats, fails: Floats, passes: Floats
) -> None:
    """Record as 0 or 1 who fails and who passes at ``node``. A branch would stop vectorising."""
    split, depth, last = paths.parent[node], paths.depth[node], paths.depth[paths.earlier[node]]
    cut, on_missing, tested = tree.threshold[split], tree.missing_left[split], tree.column[split]
    is_left = tree.left[split] == node
    for i in range(_BLOCK):
        answer = people[tested, i]
        follows = ((answer <= cut) | (on_missing & (answer != answer))) == is_left
        passes[depth, i] = passes[last, i] * follows
        fails[depth, i] = passes[last, i] - passes[depth, i]


@inner
def _enter(
    depth: int,
    factor: Floats,
    worth: float,
    weights: Floats,
    fails: Floats,
    passes: Floats,
    reach: Floats,
    below: Floats,
) -> None:
    for point in range(len(weights)):
        failed, weighted = factor[_FAILED, point], worth * weights[point]
        if_fails, if_passes = factor[_FAILS, point] - failed, factor[_PASSES, point] - failed
        above, here, under = reach[depth - 1, point], reach[depth, point], below[depth, point]
        for i in range(_BLOCK):
            here[i] = above[i] * (
                failed + if_fails * fails[depth, i] + if_passes * passes[depth, i]
            )
            under[i] = here[i] * weighted


@inner
def _leave(
    depth: int,
    slope: Floats,
    scale: float,
    fails: Floats,
    passes: Floats,
    below: Floats,
    sums: Floats,
) -> None:
    """Credit the node's split with ``scale`` of what lies below it, and hand that to its parent."""
    for point in range(slope.shape[1]):
        if_fails, if_passes = scale * slope[_FAILS, point], scale * slope[_PASSES, point]
        above, here = below[depth - 1, point], below[depth, point]
        for i in range(_BLOCK):
            sums[0, i] += here[i] * (if_fails * fails[depth, i] + if_passes * passes[depth, i])
            above[i] += here[i]


@inner
def _add_pairs(
    tree: Tree,
    paths: _Paths,
    node: int,
    slots: Integers,
    slopes: Floats,
    fails: Floats,
    passes: Floats,
    below: Floats,
    sums: Floats,
) -> None:
    """Add the interaction of the split that enters ``node`` with each split above it."""
    depth, above = paths.depth[node], paths.parent[node]
    own = slots[tree.column[above]]
    while above > 0:
        level, other = paths.depth[above], slots[tree.column[paths.parent[above]]]
        for point in range(slopes.shape[2] * (other != own)):
            a, b = slopes[node, _FAILS, point], slopes[node, _PASSES, point]
            c, d = slopes[above, _FAILS, point], slopes[above, _PASSES, point]
            for i in range(_BLOCK):
                mine = a * fails[depth, i] + b * passes[depth, i]
                theirs = c * fails[level, i] + d * passes[level, i]
                sums[other, i] += below[depth, point, i] * mine * theirs
        above = paths.parent[above]
