import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_score

from rulekit.errors import InputError
from rulekit.rules.combine import Outcome
from rulekit.rules.score.classifier import RuleScoreClassifier
from rulekit.rules.score.search import choose_rules, log_prior


def planted(n=6000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(4, size=(n, 8)), columns=list("abcdefgh"))
    points = 3 * ((X["a"] >= 2) & (X["b"] < 2)) + 2 * (X["c"] < 1) + (X["d"] >= 2)
    return X, np.where(points + rng.logistic(size=n) > 2, "AD", "NC")


@pytest.fixture(scope="module")
def fitted():
    return RuleScoreClassifier(positive="AD").fit(*planted())


def test_a_planted_score_is_recovered_with_its_points_and_risks(fitted):
    terms = [(str(term.rule), term.rule.label, term.points) for term in fitted.model_.terms]
    assert terms == [("a >= 2 and b < 2", "AD", 3), ("c < 1", "AD", 2), ("d >= 2", "AD", 1)]
    np.testing.assert_allclose(fitted.card()["risk"], 1 / (1 + np.exp(2 - np.arange(7))), atol=0.03)


def test_the_card_gives_the_prediction_and_its_range_holds_an_undecided_one(fitted):
    X, _ = planted(300, seed=1)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.2)
    card = fitted.card().set_index("points")["risk"]
    low, high = (card[totals].to_numpy() for totals in fitted.model_.point_range(X).T)
    risks, is_decided = fitted.predict_proba(X)[:, 0], low == high
    assert 50 < is_decided.sum() < 250
    np.testing.assert_allclose(risks[is_decided], low[is_decided])
    assert ((low < risks) & (risks < high))[~is_decided].all()


def test_the_positive_class_is_the_last_by_default_and_all_points_raise_its_risk():
    model = RuleScoreClassifier(n_rules=4).fit(*planted(600)).model_
    assert model.positive == "NC"
    assert 1 <= len(model.terms) <= 4
    for term in model.terms:
        assert term.rule.label == "NC"
        assert term.points in range(1, 6)
        assert term.when_true.shares[1] > term.when_false.shares[1]


def test_a_rare_rule_displaces_a_frequent_one_only_with_enough_people():
    y = np.repeat([0, 1], 20)
    frequent, better = y.astype(float), y.astype(float)
    frequent[:6], better[:4] = 1, 1
    features, mass = np.c_[frequent, better], Outcome.of(y).mass
    priors = np.array([log_prior(0.3, 1), log_prior(0.01, 1)])
    assert choose_rules(features, mass, priors, 1) == [0]
    assert choose_rules(features, 50 * mass, priors, 1) == [1]


def test_three_classes_and_an_unknown_positive_are_refused():
    with pytest.raises(InputError, match="here there are 3"):
        RuleScoreClassifier().fit(np.eye(3), ["NC", "MCI", "AD"])
    with pytest.raises(InputError, match=r"one of the classes \['AD', 'NC'\], not 'ad'"):
        RuleScoreClassifier(positive="ad").fit(*planted(50))


def test_the_score_beats_r_on_the_open_tables(open_data):
    aucs = []
    for reference in json.loads((open_data / "sirus/reference.json").read_text())[
        "datasets"
    ].values():
        X = pd.read_csv(open_data / "sirus" / reference["file"])
        y, folds = X.pop("y"), PredefinedSplit(X.pop("fold"))
        aucs.append(
            cross_val_score(RuleScoreClassifier(), X, y, cv=folds, scoring="roc_auc").mean()
        )
        assert aucs[-1] >= reference["cv"]["mean_auc"] - 0.02, reference["file"]
    assert np.mean(aucs) >= 0.835
