"""A random forest with a bounded number of leaves, which keeps exact TreeSHAP quick."""

from itertools import pairwise
from math import isqrt
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from rulekit._compile import kernel
from rulekit._validation import as_frame, check_count, checked_labels, is_nominal
from rulekit.errors import InputError
from rulekit.forest.binning import MISSING
from rulekit.forest.grower import LEAF, grow_tree
from rulekit.forest.sample import distinct_rows
from rulekit.forest.splits import BinnedRows
from rulekit.models.base import Classifier

_MOST_BINS = MISSING - 1
_ROWS_PER_BLOCK = 256  # a block's values stay in cache while every tree reads them
_ROWS_PER_JOB = 16_384


class Trees(NamedTuple):
    """The nodes of all trees, end to end. The forest predicts the mean of its leaves' ``shares``.

    Attributes:
        starts: Tree ``t`` is nodes ``starts[t]`` (its root) up to ``starts[t + 1]``.
        left: The child taken when ``x[feature] <= threshold``, as an index into these arrays
            that is above its parent's. -1 at a leaf.
        right: The other child, always ``left + 1``. -1 at a leaf.
        feature: The column's position. -1 at a leaf.
        cover: The weight of the tree's bootstrap sample in the node. Always positive.
        shares: Each class's share of that weight, with shape (nodes, classes).
    """

    starts: NDArray[np.int64]
    left: NDArray[np.int64]
    right: NDArray[np.int64]
    feature: NDArray[np.int64]
    threshold: NDArray[np.float64]
    cover: NDArray[np.float64]
    shares: NDArray[np.float64]


class _ShapTree(dict[str, NDArray[Any]]):
    """A tree in shap's documented dictionary form. shap also reads the type of its ``value``."""

    @property
    def value(self) -> NDArray[Any]:
        return self["values"]


class ForestClassifier(Classifier):
    """Breiman's random forest on complete numeric input: put an Imputer and an Encoder first.

    Each tree takes a bootstrap sample and makes its best Gini split first, trying the square root
    of the number of columns at each node. Over 254 distinct values are shared among 254 bins.
    The fit depends neither on the order of the rows nor on ``n_jobs``.

    Parameters
    ----------
    n_trees : int
        The number of trees.
    max_leaves : int, "auto" or None
        The most leaves in a tree. ``auto`` allows one for every 20 rows, from 16 to 256, since
        smaller leaves only fit noise. None grows it until its leaves are pure.
    random_state : int, RandomState or None
        The seed.
    n_jobs : int, optional
        The number of threads, which never changes the result.

    Attributes
    ----------
    trees_ : Trees
        A ``Trees``: flat arrays of all the nodes.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share of the Gini gain.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["tau", "height", "pulse"])
    >>> y = np.where(X["tau"] > 0, "AD", "NC")
    >>> forest = ForestClassifier(random_state=0).fit(X, y)
    >>> X.columns[forest.feature_importances_.argmax()]
    'tau'
    """

    criterion = "gini"

    def __init__(
        self,
        n_trees: int = 100,
        max_leaves: int | Literal["auto"] | None = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.max_leaves = max_leaves
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_count("n_trees", self.n_trees, 1)
        if self.max_leaves not in {None, "auto"}:
            check_count("max_leaves", self.max_leaves, 2)
        _refuse_nominal(X)
        frame = as_frame(validate_data(self, X, dtype=np.float64))
        self.classes_, labels, weights = checked_labels(self, frame, y, sample_weight)
        frame, codes, weights = distinct_rows(frame, labels, weights)
        table, thresholds = _binned(frame.to_numpy(), codes, weights, len(self.classes_))
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_trees)
        n_leaves = self._leaf_limit(len(frame))
        grown = Parallel(self.n_jobs, require="sharedmem")(
            delayed(_bagged_tree)(table, n_leaves, int(seed)) for seed in seeds
        )
        self.trees_, gains = _joined(grown, thresholds)
        self.feature_importances_ = gains / (gains.sum() or 1)
        return self

    @property
    def estimators_(self) -> list[SimpleNamespace]:
        """The trees as ``shap.TreeExplainer`` reads those of a scikit-learn forest."""
        nodes, trees = self.trees_, []
        for start, stop in pairwise(nodes.starts):
            left = np.maximum(nodes.left[start:stop] - start, LEAF)
            tree = _ShapTree(
                children_left=left,
                children_right=np.maximum(nodes.right[start:stop] - start, LEAF),
                children_default=left,
                features=nodes.feature[start:stop],
                thresholds=nodes.threshold[start:stop],
                values=nodes.shares[start:stop],
                node_sample_weight=nodes.cover[start:stop],
            )
            trees.append(SimpleNamespace(tree_=tree))
        return trees

    def _leaf_limit(self, n_distinct: int) -> int:
        if self.max_leaves == "auto":
            return int(np.clip(n_distinct // 20, 16, 256))
        return self.max_leaves or n_distinct

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, dtype=np.float64)
        # A fresh copy of each part is writable and in C order, so one compiled version serves all.
        parts = Parallel(self.n_jobs if len(values) > _ROWS_PER_JOB else 1, require="sharedmem")(
            delayed(_mean_shares)(values[start : start + _ROWS_PER_JOB].copy(), self.trees_)
            for start in range(0, len(values), _ROWS_PER_JOB)
        )
        return np.concatenate(parts)


RandomForestClassifier.register(ForestClassifier)  # shap chooses how to read a model by isinstance


def _refuse_nominal(X: Any) -> None:
    """A level's code would pass for a number, and be split as if it had an order."""
    for name, values in X.items() if isinstance(X, pd.DataFrame) else ():
        if is_nominal(values):
            raise InputError(f"Column {name!r} is nominal. Put an Encoder before the forest.")


def _binned(
    values: NDArray[np.float64],
    labels: NDArray[np.uint32],
    weights: NDArray[np.float64],
    n_classes: int,
) -> tuple[BinnedRows, NDArray[np.float64]]:
    """Return the table, and the upper edge of each bin with shape (columns, bins)."""
    codes = np.empty(values.shape[::-1], dtype=np.uint8)
    sizes = np.empty(len(codes), dtype=np.int64)
    thresholds = np.zeros((len(codes), _MOST_BINS))
    for index, column in enumerate(values.T):
        edges = _edges(column)
        codes[index] = np.searchsorted(edges, column)
        thresholds[index, : len(edges)], sizes[index] = edges, len(edges) + 1
    return BinnedRows(codes.T.copy(), sizes, labels, weights, n_classes), thresholds


def _edges(column: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return midpoints between values: all of them, or evenly spaced among the distinct values."""
    distinct = np.unique(column)
    n_bins = min(len(distinct), _MOST_BINS)
    above = np.arange(1, n_bins) * len(distinct) // n_bins
    lower, upper = distinct[above - 1], distinct[above]
    middle = lower / 2 + upper / 2
    return np.where(middle < upper, middle, lower)


def _bagged_tree(table: BinnedRows, max_leaves: int, seed: int) -> tuple[NDArray[Any], ...]:
    n_rows, n_columns = table.codes.shape
    draws = np.bincount(np.random.default_rng(seed).integers(n_rows, size=n_rows), minlength=n_rows)
    bag = table._replace(weights=table.weights * draws)
    rows = np.flatnonzero(draws > 0).astype(np.uint32)
    tree, size = grow_tree(bag, rows, max_leaves, isqrt(n_columns), seed)
    kept = tree.left, tree.column, tree.cut, tree.gain, tree.totals
    return tuple(array[:size].copy() for array in kept)


def _joined(
    grown: list[tuple[NDArray[Any], ...]], thresholds: NDArray[np.float64]
) -> tuple[Trees, NDArray[Any]]:
    """Return the trees end to end, and each column's gain."""
    sizes = [len(tree[0]) for tree in grown]
    starts = np.cumsum([0, *sizes])
    left, column, cut, gain, totals = map(np.concatenate, zip(*grown, strict=True))
    splits = left != LEAF
    left = left + np.repeat(starts[:-1], sizes)
    cover = totals.sum(axis=1)
    trees = Trees(
        starts,
        np.where(splits, left, LEAF),
        np.where(splits, left + 1, LEAF),
        np.where(splits, column, LEAF),
        np.where(splits, thresholds[column, cut], 0.0),
        cover,
        totals / cover[:, None],
    )
    return trees, np.bincount(column, gain * splits, minlength=len(thresholds))


def _mean_shares(values: NDArray[np.float64], trees: Trees) -> NDArray[np.float64]:
    sums = np.zeros((len(values), trees.shares.shape[1]))
    nodes, moving = np.empty(len(values), np.uint32), np.empty(_ROWS_PER_BLOCK, np.uint32)
    _add_shares(values, trees, nodes, moving, sums)
    return sums / (len(trees.starts) - 1)


@kernel
def _add_shares(
    values: NDArray[np.float64],
    trees: Trees,
    nodes: NDArray[np.uint32],
    moving: NDArray[np.uint32],
    sums: NDArray[np.float64],
) -> None:
    """Walk a block of rows down a tree one level at a time, so that no branch depends on a row."""
    starts, left, _, feature, threshold, _, shares = trees
    for first in range(0, len(values), _ROWS_PER_BLOCK):
        last = min(first + _ROWS_PER_BLOCK, len(values))
        for root in starts[:-1]:
            for row in range(first, last):
                nodes[row], moving[row - first] = root, row
            n_moving = 0 if left[root] == LEAF else last - first
            while n_moving:
                still = 0
                for place in range(n_moving):
                    row, node = moving[place], nodes[moving[place]]
                    child = left[node] + (values[row, np.uint64(feature[node])] > threshold[node])
                    nodes[row], moving[np.uint64(still)] = child, row
                    still += left[np.uint64(child)] != LEAF
                n_moving = still
            for label in range(shares.shape[1]):
                for row in range(first, last):
                    sums[row, label] += shares[nodes[row], label]
