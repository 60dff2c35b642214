import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from rulekit.forest.binning import MISSING
from rulekit.forest.gains import measure_again
from rulekit.forest.grower import LEAF, grow_tree
from rulekit.forest.splits import BinnedRows, new_scratch


def random_table(seed, n_rows=120, missing=0.15, nominal=0.4):
    rng = np.random.default_rng(seed)
    sizes = np.array([1, 2, 5, 10, 70, 254])
    codes = rng.integers(sizes, size=(n_rows, len(sizes))).astype(np.uint8)
    codes[rng.random(codes.shape) < missing] = MISSING
    n_classes = 2 + seed % 3
    labels = rng.integers(n_classes, size=n_rows).astype(np.uint32)
    weights = rng.uniform(0.2, 3, n_rows)
    return BinnedRows(codes, sizes, rng.random(len(sizes)) < nominal, labels, weights, n_classes)


def every_row(table):
    return np.arange(len(table.labels), dtype=np.uint32)


def held_out_gains(table, rows, tree, size):
    tree = tree._replace(gain=tree.gain.copy())
    measure_again(table, rows, tree, size, new_scratch(len(rows), 1, table.n_classes))
    return tree.gain[:size]


def totals(table, rows):
    return np.bincount(table.labels[rows], table.weights[rows], minlength=table.n_classes)


def sides(table, rows, column, cut):
    codes = table.codes[rows, column]
    left = codes == cut if table.nominal[column] else codes <= cut
    return rows[left], rows[~left & (codes != MISSING)], rows[codes == MISSING]


def gini_gain(table, left, right):
    def impurity(rows):
        weights = totals(table, rows)
        return weights.sum() * (1 - ((weights / weights.sum()) ** 2).sum())

    return impurity(np.concatenate([left, right])) - impurity(left) - impurity(right)


def best_gain(table, rows):
    gains = [0.0]
    for column in range(len(table.sizes)):
        for cut in set(table.codes[rows, column]) - {MISSING}:
            left, right, _ = sides(table, rows, column, cut)
            if len(left) and len(right):
                gains.append(gini_gain(table, left, right))
    return max(gains)


def rows_by_node(table, rows, tree, size):
    members = {0: rows}
    for node in np.flatnonzero(tree.left[:size] != LEAF):
        left, right, missing = sides(table, members[node], tree.column[node], tree.cut[node])
        members[tree.left[node]], members[tree.left[node] + 1] = left, right
        heavier = tree.left[node] + (not tree.missing_left[node])
        members[heavier] = np.concatenate([members[heavier], missing])
    return members


@pytest.mark.parametrize("seed", range(9))
def test_every_node_matches_brute_force(seed):
    table = random_table(seed)
    tree, size = grow_tree(table, every_row(table), 12, len(table.sizes), seed)
    assert size == 23
    for node, rows in rows_by_node(table, every_row(table), tree, size).items():
        np.testing.assert_allclose(tree.totals[node], totals(table, rows))
        if tree.left[node] != LEAF:
            left, right, _ = sides(table, rows, tree.column[node], tree.cut[node])
            assert tree.gain[node] == pytest.approx(gini_gain(table, left, right))
            assert tree.gain[node] == pytest.approx(best_gain(table, rows))
            assert tree.missing_left[node] == (
                totals(table, left).sum() > totals(table, right).sum()
            )


@pytest.mark.parametrize("seed", range(6))
def test_leaves_are_those_of_scikit_learns_best_first_tree(seed):
    table = random_table(seed, n_rows=400, missing=0, nominal=0)
    tree, size = grow_tree(table, every_row(table), 15, len(table.sizes), seed)
    peer = DecisionTreeClassifier(max_leaf_nodes=15).fit(table.codes, table.labels, table.weights)
    np.testing.assert_allclose(
        np.sort(tree.totals[:size].sum(axis=1)), np.sort(peer.tree_.weighted_n_node_samples)
    )


def test_search_goes_on_past_constant_candidates():
    codes = np.zeros((4, 50), dtype=np.uint8)
    codes[2:, 31] = 1
    labels = np.array([0, 0, 1, 1], dtype=np.uint32)
    table = BinnedRows(codes, np.full(50, 2), np.zeros(50, bool), labels, np.ones(4), 2)
    for seed in range(5):
        tree, size = grow_tree(table, every_row(table), 8, 3, seed)
        assert (size, tree.column[0]) == (3, 31)


@pytest.mark.parametrize("seed", range(6))
def test_held_out_gain_matches_a_plain_recount(seed):
    table = random_table(seed, n_rows=300)
    bag, held_out = np.split(every_row(table), 2)
    tree, size = grow_tree(table, bag.copy(), 10, 2, seed)
    members = [rows_by_node(table, rows, tree, size) for rows in (bag, held_out)]
    measured = held_out_gains(table, held_out.copy(), tree, size)
    for node in np.flatnonzero(tree.left[:size] != LEAF):
        split = tree.column[node], tree.cut[node]
        (a, b), (c, d) = [
            [totals(table, rows) for rows in sides(table, nodes[node], *split)[:2]]
            for nodes in members
        ]
        expected = 0
        if c.sum() and d.sum():
            agreement = (a / a.sum() - b / b.sum()) @ (c / c.sum() - d / d.sum())
            expected = agreement * c.sum() * d.sum() / (c + d).sum()
        assert measured[node] == pytest.approx(expected, abs=1e-9)


def test_held_out_gain_on_the_trees_own_rows_is_the_gini_gain():
    table = random_table(1)
    tree, size = grow_tree(table, every_row(table), 10, 2, 0)
    splits = tree.left[:size] != LEAF
    measured = held_out_gains(table, every_row(table), tree, size)
    np.testing.assert_allclose(measured[splits], tree.gain[:size][splits])
