import json
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from rulekit.cohort.codebook import Substitute, Variable
from rulekit.errors import InputError
from rulekit.rules.association.classifier import AssociationRuleClassifier
from rulekit.rules.card import ScoreCard
from rulekit.rules.furia.classifier import FuriaClassifier
from rulekit.rules.imodels import FigsClassifier
from rulekit.rules.links import Incidence, Logistic, RiskRow, RiskTable
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.saved import Development, SavedRules, check_coding, load_rules
from rulekit.rules.score.classifier import RuleScoreClassifier
from rulekit.rules.sirus.classifier import SirusClassifier

RELEASED = Path(__file__).with_name("version_1")
VERSION_1 = RELEASED / "by_hand.json"
CODEBOOK = {
    "<b>": Variable("<b>", "Bold", "ordinal", levels={0.0: "none", 0.5: "some", 1.0: "much"}),
    "class": Variable("class", "Site", "nominal", levels={"1": "one", "2": "two"}),
    "Aβ42/40": Variable("Aβ42/40", "Amyloid ratio", "continuous"),
}


def cohort(labels, n=500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"<b>": rng.choice([0, 0.5, 1], n), "class": rng.choice(["1", "2"], n)}
        | {"Aβ42/40": rng.normal(size=n)}
    )
    risk = 2 * X["<b>"] + 2 * (X["class"] == "2") - X["Aβ42/40"] + rng.normal(size=n) / 3
    y = np.array(labels)[pd.qcut(risk, len(labels), labels=False)]
    return X.mask(rng.random(X.shape) < 0.1), y


def reloaded(saved, tmp_path):
    path = tmp_path / "rules.json"
    path.write_text(saved.to_json(), encoding="utf-8")
    return load_rules(path)


@pytest.mark.parametrize("labels", [["CN", "MCI", "AD"], [1, 4], [False, True], [1.0, 2.0]])
@pytest.mark.parametrize("learner", [AssociationRuleClassifier, FuriaClassifier])
def test_labels_keep_their_type(learner, labels, tmp_path):
    fitted = learner().fit(*cohort(labels))
    model = reloaded(SavedRules(fitted.model_, {}, "", True), tmp_path).model
    assert model == fitted.model_
    assert {type(x) for x in [*model.classes, model.rules[0].label]} == {type(labels[0])}


@pytest.mark.parametrize(
    "learner",
    [
        AssociationRuleClassifier(),
        AssociationRuleClassifier(min_support=0.99),
        FuriaClassifier(),
        FigsClassifier(),
        SirusClassifier(n_trees=200, combine="mean"),
        RuleScoreClassifier(),
    ],
)
def test_a_reloaded_model_predicts_exactly_as_the_fitted_one(learner, tmp_path):
    X, y = cohort(["CN", "AD"])
    learner.fit(X, y)
    development = tuple(
        Development(rule.count(X, y), held_out={"hits": 3}) for rule in learner.rules_
    )
    codebook = {name: CODEBOOK[name] for name in learner.model_.variables}
    saved = SavedRules(learner.model_, codebook, "Nobody real.", True, {"seed": 0}, development)
    loaded = reloaded(replace(saved, codebook=CODEBOOK), tmp_path)
    assert loaded == saved
    assert (loaded.model.predict_proba(X.iloc[:, ::-1]) == learner.predict_proba(X)).all()


def test_version_1_still_opens_and_predicts_as_worked_by_hand():
    saved = load_rules(VERSION_1)
    X = pd.DataFrame({"memory": [1, 0, None], "sex": [2, 2, 2], "apoe": ["e3", "e3", "e4"]})
    np.testing.assert_allclose(saved.model.predict_proba(X)[:, 1], expit([1 - 3, 1 + 1, 1 - 0.75]))
    assert saved.codebook["memory"].levels[0.5] == "questionable"
    assert saved.development[0].train.hits == 20


@pytest.mark.parametrize("name", ["sirus", "car", "score", "furia", "progression", "groups"])
def test_a_model_from_the_first_release_predicts_as_it_did_then(name, tmp_path):
    then = json.loads((RELEASED / "predictions.json").read_text())[name]
    saved, X = load_rules(RELEASED / f"{name}.json"), pd.DataFrame(then["people"])
    np.testing.assert_allclose(saved.model.predict_proba(X), then["probabilities"], rtol=1e-12)
    assert saved.model.withheld(X).tolist() == then["withheld"]
    if "card" in then:
        assert saved.model.point_range(X).tolist() == then["point_range"]
        np.testing.assert_allclose(saved.model.card(), then["card"], rtol=1e-12)
    assert reloaded(saved, tmp_path) == saved


@pytest.mark.parametrize(
    "risk",
    [
        Logistic(-1.0, 0.3),
        Incidence((0.0, 4.0), (0.0, 0.2), 0.3),
        RiskTable((RiskRow(0, 2, 3, 0.1),)),
        None,
    ],
)
def test_a_card_comes_back_whole_with_its_substitute(risk, tmp_path):
    X, _ = cohort(["CN", "AD"])
    card = ScoreCard.of({Rule((Condition("<b>", ">=", 1),), "progressed"): 2}, risk, X, horizon=3)
    variable = replace(CODEBOOK["<b>"], high=1, substitute=Substitute("new", "New", {0.5: 1.0}))
    saved = SavedRules(card, {"<b>": variable}, "", True)
    assert reloaded(saved, tmp_path) == saved


def test_points_edited_apart_from_their_risks_are_refused(tmp_path):
    card = ScoreCard.of({Rule((Condition("x", ">=", 1),), "progressed"): 2}, Logistic(0.0, 0.5))
    path = card.save(tmp_path / "card.json")
    path.write_text(path.read_text().replace('"points": 2', '"points": 3'))
    with pytest.raises(InputError, match="points are not those"):
        load_rules(path)


def test_an_estimator_saves_its_variables_but_nobodys_value(tmp_path):
    X, y = cohort(["Healthy", "Alzheimer"])
    X.loc[0, ["class", "Aβ42/40"]] = "lives with niece Anna", 987.654
    fitted = SirusClassifier(n_trees=200).fit(X, y)
    path = fitted.save(tmp_path / "model.json")
    saved = load_rules(path)
    assert saved.model == fitted.model_
    assert saved.about["classes"] == ["Healthy", "Alzheimer"]
    assert list(saved.codebook["class"].levels) == ["1", "2"]
    assert list(saved.codebook["<b>"].levels) == [0, 0.5, 1]
    (span,) = (span for span in saved.model.spans if span.variable == "Aβ42/40")
    assert -3 <= span.low <= -2
    assert 2 <= span.high <= 3


CONDITION = ("model", "terms", 0, "rule", "conditions", 0)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("version",), 3, "version 3 .* Upgrade"),
        (("version",), 0, "version"),
        (("format",), "other", "format"),
        (("synthetic",), "no", "synthetic"),
        (("development",), [{}], "development"),
        (("model", "link"), "probit", "link"),
        (("model", "link"), "identity", "probabilities"),
        (("model", "link"), "vote", "steps"),
        (("model", "intercept"), [0], "one number for each class"),
        (("model", "intercept", 0), float("nan"), "finite"),
        (("model", "terms", 0, "rule", "label"), "MCI", "rule 1"),
        (("model", "terms", 0, "rule", "conditions"), [], "rule 1"),
        (("model", "terms", 0, "than"), [0, 1], "than: unknown key"),
        (("model", "terms", 1, "rule", "conditions", 0, "value"), "e3", "list of levels"),
        ((*CONDITION, "op"), "==", "op"),
        ((*CONDITION, "value"), None, "needs a number"),
        ((*CONDITION, "value"), float("nan"), "needs a number"),
        ((*CONDITION, "edge"), 0.5, "edge"),
    ],
)
def test_a_damaged_file_is_a_clear_error(place, value, message, tmp_path):
    document = json.loads(VERSION_1.read_text())
    reduce(getitem, place[:-1], document)[place[-1]] = value
    path = tmp_path / "rules.json"
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=rf"rules\.json .*{message}"):
        load_rules(path)


@pytest.mark.parametrize("content", [b"", b"[]", b"\x80\x04", VERSION_1.read_bytes()[:400], None])
def test_a_file_that_is_not_rules_is_a_clear_error(content, tmp_path):
    path = tmp_path / "rules.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=r"rules\.json"):
        load_rules(path)


def test_an_absent_variable_is_named_with_its_rules():
    saved = load_rules(VERSION_1)
    assert check_coding(saved, saved.codebook) == []
    (found,) = check_coding(saved, {name: saved.codebook[name] for name in ("sex", "apoe")})
    assert (found.kind, str(found)) == ("absent", "memory (rules 1, 2) is not in these data.")


@pytest.mark.parametrize(
    ("name", "kind", "levels", "problem"),
    [
        ("sex", "binary", {1: "Female", 2: "Male"}, "has 1 for 'Female' here"),
        ("sex", "binary", {0: "0", 1: "1"}, "holds 0 here"),
        ("sex", "nominal", {"F": "F", "M": "M"}, "holds categories"),
        ("memory", "ordinal", {0: "0", 99: "99"}, "holds 99 here"),
        ("apoe", "nominal", {"3/3": "3/3"}, "has no level e3 here"),
        ("apoe", "continuous", {}, "holds numbers"),
        ("sex", "binary", {1: "Male", 2: "Female"}, None),
        ("memory", "ordinal", {0: "0", 1: "1"}, None),
        ("apoe", "nominal", {"e4": "e4"}, None),
        ("apoe", "nominal", {"e2": "e2", "e3": "e3"}, None),
    ],
)
def test_another_coding_is_named(name, kind, levels, problem):
    saved = load_rules(VERSION_1)
    found = check_coding(saved, {**saved.codebook, name: Variable(name, name, kind, levels=levels)})
    expected = [(name, "recoded", True)] if problem else []
    assert [(one.variable, one.kind, problem in one.problem) for one in found] == expected
