import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_predict, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from rulekit.errors import InputError
from rulekit.rules.base import draw_seed
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.sirus import paths as sirus_paths
from rulekit.rules.sirus.classifier import SirusClassifier
from rulekit.rules.sirus.tuning import best_p0

TABLES = [
    "ad_csf",
    "paquid_first_visit",
    "adrc_neuropsych",
    "darwin",
    "haberman",
    "pima",
    "titanic",
    "spambase",
]


def planted(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(4, size=(n, 6)), columns=list("abcdef"))
    return X, rng.random(n) < np.where((X["a"] >= 2) & (X["d"] < 2), 0.9, 0.1)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("settings", [{}, {"combine": "mean", "n_trees": 10_000}], ids=str)
def test_rules_frequencies_and_outputs_are_those_of_r(open_data, name, settings):
    reference = json.loads((open_data / "sirus/reference.json").read_text())["datasets"][name]
    X = pd.read_csv(open_data / "sirus" / reference["file"]).drop(columns="fold")
    y = X.pop("y")
    model = SirusClassifier(**settings).fit(X, y).model_
    ours = {term.rule.covers(X).tobytes(): term for term in model.terms}
    shared = 0
    for theirs in reference["rules"]:
        rule = Rule(tuple(Condition(*condition) for condition in theirs["conditions"]), None)
        if term := ours.get(rule.covers(X).tobytes()):
            shared += 1
            assert term.frequency == pytest.approx(theirs["frequency"], abs=0.02)
            assert term.when_true.shares[1] == pytest.approx(theirs["then"])
            assert term.when_false.shares[1] == pytest.approx(theirs["else"])
            assert (term.when_true.n, term.when_false.n) == (theirs["n_then"], theirs["n_else"])
    assert shared >= 8


@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_planted_rule_is_recovered_and_carries_the_weight(missing):
    X, y = planted()
    X = X.mask(np.random.default_rng(1).random(X.shape) < missing)
    heaviest = max(SirusClassifier().fit(X, y).model_.terms, key=lambda term: abs(term.then[1]))
    assert (str(heaviest.rule), heaviest.rule.label) == ("a >= 2 and d < 2", True)


def test_logistic_risks_are_calibrated_and_the_mean_is_not():
    (X, y), (new, truth) = planted(), planted(5000, seed=1)
    logistic, mean = (
        SirusClassifier(combine=how).fit(X, y).predict_proba(new)[:, 1]
        for how in ("logistic", "mean")
    )
    for group in (logistic > 0.5, logistic <= 0.5):
        assert logistic[group].mean() == pytest.approx(truth[group].mean(), abs=0.04)
    assert brier_score_loss(truth, logistic) < brier_score_loss(truth, mean) - 0.02


def test_three_classes_are_told_apart_better_than_by_one_tree_of_the_same_depth():
    X, y = load_wine(return_X_y=True)
    ours, tree = (
        cross_val_score(model, X, y, scoring="roc_auc_ovr").mean()
        for model in (SirusClassifier(), DecisionTreeClassifier(max_depth=2, random_state=0))
    )
    assert ours > tree + 0.03


def test_levels_are_grouped_by_their_three_class_shares():
    X = pd.DataFrame({"site": list("abcdef") * 50})
    y = X["site"].map(dict(zip("abcdef", ["NC", "MCI", "AD"] * 2, strict=True)))
    fitted = SirusClassifier().fit(X[:-1], y[:-1])
    assert fitted.score(X, y) == 1
    assert all(len(rule.conditions[0].value) in (2, 4) for rule in fitted.rules_)


@pytest.mark.parametrize("n_columns", [3, 5, 8])
def test_columns_drawn_blind_give_few_rules_of_noise_unless_mtry_is_set(n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, n_columns)).round(2)
    y = 3 * X[:, 0] + rng.logistic(size=2000) > 0

    def noise(**settings):
        rules = SirusClassifier(n_trees=2000, **settings).fit(X, y).rules_
        return sum(rule.variables != ("x0",) for rule in rules)

    assert noise() < 3 <= noise(mtry=n_columns // 3)


def test_two_conditions_that_matter_only_together_are_not_taken_for_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(3000, 4)), columns=list("abcd"))
    risk = 0.5 + (2 * X["a"] - 1) * (0.25 + 0.2 * (2 * X["b"] - 1))
    rules = SirusClassifier(n_trees=2000).fit(X, rng.random(3000) < risk).rules_
    assert {rule.variables for rule in rules} == {("a",), ("a", "b")}


def test_a_rule_of_three_classes_names_the_commonest_among_those_it_covers():
    rng = np.random.default_rng(0)
    stage = rng.choice(3, 600, p=[0.45, 0.4, 0.15])
    X = pd.DataFrame(rng.normal(size=(600, 4)) - stage[:, None], columns=list("abcd"))
    y = pd.Series(np.array(["NC", "MCI", "AD"])[stage])
    fitted = SirusClassifier(n_trees=2000).fit(X, y)
    table = fitted.to_frame()
    for rule, (_, row) in zip(fitted.rules_, table.iterrows(), strict=True):
        shares = y[rule.covers(X)].value_counts(normalize=True)
        assert rule.label == shares.idxmax()
        assert row["then_MCI"] == pytest.approx(shares.get("MCI", 0))
    assert table["label"].value_counts().reindex(["NC", "MCI", "AD"]).min(skipna=False) >= 1


def test_five_rows_give_no_rule():
    assert SirusClassifier().fit(np.arange(5.0)[:, None], [0, 0, 0, 1, 1]).rules_ == []


def test_trees_stop_at_the_first_batch_that_is_enough_on_any_number_of_threads():
    X, y = planted(200)
    fitted = SirusClassifier().fit(X, y)
    fewer = SirusClassifier(n_trees=fitted.n_trees_ - 1000).fit(X, y)
    assert fewer.overlap_ < 0.95 <= fitted.overlap_
    assert SirusClassifier(n_jobs=3).fit(X, y).model_ == fitted.model_


def test_reaching_the_cap_on_trees_is_reported(monkeypatch):
    monkeypatch.setattr(sirus_paths, "MOST_TREES", 1000)
    with pytest.warns(ConvergenceWarning, match=r"cap of 1,000 trees.*sirus.n_trees"):
        SirusClassifier().fit(*planted(200))


def test_p0_keeps_the_rules_strictly_above_it():
    X, y = planted()
    sirus = SirusClassifier(n_rules=25, n_trees=2000, mtry=2)
    terms = sirus.fit(X, y).model_.terms
    p0 = terms[14].frequency
    above = [term.rule for term in terms if term.frequency > p0]
    assert sirus.set_params(p0=p0).fit(X, y).rules_ == above
    assert sirus.set_params(max_rules=12).fit(X, y).rules_ == above[:12]
    assert sirus.set_params(p0=0.9).fit(X, y).rules_ == []


@pytest.mark.parametrize("combine", ["logistic", "mean"])
def test_the_errors_behind_the_choice_of_p0_are_those_of_plain_cross_validation(combine):
    X, y = planted(300)
    X = X.mask(np.random.default_rng(1).random(X.shape) < 0.1)
    settings = {"n_trees": 500, "combine": combine, "max_rules": 8}
    fitted = SirusClassifier(p0="cv", cv_repeats=1, **settings).fit(X, y)
    assert {"a", "d"} <= set(fitted.model_.variables)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=1, random_state=draw_seed(0))
    plain = SirusClassifier(p0=fitted.p0_, random_state=draw_seed(0), **settings)
    risks = cross_val_predict(plain, X, y, cv=folds, method="predict_proba")[:, 1]
    error = fitted.cv_results_.set_index("p0").loc[fitted.p0_, "error"]
    assert error == pytest.approx(1 - roc_auc_score(y, risks), abs=1e-4)  # rounding breaks ties


def test_the_largest_p0_within_two_standard_errors_is_chosen():
    results = pd.DataFrame(
        {
            "p0": [0.5, 0.4, 0.3, 0.2, 0.1],
            "size": [0, 1, 2, 5, 9],
            "error": [0.1, 0.3, 0.215, 0.2, 0.21],
            "error_se": 0.01,
        }
    )
    assert best_p0(results) == 0.3


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"n_rules": 0}, "`n_rules` is 0"),
        ({"n_trees": 2.5}, "`n_trees` is"),
        ({"mtry": 7}, "only 6 columns"),
        ({"combine": "logistc"}, "Did you mean 'logistic'"),
        ({"p0": 10}, "share of the trees"),
        ({"p0": "auto"}, "share of the trees"),
        ({"p0": "cv"}, r"rarest class has \d rows"),
    ],
)
def test_a_bad_setting_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        SirusClassifier(**setting).fit(*planted(18))
