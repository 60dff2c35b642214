from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from benchmarks.score_accuracy import two_class_figures
from rulekit.errors import InputError
from rulekit.rules.score.classifier import RuleScoreClassifier
from rulekit.rules.score.regression import fit_logistic
from rulekit.rules.score.survival import RuleScoreSurvival


def planted(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(4, size=(n, 8)), columns=list("abcdefgh"))
    points = 3 * (X["a"] >= 2) + 2 * (X["c"] < 1) + (X["d"] >= 2)
    return X, np.where(points + rng.logistic(size=n) > 2, "AD", "NC")


def drawn(log_odds, seed=1):
    return np.random.default_rng(seed).random(len(log_odds)) < expit(np.asarray(log_odds))


def steps(score):
    return [(str(term.rule), term.points) for term in score.model_.terms]


def points_by_band(score):
    return {item.variable: [band.points for band in item.bands] for item in score.model_.items}


@pytest.fixture(scope="module")
def fitted():
    return RuleScoreClassifier().fit(*planted())


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.normal(75, 8, 6000),
            "bmi": rng.normal(26, 4, 6000).round(1),
            "cdr": rng.choice([0, 0.5, 1, 2], 6000),
            "noise": rng.normal(size=6000),
        }
    )
    return X, drawn((X["age"] - 80) / 10 + ((X["bmi"] - 26) / 6) ** 2 + X["cdr"] - 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_score_is_recovered_with_its_points_and_risks(seed):
    score = RuleScoreClassifier().fit(*planted(60_000, seed))
    assert steps(score) == [("a >= 2", 3), ("c < 1", 2), ("d >= 2", 1)]
    assert {rule.label for rule in score.rules_} == {"AD"}
    np.testing.assert_allclose(score.card()["risk"], expit(np.arange(7) - 2), atol=0.02)


def test_the_card_gives_the_prediction_and_its_range_holds_an_undecided_one(fitted):
    X, _ = planted(300, seed=2)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.2)
    card = fitted.card().set_index("points")["risk"]
    low, high = (card[totals].to_numpy() for totals in fitted.model_.point_range(X).T)
    risks, is_decided = fitted.predict_proba(X)[:, 0], low == high
    assert 50 < is_decided.sum() < 250
    np.testing.assert_allclose(risks[is_decided], low[is_decided])
    assert ((low < risks) & (risks < high))[~is_decided].all()


def test_bands_are_few_and_round_and_turn_only_for_a_true_u(clinic):
    score = RuleScoreClassifier().fit(*clinic)
    bands = points_by_band(score)
    assert bands.keys() == {"age", "bmi", "cdr"}
    assert all(len(row) <= 5 and min(row) == 0 and max(row) <= 10 for row in bands.values())
    assert all(low < high for name in ("age", "cdr") for low, high in pairwise(bands[name]))
    assert min(bands["bmi"][0], bands["bmi"][-1]) > 0
    cuts = {name: set() for name in bands}
    for rule in score.rules_:
        cuts[rule.variables[0]] |= {condition.value for condition in rule.conditions}
    assert all(cut % 5 == 0 for cut in cuts["age"])
    assert all(cut % 1 == 0 for cut in cuts["bmi"])
    assert cuts["cdr"] == {0.5, 1, 2}


def test_a_true_threshold_is_one_step_and_not_a_ramp(clinic):
    X = clinic[0][["age"]]
    score = RuleScoreClassifier().fit(X, drawn(2.0 * (X["age"] >= 80) - 1.5))
    assert steps(score) == [("age >= 80", 1)]


@pytest.mark.parametrize("n_rules", [1, 2, 5])
def test_n_rules_caps_the_steps(clinic, n_rules):
    assert len(RuleScoreClassifier(n_rules).fit(*clinic).rules_) == n_rules


def test_a_kept_variable_earns_points_and_takes_a_place(clinic):
    bands = points_by_band(RuleScoreClassifier(max_variables=2, keep=["noise"]).fit(*clinic))
    assert len(bands) == 2
    assert max(bands["noise"]) >= 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep": ["Age"]}, "Did you mean 'age'"),
        ({"keep": ["age", "bmi"], "max_variables": 1}, "room for 1"),
        ({"keep": ["flat"]}, "'flat' cannot make two bands"),
        ({"max_variables": 0}, "1 or more"),
        ({"positive": "ad"}, r"one of the classes \[False, True\], not 'ad'"),
    ],
)
def test_impossible_settings_are_refused(clinic, settings, message):
    with pytest.raises(InputError, match=message):
        RuleScoreClassifier(**settings).fit(clinic[0].assign(flat=1), clinic[1])


def test_three_classes_are_refused():
    with pytest.raises(InputError, match="here there are 3"):
        RuleScoreClassifier().fit(np.eye(3), ["NC", "MCI", "AD"])


@pytest.mark.parametrize("order", [["stable", "progressed"], ["b", "a"], ["a", "b"]])
def test_points_count_toward_the_last_of_an_ordered_outcome(clinic, order):
    X, y = clinic
    score = RuleScoreClassifier().fit(X, pd.Series(pd.Categorical.from_codes(y * 1, order, True)))
    assert score.model_.positive == order[-1]
    assert points_by_band(score)["cdr"][0] == 0


def test_risks_from_a_small_wide_table_are_not_too_extreme():
    rng = np.random.default_rng(0)
    log_odds, outcomes = [], []
    for seed in range(20):
        X = rng.normal(size=(1300, 40))
        y = drawn(X[:, :4] @ [0.9, 0.6, 0.4, 0.3], seed)
        score = RuleScoreClassifier().fit(X[:300], y[:300])
        log_odds.append(logit(score.predict_proba(X[300:])[:, 1]))
        outcomes.append(y[300:])
    calibration = fit_logistic(np.concatenate(log_odds)[:, None], np.concatenate(outcomes))
    # Shrinkage is a rule of thumb, and the sparse truth here is its hard case.
    assert calibration.coefficients[0] == pytest.approx(1, abs=0.15)


def test_unequal_weights_do_not_make_noise_convincing():
    rng = np.random.default_rng(0)
    found = 0
    for _ in range(20):
        X, y = rng.normal(size=(400, 10)), rng.random(400) < 0.1
        balanced = np.where(y, 0.5 / y.mean(), 0.5 / (~y).mean())
        times = pd.DataFrame({"time": rng.exponential(5, 400), "event": y})
        found += bool(RuleScoreClassifier().fit(X, y, balanced).rules_)
        found += bool(RuleScoreSurvival().fit(X, times, rng.lognormal(size=400)).rules_)
    assert found <= 3


def test_noise_gives_an_empty_card():
    rng = np.random.default_rng(0)
    tables = [(rng.normal(size=(300, 20)), rng.random(300) < 0.3) for _ in range(40)]
    assert sum(bool(RuleScoreClassifier().fit(*table).rules_) for table in tables) <= 2


@pytest.mark.parametrize("weights", [(2, 0, -0.8), (1.5, 1.5, -0.7)])
def test_a_symptom_never_takes_points_away_to_correct_its_neighbours(weights):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["dates", "bills"])
    X["total"] = X["dates"] + X["bills"] * np.sign(weights[1]) + rng.normal(0, 0.3, 4000)
    score = RuleScoreClassifier().fit(X, drawn(X @ weights))
    assert "dates" in score.model_.variables
    assert all(
        rule.conditions[0].op == ">=" for rule in score.rules_ if rule.variables == ("total",)
    )


def test_copies_of_one_variable_take_one_row(clinic):
    X, y = clinic
    copies = X.assign(months=X["age"] * 12, cdr_again=X["cdr"], cdr_reversed=-X["cdr"])
    variables = RuleScoreClassifier(max_variables=3).fit(copies, y).model_.variables
    assert {name[:3].replace("mon", "age") for name in variables} == {"age", "bmi", "cdr"}


def test_no_band_or_named_level_comes_from_under_ten_people():
    X = pd.DataFrame(
        {
            "gene": np.repeat(["e3", "e4", "lives with her son"], [300, 291, 9]),
            "rare": np.arange(600) < 9,
        }
    )
    y = drawn(2.0 * (X["gene"] == "e4") - 2) | X["rare"] | (X.index > 590)
    assert steps(RuleScoreClassifier().fit(X, y)) == [("gene in {e4}", 1)]


def test_a_marker_that_is_mostly_zero_is_banded_among_the_rest():
    rng = np.random.default_rng(0)
    marker = rng.uniform(0, 100, 8000) * (rng.random(8000) < 0.08)
    score = RuleScoreClassifier().fit(marker[:, None], drawn(marker / 20 - 2))
    assert len(score.rules_) >= 3


def test_the_open_tables_are_predicted_well_by_stable_variables(open_data):
    figures = two_class_figures(open_data / "sirus").mean()
    assert figures["Card"] >= 0.843
    assert figures["Dice"] >= 0.85
