from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from rulekit.cohort.codebook import Variable
from rulekit.prepare.cramers import CramersVPruner


def corrected_v(first, second):
    counts = pd.crosstab(first, second).to_numpy()
    n, (r, k) = counts.sum(), counts.shape
    phi2 = chi2_contingency(counts, correction=False).statistic / n - (r - 1) * (k - 1) / (n - 1)
    return np.sqrt(max(phi2, 0) / (min(m - (m - 1) ** 2 / (n - 1) for m in (r, k)) - 1))


def chain(length, n=2000):
    """Yes/no items, each its neighbour with a tenth flipped: V is 0.8, and 0.64 two apart."""
    flips = np.random.default_rng(0).random((n, length)) < np.r_[0.5, np.full(length - 1, 0.1)]
    return pd.DataFrame(flips.cumsum(axis=1) % 2, columns=list("abcdefgh"[:length]), dtype=float)


@pytest.mark.parametrize("seed", range(3))
def test_matrix_matches_scipy_on_pairwise_observed_rows(seed):
    rng = np.random.default_rng(seed)
    cause = rng.normal(size=(331, 1))
    X = pd.DataFrame(np.clip(np.round(cause + rng.normal(size=(331, 4))), -1, [0, 1, 2, 3]))
    X = X.add_prefix("item").assign(text=rng.choice(list("xyz"), 331), volume=cause)
    X = X.mask(rng.random(X.shape) < 0.2)
    matrix = CramersVPruner(keep="first").fit(X).matrix_
    deciles = X["volume"].quantile(np.arange(1, 10) / 10, interpolation="higher")
    X["volume"] = pd.cut(X["volume"], [-np.inf, *deciles, np.inf], right=False, labels=False)
    for a, b in combinations(X, 2):
        assert matrix.at[a, b] == matrix.at[b, a] == pytest.approx(corrected_v(X[a], X[b]))


def test_a_column_is_dropped_only_for_one_that_is_kept():
    X = chain(5)
    pruner = CramersVPruner().fit(X, X["a"])
    assert pruner.selected_ == ["a", "c", "e"]
    assert pruner.dropped_["b"] == f"repeats a (Cramér's V {corrected_v(X['a'], X['b']):.2f})"


def test_keeps_the_column_nearer_the_outcome_or_the_first_in_the_codebook():
    X = chain(2)
    codebook = {name: Variable(name, name, "binary") for name in "ba"}
    assert CramersVPruner().fit(X, X["b"]).selected_ == ["b"]
    assert CramersVPruner(keep="first").fit(X, X["b"]).selected_ == ["a"]
    assert CramersVPruner(keep="first", codebook=codebook).fit(X).selected_ == ["b"]


def test_column_order_does_not_break_ties():
    X = chain(4).assign(reversed=lambda X: 1 - X["a"], copy=lambda X: X["a"])
    forward, backward = (CramersVPruner().fit(table, X["a"]) for table in (X, X.iloc[:, ::-1]))
    assert forward.dropped_ == backward.dropped_
    assert forward.selected_ == ["a", "c"]


def test_sparse_noise_loses_no_column():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(40, 300))).mask(rng.random((40, 300)) < 0.4)
    pruner = CramersVPruner(keep="first").fit(X)
    assert (np.triu(pruner.matrix_, 1) > 0.7).sum() > 50
    assert pruner.dropped_ == {}


def test_two_rare_items_that_share_their_only_case_both_stay():
    X = pd.DataFrame({"a": np.arange(500) == 0, "b": np.arange(500) == 0})
    assert CramersVPruner(keep="first").fit(X).dropped_ == {}


def test_a_test_given_mostly_to_other_people_is_no_substitute():
    score = chain(1)["a"]
    X = pd.DataFrame({"old": score[:1100], "new": score[900:]})
    pruner = CramersVPruner(keep="first").fit(X)
    assert pruner.matrix_.at["old", "new"] == pytest.approx(1)
    assert pruner.dropped_ == {}
