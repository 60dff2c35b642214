import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from rulekit.forest.grower import LEAF, grow_tree
from rulekit.forest.splits import BinnedRows


def random_table(seed, n_rows=120):
    rng = np.random.default_rng(seed)
    sizes = np.array([1, 2, 5, 10, 70, 254])
    codes = rng.integers(sizes, size=(n_rows, len(sizes))).astype(np.uint8)
    n_classes = 2 + seed % 3
    labels = rng.integers(n_classes, size=n_rows).astype(np.uint32)
    return BinnedRows(codes, sizes, labels, rng.uniform(0.2, 3, n_rows), n_classes)


def every_row(table):
    return np.arange(len(table.labels), dtype=np.uint32)


def totals(table, rows):
    return np.bincount(table.labels[rows], table.weights[rows], minlength=table.n_classes)


def sides(table, rows, column, cut):
    left = table.codes[rows, column] <= cut
    return rows[left], rows[~left]


def gini_gain(table, left, right):
    def impurity(rows):
        weights = totals(table, rows)
        return weights.sum() * (1 - ((weights / weights.sum()) ** 2).sum())

    return impurity(np.concatenate([left, right])) - impurity(left) - impurity(right)


def best_gain(table, rows):
    gains = [0.0]
    for column in range(len(table.sizes)):
        for cut in set(table.codes[rows, column]):
            left, right = sides(table, rows, column, cut)
            if len(left) and len(right):
                gains.append(gini_gain(table, left, right))
    return max(gains)


def rows_by_node(table, rows, tree, size):
    members = {0: rows}
    for node in np.flatnonzero(tree.left[:size] != LEAF):
        left, right = sides(table, members[node], tree.column[node], tree.cut[node])
        members[tree.left[node]], members[tree.left[node] + 1] = left, right
    return members


@pytest.mark.parametrize("seed", range(9))
def test_every_node_matches_brute_force(seed):
    table = random_table(seed)
    tree, size = grow_tree(table, every_row(table), 12, len(table.sizes), seed)
    assert size == 23
    for node, rows in rows_by_node(table, every_row(table), tree, size).items():
        np.testing.assert_allclose(tree.totals[node], totals(table, rows))
        if tree.left[node] != LEAF:
            left, right = sides(table, rows, tree.column[node], tree.cut[node])
            assert tree.gain[node] == pytest.approx(gini_gain(table, left, right))
            assert tree.gain[node] == pytest.approx(best_gain(table, rows))


@pytest.mark.parametrize("seed", range(6))
def test_leaves_are_those_of_scikit_learns_best_first_tree(seed):
    table = random_table(seed, n_rows=400)
    tree, size = grow_tree(table, every_row(table), 15, len(table.sizes), seed)
    peer = DecisionTreeClassifier(max_leaf_nodes=15).fit(table.codes, table.labels, table.weights)
    np.testing.assert_allclose(
        np.sort(tree.totals[:size].sum(axis=1)), np.sort(peer.tree_.weighted_n_node_samples)
    )


def test_search_goes_on_past_constant_candidates():
    codes = np.zeros((4, 50), dtype=np.uint8)
    codes[2:, 31] = 1
    labels = np.array([0, 0, 1, 1], dtype=np.uint32)
    table = BinnedRows(codes, np.full(50, 2), labels, np.ones(4), 2)
    for seed in range(5):
        tree, size = grow_tree(table, every_row(table), 8, 3, seed)
        assert (size, tree.column[0]) == (3, 31)
