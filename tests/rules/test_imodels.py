from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rulekit._validation import as_frame
from rulekit.errors import InputError
from rulekit.rules.imodels import (
    Design,
    FigsClassifier,
    RuleFitClassifier,
    SkopeClassifier,
    _leaves,
    _splits,
)
from rulekit.rules.ranks import RankedTable
from rulekit.rules.rule import Rule

LEARNERS = [RuleFitClassifier, FigsClassifier, SkopeClassifier]


def planted(n=400, noise=0.03):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "p-tau (pg/mL)": (0.98 + rng.random(n) / 1e4).astype(np.float32),
            "a and b": rng.choice([0, 0.5, 1, 2], n),
            "class": rng.choice(["e2", "e3", "e4"], n),
            "age": rng.normal(70, 8, n),
        }
    )
    is_case = (X["a and b"] >= 1) & (X["class"] == "e4")
    return X, np.where(is_case ^ (rng.random(n) < noise), "AD", "CN")


@parametrize_with_checks([learner() for learner in LEARNERS])
def test_scikit_learn_contract(estimator, check, monkeypatch):
    import imodels

    few_trees = partial(imodels.RuleFitClassifier, n_estimators=10)  # a hundred take a minute
    monkeypatch.setattr(imodels, "RuleFitClassifier", few_trees)
    check(estimator)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_planted_rule_is_recovered_quietly_and_repeatably(learner, recwarn, capsys):
    X, y = planted(noise=0)
    np.random.seed(5)
    model = learner().fit(X, y)
    assert np.random.random() == np.random.RandomState(5).random()
    assert "a and b >= 1 and class in {e4}" in map(str, model.rules_)
    assert model.rules_ == learner().fit(X.iloc[::-1, ::-1], y[::-1]).rules_
    assert not recwarn.list
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("learner", LEARNERS)
def test_works_in_a_grid_search_and_keeps_to_n_rules(learner):
    grid = {f"{learner.__name__.lower()}__n_rules": [3]}
    search = GridSearchCV(make_pipeline(learner()), grid, cv=2).fit(*planted())
    assert search.best_score_ > 0.9
    assert 1 <= len(search.best_estimator_[-1].rules_) <= 3


@pytest.mark.filterwarnings("ignore")
def test_converted_rules_cover_the_rows_that_imodels_own_do():
    import imodels

    X, y = planted(noise=0.25)
    table = RankedTable.of(as_frame(X), y, np.ones(len(y)))
    design = Design(table, seed=0)
    rows = {
        s.variable: np.array(s.values)[k] for s, k in zip(table.scales, table.ranks.T, strict=True)
    }
    theirs = pd.DataFrame(design.matrix).add_prefix("X_")
    rulefit = imodels.RuleFitClassifier(
        n_estimators=20, include_linear=False, cv=False, random_state=0
    )
    pairs = [
        (_splits(rule), theirs.eval(rule.rule).to_numpy())
        for model in (rulefit, imodels.SkopeRulesClassifier(random_state=0))
        for rule in model.fit(design.matrix, 1 - design.classes).rules_without_feature_names_
    ]
    for tree in imodels.FIGSClassifier().fit(design.matrix, design.classes).trees_:
        pairs += _leaves(tree, [])
    rules = [Rule(tuple(map(design.condition, path)), None) for path, _ in pairs]
    assert {name for rule in rules for name in rule.variables} == set(X)
    for rule, (_, covered) in zip(rules, pairs, strict=True):
        assert (rule.covers(pd.DataFrame(rows)) == covered).all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_no_rule_merely_finds_the_filled_rows(learner):
    X, y = planted()
    X = pd.DataFrame({"csf": X.age.mask((y == "AD") & (np.arange(len(y)) % 5 > 0)), "flag": 1})
    risks = learner().fit(X, y).predict_proba(X[X.csf.isna()])[:, 0]
    assert risks.max() < 1.5 * (y == "AD").mean()


@pytest.mark.parametrize("learner", [RuleFitClassifier, SkopeClassifier])
def test_a_task_that_cannot_be_taken_is_refused(learner):
    X, y = planted()
    with pytest.raises(InputError, match="3 classes"):
        learner().fit(X, X["class"])
    with pytest.raises(InputError, match="cannot weight people"):
        learner().fit(X, y, np.linspace(1, 2, len(y)))


def test_figs_takes_three_classes_and_weights():
    X, _ = planted()
    model = FigsClassifier().fit(X, X["class"], np.linspace(1, 2, len(X)))
    assert (model.predict(X) == X["class"]).all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_constant_columns_give_the_base_rate(learner):
    model = learner().fit(np.ones((8, 2)), [0, 0, 0, 1] * 2)
    np.testing.assert_allclose(model.predict_proba(np.ones((1, 2))), [[0.75, 0.25]])


@pytest.mark.parametrize(("n_cases", "weight", "kept"), [(2, 9.5, False), (5, 0.5, True)])
def test_a_rule_needs_five_people_whatever_they_weigh(n_cases, weight, kept):
    is_case = np.arange(100) < n_cases
    X = pd.DataFrame({"marker": is_case.astype(float)})
    model = FigsClassifier().fit(X, is_case, np.where(is_case, weight, 1))
    assert ("marker >= 1" in map(str, model.rules_)) == kept
