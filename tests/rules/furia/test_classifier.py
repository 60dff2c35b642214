from math import log2

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rulekit._validation import as_frame
from rulekit.rules.furia import growing as furia_growing
from rulekit.rules.furia.classifier import FuriaClassifier, _purest_edge
from rulekit.rules.furia.model import FuriaModel, Prefix
from rulekit.rules.model import Term
from rulekit.rules.ranks import RankedTable
from rulekit.rules.rule import Condition, Rule


@parametrize_with_checks([FuriaClassifier()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_works_in_a_pipeline_and_a_grid_search():
    search = GridSearchCV(make_pipeline(FuriaClassifier()), {"furiaclassifier__n_rounds": [1, 2]})
    assert search.fit(*load_iris(return_X_y=True)).best_score_ > 0.9


def accuracy(X, y, folds):
    return 100 * cross_val_score(FuriaClassifier(), X, y, cv=PredefinedSplit(folds)).mean()


@pytest.mark.parametrize(("load", "keel"), [(load_iris, 95.3), (load_wine, 94.4)])
def test_within_three_points_of_keel(load, keel):
    X, y = load(return_X_y=True)
    assert accuracy(X, y, np.arange(len(y)) % 10) == pytest.approx(keel, abs=3)


@pytest.mark.parametrize(("name", "keel"), [("pima", 76.1), ("haberman", 72.6), ("ad_csf", 80.8)])
def test_within_three_points_of_keel_on_open_tables(open_data, name, keel):
    X = pd.read_csv(open_data / "sirus" / f"{name}.csv")
    y, folds = X.pop("y"), X.pop("fold")
    assert accuracy(X, y, folds) == pytest.approx(keel, abs=3)


def test_setosa_has_keels_edge_and_certainty():
    model = FuriaClassifier().fit(*load_iris(return_X_y=True)).model_
    # KEEL cuts at 1.9. No flower lies between 1.9 and 3, and 2 is shorter.
    assert model.steps[0] == (Prefix(Condition("x2", "<=", 2, edge=3), pytest.approx(152 / 156)),)


def planted(n=600):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.integers(0, 5, n), "gene": rng.choice(["e3", "e4"], n)})
    X["noise"] = rng.normal(size=n)
    return X, np.where((X.a >= 3) & (X.gene == "e4"), "AD", "CN")


def test_a_planted_rule_is_recovered():
    rules = FuriaClassifier().fit(*planted()).rules_
    conditions = Condition("a", ">=", 3, edge=2), Condition("gene", "in", ["e4"])
    assert [rule for rule in rules if rule.label == "AD"] == [Rule(conditions, "AD")]


def test_a_capped_search_finds_the_rule_and_counts_it_on_every_row():
    X, y = planted()
    capped, whole = (FuriaClassifier(max_rows=rows).fit(X, y).model_ for rows in (150, None))
    assert capped.terms[0] == whole.terms[0]
    assert capped.terms[0].when_true.n == (y == "AD").sum()


def test_missingness_is_not_evidence():
    X, y = planted()
    X = pd.DataFrame({"test": np.where(y == "AD", np.nan, X.noise)})
    model = FuriaClassifier().fit(X, y)
    shares = [(y == "AD").mean(), (y == "CN").mean()]
    np.testing.assert_allclose(model.predict_proba(X[y == "AD"])[0], shares)


def test_row_and_column_order_do_not_matter():
    X, y = load_wine(return_X_y=True, as_frame=True)
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = FuriaClassifier().fit(X.iloc[order, ::-1], y.iloc[order])
    assert shuffled.rules_ == FuriaClassifier().fit(X, y).rules_


@pytest.mark.parametrize("seed", range(5))
def test_the_first_test_grown_has_the_greatest_gain(seed):
    X, _ = planted(80)
    rng = np.random.default_rng(seed)
    y = rng.random(80) < 0.2 + 0.4 * [X.a > 2, X.noise < 0, X.gene == "e3"][seed % 3]
    X = as_frame(X.mask(rng.random(X.shape) < 0.1))
    table = RankedTable.of(X, y.to_numpy(), np.ones(80))
    grower = furia_growing.Grower(table, 1)

    def gain(test):
        covered = grower.covers([test])
        p, t = table.classes[covered].sum(), covered.sum()
        return p * (log2((p + 1) / (t + 1)) - log2((y.sum() + 1) / 81))

    tests = [
        furia_growing.Test(column, relation, rank)
        for column, scale in enumerate(table.scales)
        for relation in ([2] if scale.is_nominal else [0, 1])
        for rank in range(relation == 1, len(scale.values) - (relation == 0))
    ]
    assert gain(grower.grow([], np.arange(80))[0]) == pytest.approx(max(map(gain, tests)))


@pytest.mark.parametrize("op", ["<=", ">="])
def test_the_edge_is_the_purest_by_brute_force(op):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"x": rng.integers(0, 30, 90).astype(float)})
    positive, weights = rng.random(90) < 0.5, rng.uniform(1, 2, 90)

    def purity(edge):
        membership = Condition("x", op, 15, edge).membership(X) * weights
        return membership[positive].sum() / membership.sum()

    best = max(set(X.x[Condition("x", op, 15).truth(X) == 0]), key=purity)
    found = _purest_edge(Condition("x", op, 15), X.x.to_numpy(), positive, weights)
    assert found == pytest.approx((purity(best), best))


@pytest.mark.parametrize(
    ("a", "b", "vote_for_x", "vote_for_y"),
    [
        (5, 0, 0.9, 0),
        (3, 0, 0.45, 0),  # halfway down the edge
        (5, 8, 0, 0.8),
        (5, 2, 0.45, 0),
        (5, 4, 0.6 * 2 / 4, 0),  # stretched to one of its two conditions
        (np.nan, 2, None, None),  # nothing is left, so the class shares
        (0, 4, None, None),
    ],
)
def test_votes_worked_by_hand(a, b, vote_for_x, vote_for_y):
    first = Prefix(Condition("a", ">=", 4, 2), 0.6), Prefix(Condition("b", "<=", 1, 3), 0.9)
    second = (Prefix(Condition("b", ">=", 8, 6), 0.8),)
    terms = (
        Term(Rule(tuple(step.condition for step in first), "x"), (0.9, 0), (0, 0), (0.2, 0)),
        Term(Rule((second[0].condition,), "y"), (0, 0.8), (0, 0), (0, 0.1)),
    )
    model = FuriaModel("furia", ("x", "y"), terms, (0.3, 0.7), "vote", steps=(first, second))
    expected = np.array([0.3, 0.7])
    if vote_for_x is not None:
        expected = np.array([vote_for_x, vote_for_y]) + (1 - vote_for_x) * (1 - vote_for_y) / 2
    found = model.predict_proba(pd.DataFrame({"a": [a], "b": [b]}))[0]
    np.testing.assert_allclose(found, expected / expected.sum())
