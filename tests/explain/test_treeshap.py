from itertools import permutations

import numpy as np
import pytest

from rulekit.explain.treeshap import Tree, tree_shap

N_COLUMNS = 4


def random_tree(rng, n_splits, n_outputs):
    """Its leaves are pure, so many are equal and whole branches need no visit."""
    left, cover = [-1], [1.0]
    for _ in range(n_splits):
        leaf, share = rng.choice(np.flatnonzero(np.array(left) < 0)), rng.uniform(0.05, 0.95)
        left[leaf] = len(left)
        left += [-1, -1]
        cover += [cover[leaf] * share, cover[leaf] * (1 - share)]
    n, left = len(left), np.array(left)
    value = np.eye(n_outputs)[rng.choice(n_outputs, n, p=rng.dirichlet(np.ones(n_outputs)))].T
    splits = rng.integers(N_COLUMNS, size=n), rng.random(n), rng.random(n) < 0.5
    return Tree.of(left, np.where(left < 0, -1, left + 1), *splits, cover, value)


def expected(tree, person, known, node=0):
    if tree.left[node] < 0:
        return tree.value[:, node]
    children = tree.left[node], tree.right[node]
    if tree.column[node] not in known:
        parts = (tree.cover[child] * expected(tree, person, known, child) for child in children)
        return sum(parts) / tree.cover[node]
    answer = person[tree.column[node]]
    goes_left = tree.missing_left[node] if np.isnan(answer) else answer <= tree.threshold[node]
    return expected(tree, person, known, children[not goes_left])


def mean_over_orders(tree, person):
    orders = list(permutations(range(N_COLUMNS)))
    values = np.zeros((N_COLUMNS, len(tree.value)))
    for order in orders:
        steps = [expected(tree, person, order[:known]) for known in range(N_COLUMNS + 1)]
        values[list(order)] += np.diff(steps, axis=0)
    return values / len(orders)


@pytest.mark.parametrize("seed", range(12))
def test_trees_with_equal_leaves_match_the_mean_over_every_order(seed):
    rng = np.random.default_rng(seed)
    trees = [random_tree(rng, n_splits, 2 + seed % 3) for n_splits in (0, 1, 4, 15)]
    people = np.where(rng.random((3, N_COLUMNS)) < 0.2, np.nan, rng.random((3, N_COLUMNS)))
    exact = [sum(mean_over_orders(tree, person) for tree in trees) for person in people]
    found = tree_shap(trees, people, np.arange(N_COLUMNS), N_COLUMNS)
    assert found == pytest.approx(np.array(exact), abs=1e-12)
