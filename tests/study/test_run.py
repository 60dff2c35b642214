"""What a study adds to one split: stability, folds for small samples, and fair comparisons."""

import json

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.report.json import json_text
from tests.study.planted import planted_cohort
from tests.study.test_promises import settings


def test_rules_from_pure_noise_are_not_stable():
    first, dice = [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.choice(4, (250, 50), p=[0.55, 0.25, 0.12, 0.08])).add_prefix("x")
        table["y"] = np.where(rng.random(250) < 0.4, "case", "control")
        chosen = settings(methods="sirus", resamples=6)
        (task,) = rulekit.find_rules(chosen, rulekit.read_cohort(table, target="y")).tasks
        first += [rule.stability for rule in task.rules[:1]]
        dice.append(task.methods[0].stability.dice or 0)
    assert sum(first) / 3 <= 0.6  # on the columns chosen from everyone it is near 1
    assert max(dice) < 0.25


def test_a_planted_variable_is_stable():
    chosen = settings(methods="sirus", resamples=4, positive="ill", without="echo")
    rule = rulekit.find_rules(chosen, planted_cohort(1000)).tasks[0].rules[0]
    assert (rule.rule.variables, rule.stability) == (("memory",), 1)


@pytest.fixture(scope="module")
def small():
    """Return one small table's task under each seed, by cross-validation and by the one split."""
    options = {"models": "logistic,nb", "positive": "ill", "selection": {"method": "none"}}
    cohort = planted_cohort(130)
    return {
        limit: [
            rulekit.train(settings(seed=seed, small_sample=limit, repeats=2, **options), cohort)
            for seed in range(5)
        ]
        for limit in (50, 0)
    }


def test_a_small_tables_headline_is_not_a_lottery(small):
    folds, split = ([r.tasks[0].scores[0].performance for r in small[limit]] for limit in (50, 0))
    assert {figures.n for figures in folds} == {130}
    assert np.ptp([figures.auc for figures in folds]) < np.ptp([f.auc for f in split]) / 3
    assert [result.tasks[0].scores[0].held_out for result in small[50]] == split


def test_a_cross_validated_headline_says_so_and_keeps_the_keys(small):
    folds, split = (json.loads(json_text(small[limit][0])) for limit in (50, 0))
    assert (folds["headline"], split["headline"]) == ("cross-validation", "test")
    assert folds["scores"][0].keys() == split["scores"][0].keys()
    assert {score["people"] for score in folds["scores"] + folds["baselines"]} == {
        "cross-validation"
    }
    assert folds["cross_validation"]["n_repeats"] == 2
    assert [(pair["first"], pair["second"]) for pair in folds["comparison"]["pairs"]] == [
        ("logistic", "nb")
    ]


def test_a_result_draws_its_models_on_the_axes_it_is_given(small):
    from matplotlib.figure import Figure

    result, ax = small[0][0], Figure().subplots()
    assert result.plot(ax) is ax
    scores = (*result.tasks[0].scores, *result.tasks[0].baselines)
    assert ax.lines[0].get_xdata().tolist() == [score.performance.auc for score in scores]


def test_people_dropped_for_missing_values_are_counted_by_class():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 3)), columns=list("abc")).assign(y=["AD", "NC"] * 60)
    table.loc[:18:2, ["a", "b"]] = np.nan
    cohort = rulekit.read_cohort(table, target="y")
    split = rulekit.select(settings(selection={"method": "none"}), cohort).tasks[0].split
    n = int(cohort.task().split(0)[0].X["a"].isna().sum())
    assert split.mostly_missing_by_class == {"NC": 0, "AD": n}
    assert split.mostly_missing == n > 0


def test_a_diagnosis_is_also_scored_without_the_cdr_but_a_prognosis_is_not(nacc):
    chosen = settings(subsets="nc_mci", horizons=[0, 2], models="svm", methods="car")
    result = rulekit.run(chosen.model_copy(update={"external": "none"}), nacc)
    now, ahead = result.tasks
    assert "MEMORY" in now.task.circular
    assert 0.6 < now.without_cdr.performance.auc < now.scores[0].performance.auc
    assert (ahead.without_cdr, ahead.task.circular) == (None, ())
    described = {row.variable for row in now.task.characteristics.rows}
    assert {"NACCAGE", *now.methods[0].model.variables} <= described
    row = result.summaries[0].rows[1]
    assert row.baseline_auc == max(score.performance.auc for score in ahead.baselines)


def test_run_gives_a_card_and_one_risk_for_each_rule_of_progression(nacc):
    options = {"subset": "mci_progression", "external": "none", "models": "nb", "keep": "age"}
    (task,) = rulekit.run(settings(methods="sirus,score", **options), nacc).tasks
    assert "NACCAGE" in task.card.model.variables
    assert "test battery" in {group.grouping for group in task.methods[0].score.subgroups}
    model = task.methods[0].model
    for rule, row in zip(task.rules, model.to_frame().itertuples(), strict=False):
        assert row.then == pytest.approx(rule.train.confidence)
        if (risk := rule.prognosis.covered.at(3).value) is not None:
            expected = risk if rule.rule.label == "progressed" else 1 - risk
            assert rule.test.confidence == pytest.approx(expected)


def test_scores_say_when_the_svm_was_approximate():
    chosen = settings(models="svm", positive="ill", selection={"method": "none"})
    tasks = (rulekit.train(chosen, planted_cohort(n)).tasks[0] for n in (300, 2600))
    assert [task.scores[0].approximate for task in tasks] == [False, True]


def test_validate_quotes_the_same_cross_validated_development_score_as_rules():
    chosen = settings(models="nb", methods="car", positive="ill", small_sample=50)
    home, other = planted_cohort(130), planted_cohort(130, seed=1)
    (validated,) = rulekit.validate(chosen, home, other).tasks
    assert validated.methods[0].score.performance.n == 130
    assert validated.methods[0].score == rulekit.find_rules(chosen, home).tasks[0].methods[0].score
