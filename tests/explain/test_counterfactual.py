from itertools import product

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.codebook import Variable
from rulekit.errors import InputError
from rulekit.explain import counterfactual
from rulekit.explain.counterfactual import Change, smallest_change
from rulekit.rules.furia.classifier import FuriaClassifier
from rulekit.rules.model import RuleModel, Term
from rulekit.rules.rule import Condition, Rule

SCALE = (0.0, 0.5, 1.0, 2.0)
CODEBOOK = {
    name: Variable(name, name, "ordinal", levels=dict.fromkeys(SCALE, "")) for name in "abc"
}
CODEBOOK["site"] = Variable("site", "Site", "nominal", levels=dict.fromkeys("xyz", ""))


def model_of(intercept, *weighted):
    terms = tuple(
        Term(Rule(tuple(conditions), "AD"), (weight, 0), (0, 0), (0, 0))
        for weight, *conditions in weighted
    )
    return RuleModel("test", ("AD", "NC"), terms, (intercept, 0), "softmax")


def changes_for(model, fixed=(), **answers):
    return smallest_change(model, pd.DataFrame([answers]), CODEBOOK, fixed=fixed).changes


@pytest.mark.parametrize("seed", range(25))
def test_it_equals_a_search_of_every_possible_person(seed):
    rng = np.random.default_rng(seed)
    choices = [Condition(n, op, cut) for n in "abc" for op in ("<", ">=") for cut in SCALE[1:]]
    choices += [Condition("site", "in", levels) for levels in ("x", "yz", "y")]
    model = model_of(rng.normal(), *((rng.normal(), *rng.choice(choices, 2)) for _ in range(8)))
    everyone = pd.DataFrame(product(SCALE, SCALE, SCALE, "xyz"), columns=[*"abc", "site"])
    own, fixed = rng.integers(len(everyone)), ["c"] * (seed % 2)
    calls = model.predict_proba(everyone).argmax(axis=1)
    ranks = everyone.rank(method="dense")
    steps = (ranks - ranks.iloc[own]).abs()
    steps["site"] = steps.site.clip(upper=1)
    allowed = steps[(calls != calls[own]) & (steps[fixed].sum(axis=1) == 0)]
    costs = [((row > 0).sum(), row.sum()) for row in allowed.to_numpy() if (row > 0).sum() <= 3]

    person = everyone.iloc[[own]]
    found = smallest_change(model, person, CODEBOOK, fixed=fixed)
    assert (len(found.changes), sum(c.steps for c in found.changes)) == min(costs, default=(0, 0))
    if found.changes:
        after = model.predict_proba(person.assign(**{c.variable: c.new for c in found.changes}))[0]
        assert model.classes[after.argmax()] == found.new_call != found.call
        assert after.max() == pytest.approx(found.probability)


@pytest.mark.parametrize(
    ("op", "cut", "old", "new"),
    [(">=", 24, 28, 23), (">=", 24, 20, 24), (">", 0.3, 0.25, 0.31), ("<=", 900, 750, 901)],
)
def test_a_continuous_value_moves_just_past_the_cut(op, cut, old, new):
    model = model_of(-1, (2, Condition("tau", op, cut)))
    assert changes_for(model, tau=old) == (Change("tau", old, new, 1),)


@pytest.mark.parametrize(("op", "old", "new"), [(">=", 2.5, 0.5), (">", 0, 1.5), (">=", 0, 1)])
def test_a_score_in_half_points_moves_to_a_score_that_exists(op, old, new):
    model = model_of(-1, (2, Condition("sum", op, 1)))
    training = pd.DataFrame({"sum": [0, 0.5, np.nan, 1, 1.5, 2.5, 4]})
    found = smallest_change(model, pd.DataFrame({"sum": [old]}), {}, fixed=(), background=training)
    assert found.changes == (Change("sum", old, new, 1),)


def test_a_value_with_many_digits_still_crosses_the_cut():
    (change,) = changes_for(model_of(-1, (2, Condition("tau", ">=", 5))), tau=5.123456789012345)
    assert change.new == 4.99999


def test_fixed_and_missing_answers_are_never_changed():
    model = model_of(-1, (2, Condition("age", ">=", 80)), (2, Condition("a", ">=", 1)))
    assert changes_for(model, ["age"], age=79, a=0) == (Change("a", 0, 1, 2),)
    assert changes_for(model, ["age"], age=79, a=np.nan) == ()


def test_no_call_is_made_up_where_the_model_withholds_one():
    model = model_of(-1, (2, Condition("a", ">=", 1)))
    found = smallest_change(model, pd.DataFrame({"a": [np.nan]}), CODEBOOK, fixed=())
    assert (found.call, found.changes) == (None, ())


def test_a_model_with_no_rules_keeps_its_call():
    found = smallest_change(model_of(1), pd.DataFrame({"a": [0]}), CODEBOOK, fixed=())
    assert (found.call, found.changes) == ("AD", ())


def test_levels_that_the_codebook_lacks_are_not_guessed():
    with pytest.raises(InputError, match="no levels of 'race'"):
        changes_for(model_of(-1, (2, Condition("race", "in", (1,)))), race=1)


@pytest.mark.parametrize("seed", range(3))
def test_a_fuzzy_call_stands_only_if_no_value_on_a_fine_grid_alters_it(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0, 30, (120, 2)).round(2), columns=["tau", "age"])
    y = np.where(X.sum(axis=1) + rng.normal(0, 5, 120) > 30, "AD", "NC")
    model = FuriaClassifier(random_state=0).fit(X, y).model_
    for person in (X.iloc[[row]] for row in range(40)):
        grid = pd.DataFrame({"tau": np.arange(0, 30, 0.05), "age": person["age"].item()})
        calls = set(model.predict_proba(grid).argmax(axis=1))
        assert bool(smallest_change(model, person, {}, fixed=["age"]).changes) == (len(calls) > 1)


def test_a_search_that_is_too_wide_says_how_far_it_went(monkeypatch):
    monkeypatch.setattr(counterfactual, "_MOST_TRIALS", 10)
    rules = [(0.1, Condition(name, ">=", cut)) for name in "abc" for cut in SCALE[1:]]
    person = pd.DataFrame([dict.fromkeys("abc", 0)])
    found = smallest_change(model_of(-0.45, *rules), person, CODEBOOK, fixed=())
    assert (found.max_changes, found.changes) == (1, ())  # 9 single changes, and 27 pairs


@pytest.fixture(scope="module")
def training():
    """Every item rises with one hidden severity, and the most severe 40% have AD."""
    rng = np.random.default_rng(0)
    severity = rng.normal(size=2000)
    items = np.digitize(severity[:, None] + rng.normal(0, 0.4, (2000, 4)), [0, 0.8, 1.6])
    X = pd.DataFrame(np.array(SCALE)[items], columns=list("abcd"))
    return {"background": X, "y": np.where(severity > 0.25, "AD", "NC")}


def realistic(model, training, **answers):
    person = pd.DataFrame([answers], dtype=float)
    free = smallest_change(model, person, CODEBOOK, fixed=())
    return free.changes, smallest_change(model, person, CODEBOOK, fixed=(), **training).changes


def test_a_new_symptom_is_never_the_way_to_normal(training):
    model = model_of(-1, (2, Condition("a", ">=", 0.5), Condition("b", "<", 0.5)))
    person = pd.DataFrame([{"a": 0.5, "b": 0.0, "c": 0.0, "d": 0.0}])
    assert smallest_change(model, person, CODEBOOK, fixed=["a"]).changes == (
        Change("b", 0, 0.5, 1),
    )
    assert smallest_change(model, person, CODEBOOK, fixed=["a"], **training).changes == ()
    assert realistic(model, training, **person.iloc[0])[1] == (Change("a", 0.5, 0, 1),)


def test_someone_severe_in_every_other_answer_is_not_one_step_from_normal(training):
    model = model_of(-1, (2, Condition("a", ">=", 1)))
    step = (Change("a", 1, 0.5, 1),)
    assert realistic(model, training, a=1, b=2, c=2, d=2) == (step, ())
    assert realistic(model, training, a=1, b=0, c=0.5, d=np.nan) == (step, step)


def test_a_level_is_offered_only_if_it_is_commoner_in_the_new_class():
    X = pd.DataFrame({"site": pd.Categorical([*"x" * 60, *"y" * 20, *"z" * 20, *"xyyz" * 25])})
    labels = {"background": X, "y": ["AD"] * 100 + ["NC"] * 100}
    for level, offered in (("x", ["y"]), ("y", [])):
        model = model_of(-1, (2, Condition("site", "in", (level,))))
        result = smallest_change(model, X[X.site == level][:1], CODEBOOK, fixed=(), **labels)
        assert [change.new for change in result.changes] == offered
