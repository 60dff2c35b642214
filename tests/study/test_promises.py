"""The promises of docs/architecture.md, each shown on a whole study."""

import json
import operator
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.report.json import json_text
from rulekit.study.fitted import held_out_analysis, make_task, probabilities

COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
SMALL_FORESTS = {
    "selection": {"trees": 25, "rounds": 20},
    "sirus": {"n_trees": 500},
    "rf": {"n_trees": 25},
}


def settings(**options):
    quick = {"jobs": 1, "resamples": 2, "explained_people": 60, "small_sample": 0, "repeats": 1}
    chosen = quick | options
    for group, small in SMALL_FORESTS.items():
        chosen[group] = small | options.get(group, {})
    return rulekit.load_settings(**chosen)


def scrambled(cohort, people, columns=None):
    """Give these people other values in every variable."""
    visits, rng = cohort.visits.copy(), np.random.default_rng(0)
    rows = visits["person"].isin(people)
    for name in columns or cohort.codebook:
        visits.loc[rows, name] = rng.choice(visits[name].to_numpy(), rows.sum())
    return replace(cohort, visits=visits)


def recount(rule, task):
    covered = pd.Series(True, index=task.X.index)
    for condition in rule["conditions"]:
        values, op, value = task.X[condition["variable"]], condition["op"], condition["value"]
        covered &= values.isin(value) if op == "in" else COMPARE[op](values, value)
    return int(covered.sum()), int((covered & (task.y == rule["label"])).sum())


@pytest.mark.parametrize("subset", ["nc_ad", "nc_mci_ad", "mci_progression"])
def test_anyone_can_recount_a_printed_rule(nacc, adni, subset):
    result = rulekit.validate(settings(subset=subset, models="nb", outliers="mode"), nacc, adni)
    document = json.loads(json_text(result))
    train, test = nacc.task(subset).split(0)
    external = adni.task(subset)
    assert document["split"]["mostly_missing"] == 0
    assert document["rules"]
    for rule in document["rules"]:
        for side, task in {"train": train, "test": test, "external": external}.items():
            if rule[side] is not None:
                assert (rule[side]["covered"], rule[side]["hits"]) == recount(rule, task)


@pytest.mark.parametrize("options", [{"tune": True}, {"subset": "nc_progression"}])
def test_changing_test_people_changes_nothing_fitted(nacc, options):
    chosen = settings(**options)
    first = held_out_analysis(make_task(nacc, chosen), chosen, None)
    held_out = nacc.people.index.difference(nacc.task("nc_mci_ad").split(0)[0].y.index)
    second = held_out_analysis(make_task(scrambled(nacc, held_out), chosen), chosen, None)
    assert not first.test.X.equals(second.test.X)
    assert first.selection.summary == second.selection.summary
    for method in ("car", "sirus", "score"):
        assert first.learner(method).model_ == second.learner(method).model_
    for model in chosen.models:
        one, other = (a.classifier(model, a.selection.summary.selected) for a in (first, second))
        assert np.array_equal(probabilities(one, first.test), probabilities(other, first.test))


def test_the_common_set_is_chosen_on_training_people(nacc):
    changed = scrambled(nacc, nacc.task().split(0)[1].y.index)
    one, other = (rulekit.find_rules(settings(), cohort).tasks[0] for cohort in (nacc, changed))
    assert one.agreement.picks == other.agreement.picks
    assert [rule.shap for rule in one.rules] == [rule.shap for rule in other.rules]
    assert [rule.test for rule in one.rules] != [rule.test for rule in other.rules]


def test_changing_external_people_changes_nothing_fitted(nacc, adni):
    cohorts = adni, scrambled(adni, adni.people.index)
    one, other = (rulekit.validate(settings(), nacc, external).tasks[0] for external in cohorts)
    assert [found.model for found in one.methods] == [found.model for found in other.methods]
    before, after = one.validation.scores, other.validation.scores
    assert [score.held_out for score in before] == [score.held_out for score in after]
    # Three standard errors, for 250 people.
    assert [score.performance.auc for score in after] == pytest.approx([0.5] * 8, abs=0.12)
    assert "replicated" not in {rule.verdict for rule in other.rules}


def test_nothing_from_a_later_visit_is_a_predictor(nacc):
    visits = nacc.visits.copy()
    visits.loc[visits["years"] > 0, list(nacc.codebook)] = np.nan
    for subset in ("nc_mci", "mci_progression"):
        assert replace(nacc, visits=visits).task(subset, 4).X.equals(nacc.task(subset, 4).X)


def test_shuffled_labels_give_an_auc_near_a_half(nacc):
    visits = nacc.visits.copy()
    labels = ["diagnosis", "cognitive_status"]
    visits[labels] = visits[labels].sample(frac=1, random_state=0).to_numpy()
    found = rulekit.train(settings(cv=4), replace(nacc, visits=visits)).tasks[0].cross_validation
    # About 900 people put the standard error near 0.02.
    assert [s.performance.auc for s in found.scores] == pytest.approx([0.5] * 9, abs=0.07)
    assert found.fell_back >= 3


def test_every_score_stands_beside_the_baselines(nacc, adni):
    found = rulekit.validate(settings(subset="nc_mci", horizon=2), nacc, adni).tasks[0].validation
    assert [score.model for score in found.baselines] == [
        "majority",
        "age",
        "severity",
        "unchanged",
    ]
    best = max(score.performance.accuracy for score in found.baselines)
    for score in found.scores:
        assert score.gain.accuracy.value == pytest.approx(score.performance.accuracy - best)


def test_tasks_on_threads_give_the_answer_of_one_core(nacc, monkeypatch):
    monkeypatch.setattr("rulekit.study.run._LARGE", 0)
    options = {"subsets": "nc_ad,mci_ad", "horizons": [0], "models": "nb", "methods": "car"}
    chosen = (settings(jobs=n, external="none", **options) for n in (1, 2))
    assert len({json_text(rulekit.run(each, nacc)) for each in chosen}) == 1


def test_jobs_do_not_change_the_answer(nacc, adni):
    options = {"subsets": ["nc_mci", "mci_progression"], "horizons": [0], "models": "rf"}
    options |= {"methods": "sirus,score", "items": 3}
    one, two = (json_text(rulekit.run(settings(jobs=n, **options), nacc, adni)) for n in (1, 2))
    assert one == two


def test_classifiers_fitted_side_by_side_give_the_same_answer_in_the_same_order(nacc):
    options = {"subset": "nc_mci", "models": ["svm", "rf", "logistic"], "tune": True}
    options |= {"inner_folds": 2}
    one, two = (rulekit.train(settings(jobs=n, **options), nacc) for n in (1, 3))
    assert [score.model for score in two.tasks[0].scores] == options["models"] * 2
    assert json_text(one) == json_text(two)


def test_row_and_column_order_do_not_change_the_answer():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 4)).round(2), columns=list("abcd"))
    table["genotype"] = rng.choice(["e2", "e3", "e4"], 300)
    risk = table["a"] + (table["genotype"] == "e4") + rng.normal(size=300)
    table["ill"] = np.where(risk > 0.5, "yes", "no")
    shuffled = table.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=1)
    one, other = (
        json_text(rulekit.run(settings(), rulekit.read_cohort(frame, target="ill")))
        for frame in (table, shuffled)
    )
    assert one == other


def test_everyone_and_every_column_is_accounted_for(nacc):
    visits = nacc.visits.copy()
    train, _ = nacc.task().split(0)
    visits.loc[visits["person"].isin(train.y.index[:7]), list(nacc.codebook)] = np.nan
    found = rulekit.select(settings(), replace(nacc, visits=visits)).tasks[0]
    split = found.split
    assert split.mostly_missing == 7
    left_out = sum(step.removed for step in found.task.flow) + split.mostly_missing
    assert left_out + sum(split.train.values()) + sum(split.test.values()) == 1200
    assert sorted([*found.selection.selected, *found.selection.dropped]) == sorted(train.X)
