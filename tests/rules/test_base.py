"""What SIRUS and the score both promise, whatever the input."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rulekit.errors import InputError
from rulekit.rules.score.classifier import RuleScoreClassifier
from rulekit.rules.sirus.classifier import SirusClassifier

LEARNERS = {
    "sirus": SirusClassifier(n_trees=2000),
    "mean": SirusClassifier(n_trees=2000, combine="mean"),
    "score": RuleScoreClassifier(),
}


@pytest.fixture(params=LEARNERS)
def learner(request):
    return clone(LEARNERS[request.param])


def people(n=500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "p-tau (pg/mL)": rng.normal(size=n).astype(np.float32).round(2),
            "Aβ42/40": rng.normal(size=n),
            "a and b": rng.choice([0, 0.5, 1, 2], n),
            "<b>": rng.choice(["e2", "e3", "e4"], n),
            "class": pd.Categorical(rng.choice([1, 2, 3, 50], n)),
            "empty": np.nan,
            "constant": 1,
        }
    )
    odds = X["p-tau (pg/mL)"] + X["a and b"] + 2 * (X["<b>"] == "e3") + 2 * (X["class"] == 2)
    y = (odds + rng.logistic(size=n) > 2).to_numpy()
    return X.mask(rng.random(X.shape) < 0.1), y


@parametrize_with_checks([SirusClassifier(n_trees=1000), RuleScoreClassifier()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_pipeline_and_grid_search(learner):
    X = np.random.default_rng(0).normal(size=(200, 3))
    pipeline = make_pipeline(StandardScaler(), learner)
    setting = f"{pipeline.steps[-1][0]}__n_rules"
    search = GridSearchCV(pipeline, {setting: [1, 6]}, scoring="roc_auc", cv=2)
    assert search.fit(X, X.sum(axis=1) > 0).best_params_ == {setting: 6}


@pytest.mark.parametrize("labels", [("CN", "AD"), (1, 4), (False, True)])
def test_labels_keep_their_type_and_their_column(learner, labels):
    X, y = people()
    learner.fit(X, np.array(labels)[y.astype(int)])
    assert learner.classes_.tolist() == list(learner.model_.classes) == sorted(labels)
    assert {type(rule.label) for rule in learner.rules_} == {type(labels[0])}
    assert set(learner.predict(X).tolist()) == set(labels)
    assert roc_auc_score(y, learner.predict_proba(X)[:, sorted(labels).index(labels[1])]) > 0.75


def by_hand(model, person):
    def holds(condition):
        value, bound = person[condition.variable], condition.value
        if pd.isna(value):
            return None
        if condition.op == "in":
            return value in bound
        return (round(value, 6) < bound) == {"<": True, ">=": False}[condition.op]

    scores = list(model.intercept)
    for term in model.terms:
        truths = [holds(condition) for condition in term.rule.conditions]
        added = (
            term.otherwise if False in truths else term.undecided if None in truths else term.then
        )
        scores = [score + more for score, more in zip(scores, added, strict=True)]
    if model.link == "identity":
        return scores
    return [math.exp(score) / sum(map(math.exp, scores)) for score in scores]


def test_every_prediction_can_be_recomputed_by_hand(learner):
    new, _ = people(100, seed=1)
    probabilities = learner.fit(*people()).predict_proba(new)
    expected = [by_hand(learner.model_, person) for person in new.to_dict("records")]
    np.testing.assert_allclose(probabilities, expected, atol=1e-12)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_categories_get_conditions_on_levels(learner):
    learner.set_params(n_rules=20).fit(*people())
    conditions = {condition for rule in learner.rules_ for condition in rule.conditions}
    nominal = {condition for condition in conditions if condition.variable in ("<b>", "class")}
    assert {condition.op for condition in nominal} == {"in"}
    assert {condition.value for condition in nominal} & {("e3",), ("e2", "e4")}
    assert {condition.value for condition in nominal} & {(2,), (1, 3, 50)}


def test_row_order_column_order_and_threads_change_nothing(learner):
    X, y = people()
    order = np.random.default_rng(0).permutation(len(X))
    other = clone(learner).set_params(n_jobs=2).fit(X.iloc[order, ::-1], y[order])
    assert learner.fit(X, y).model_ == other.model_


def test_the_scale_of_fractional_weights_changes_nothing(learner):
    X, y = people()
    weights = np.random.default_rng(0).uniform(1, 3, len(X))
    tiny = clone(learner).fit(X, y, weights * 2.0**-40)
    assert tiny.model_ == learner.fit(X, y, weights).model_
    risk = np.average(tiny.predict_proba(X)[:, 1], weights=weights)
    assert risk == pytest.approx(np.average(y, weights=weights), abs=0.01)


def test_weights_decide_which_rule_is_found(learner):
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 2)), columns=["a", "b"])
    first_half = np.arange(400) < 200
    y = np.where(first_half, X["a"], X["b"])
    learner.set_params(n_rules=1, **({"mtry": 2} if hasattr(learner, "mtry") else {}))
    assert learner.fit(X, y, np.where(first_half, 2.5, 0.1)).model_.variables == ("a",)
    assert learner.fit(X, y, np.where(first_half, 0.1, 2.5)).model_.variables == ("b",)


def test_at_two_percent_prevalence_the_mean_risk_is_the_prevalence(learner):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    y = X[:, 0] + rng.logistic(size=3000) > 4.4
    assert learner.fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.01)


def test_no_rule_merely_finds_who_was_measured(learner):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.3
    X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["csf", "memory", "noise"])
    X["memory"] += 0.5 * y
    X["csf"] = (X["csf"] + 0.5 * y).where(rng.random(3000) < np.where(y, 0.9, 0.1))
    table = learner.fit(X, y).to_frame()
    assert table["rule"].str.contains("csf").any()
    assert (table["then"] > table["otherwise"]).all()
    assert all(rule.count(X, y).lift > 1 for rule in learner.rules_)


def test_a_spike_of_filled_in_medians_gets_short_cuts_and_no_rule_of_its_own(learner):
    rng = np.random.default_rng(0)
    score = rng.normal(25, 3, 3000).round(1).astype(np.float32)
    y = (25 - score) / 2 + rng.logistic(size=3000) > 0
    filled = rng.random(3000) < 0.4
    X = pd.DataFrame({"score": np.where(filled, np.median(score), score)})
    rules = learner.fit(X, y).rules_
    assert rules
    for rule in rules:
        assert all(part.value == round(part.value, 1) for part in rule.conditions)
        assert filled[rule.covers(X)].mean() < 0.8


def test_a_steady_rise_with_age_gives_thresholds_not_slices(learner):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(55, 96, 4000)})
    learner.fit(X, (X["age"] - 78) / 6 + rng.logistic(size=4000) > 0)
    assert {len(rule.conditions) for rule in learner.rules_} == {1}


def test_a_true_band_is_one_interval(learner):
    X = pd.DataFrame({"x": np.arange(600) % 10})
    learner.fit(X, X["x"].between(3, 6))
    assert "x >= 3 and x < 7" in map(str, learner.rules_)


def test_pure_noise_scores_at_chance(learner):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 5)), rng.integers(2, size=900)
    auc = cross_val_score(learner, X, y, scoring="roc_auc", cv=3).mean()
    assert auc == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("column", [[1.0] * 8, [np.nan] * 8, pd.Categorical([None] * 8)])
def test_nothing_to_split_gives_the_base_rate(learner, column):
    X = pd.DataFrame({"x": column})
    assert learner.fit(X, [0] * 6 + [1] * 2).to_frame().empty
    np.testing.assert_allclose(learner.predict_proba(X), [[0.75, 0.25]] * 8)


def test_an_absent_column_is_named_with_its_rules(learner):
    X, y = people()
    with pytest.raises(InputError, match=r"hold '<b>', needed by rule \d"):
        learner.fit(X, y).predict(X.drop(columns="<b>"))


@pytest.mark.parametrize(
    ("y", "message"), [(["AD"] * 4, "one class"), (["AD", None, "NC", "NC"], "missing")]
)
def test_an_unusable_outcome_is_refused(learner, y, message):
    with pytest.raises(InputError, match=message):
        learner.fit(np.eye(4), y)


def test_importances_follow_the_columns_and_a_terminal_shows_the_rules(learner):
    X, y = people()
    importances = pd.Series(learner.fit(X, y).feature_importances_, X.columns)
    assert importances.sum() == pytest.approx(1)
    assert importances[["empty", "constant"]].tolist() == [0, 0]
    assert importances["Aβ42/40"] < 0.1 < importances["<b>"]
    assert all(name in repr(learner) for name in learner.model_.variables)


@pytest.mark.parametrize(
    ("labels", "ill"),
    [
        (["Healthy", "Alzheimer"], "Alzheimer"),
        (["stable", "progressed"], "progressed"),
        (pd.CategoricalDtype(["b", "a", "unused"], ordered=True), "a"),
    ],
)
def test_points_count_toward_the_ill_class(labels, ill):
    X, y = people()
    if isinstance(labels, list):
        y = np.array(labels)[y.astype(int)]
    else:
        y = pd.Series(pd.Categorical.from_codes(y.astype(int), dtype=labels))
    assert RuleScoreClassifier().fit(X, y).model_.positive == ill


def test_a_notebook_shows_the_rules_once_fitted(learner):
    assert type(learner).__name__ in learner._repr_mimebundle_()["text/html"]
    restored = pickle.loads(pickle.dumps(learner.fit(*people())))
    assert "&lt;b&gt;" in restored._repr_mimebundle_()["text/html"]
