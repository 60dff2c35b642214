from dataclasses import replace

import pandas as pd
import pytest

from rulekit.evaluate.estimate import Estimate
from rulekit.study import api
from rulekit.study.finding import finding
from tests.report.page_studies import cohort_study, noise_study, odd_cohort, odd_table, settings


def diagnosis(**changes):
    result = cohort_study()
    answer = replace(result.tasks[0], card=None, **changes)
    return replace(result, command="validate", tasks=(answer,))


def said(result):
    return " ".join(finding(result))


def with_lead(**changes):
    first = cohort_study().tasks[0].methods[0]
    return replace(first, score=replace(first.score, **changes))


def test_noise_is_said_to_have_found_nothing():
    assert finding(noise_study())[0].startswith("Nothing was found")


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        (Estimate(0.05, 0.01, 0.09), "That is better than CDR sum alone"),
        (Estimate(0.007, -0.044, 0.055), "That is not clearly different from CDR sum alone"),
        (Estimate(-0.05, -0.09, -0.01), "That is worse than CDR sum alone"),
    ],
)
def test_only_an_interval_clear_of_zero_beats_the_baseline(gain, words):
    before = cohort_study().tasks[0].methods[0].score.gain
    lead = with_lead(gain=replace(before, auc=gain, auc_over="severity"))
    assert words in said(diagnosis(methods=(lead,)))


def test_a_leading_model_at_chance_is_said_to_be_though_another_is_not():
    first, second = cohort_study().tasks[0].methods[:2]
    poor = replace(first.score.performance, auc=0.52, intervals={"auc": (0.45, 0.59)})
    opening = finding(diagnosis(methods=(with_lead(performance=poor), second)))[0]
    assert opening.endswith("which does not clearly beat chance.")
    assert "chance" not in finding(diagnosis())[0]


@pytest.mark.parametrize(
    ("observed", "slope", "fault"),
    [
        (Estimate(0.31, 0.305, 0.315), Estimate(0.95, 0.92, 0.98), None),
        (Estimate(0.5, 0.2, 0.8), Estimate(0.5, 0.1, 1.1), None),
        (Estimate(0.5, 0.4, 0.6), Estimate(1, 0.9, 1.1), "was predicted and 50% (40"),
        (Estimate(0.3, 0.2, 0.4), Estimate(0.5, 0.3, 0.7), "the calibration slope is 0.50"),
    ],
)
def test_probabilities_fail_to_carry_over_only_if_clearly_and_much_off(observed, slope, fault):
    validation = cohort_study().tasks[0].validation
    score = validation.rule_scores[0]
    fit = replace(score.calibration, predicted=0.3, observed=observed, slope=slope)
    scores = (replace(score, calibration=fit),)
    text = said(diagnosis(validation=replace(validation, rule_scores=scores, scores=())))
    assert fault in text if fault else "carry over" not in text


def test_the_first_method_leads_whichever_scored_best():
    first, second = cohort_study().tasks[0].methods[:2]
    assert finding(diagnosis(methods=(first, second)))[0].startswith("The association rules")
    assert finding(diagnosis(methods=(second, first)))[0].startswith("SIRUS")


def test_the_cdr_is_said_to_restate_a_diagnosis_but_not_a_prognosis():
    auc = cohort_study().tasks[0].without_cdr.performance.auc
    assert "restates the diagnosis" in said(diagnosis())
    assert f"Without the CDR, the random forest had an AUC of {auc:.2f}" in said(diagnosis())
    assert "restate" not in said(replace(cohort_study(), tasks=cohort_study().tasks[1:]))


def test_repeated_rows_are_not_called_people():
    table = odd_table(n=150)
    twice = api.train(settings(), odd_cohort(pd.concat([table, table.assign(flag="no")])))
    assert f"{twice.tasks[0].scores[0].performance.n} test rows" in said(twice)
    assert "test people from" in said(api.train(settings(), odd_cohort(table)))


def test_a_summary_counts_the_questions_where_the_model_was_clearly_worse():
    before = cohort_study().tasks[0].methods[0].score.gain
    gains = (Estimate(-0.05, -0.09, -0.01), Estimate(0.05, 0.01, 0.09), Estimate(0, -0.1, 0.1))
    leads = [with_lead(gain=replace(before, auc=gain)) for gain in gains]
    tasks = tuple(diagnosis(methods=(lead,)).tasks[0] for lead in leads)
    text = said(replace(cohort_study(), tasks=tasks))
    assert "in 1 of 3 questions measured in synthetic NACC (clearly worse in 1)" in text


def test_every_verdict_is_counted():
    names = ["replicated", "replicated", "failed", "too few", "not measurable"]
    rules = tuple(
        replace(rule, replication=replace(rule.replication, verdict=name))
        for rule, name in zip(cohort_study().tasks[0].rules, names, strict=False)
    )
    counts = "2 replicated, 1 failed and 2 could not be judged."
    assert f"Of 5 rules applied unchanged to synthetic ADNI, {counts}" in said(
        diagnosis(rules=rules)
    )


def test_a_rule_that_two_methods_found_is_not_passed_off_as_two():
    first, second = cohort_study().tasks[0].rules[:2]
    text = said(diagnosis(rules=(first, second, replace(first, method="figs"))))
    assert text.count("Of 3 rules (2 distinct)") == 2


def test_no_external_cohort_and_one_that_is_not_external_are_both_said():
    alone = replace(diagnosis(validation=None), external_data=None)
    assert "Nothing here was tested in another cohort." in finding(alone)
    doubted = replace(cohort_study().tasks[0].validation, notes=("This is NOT external.",))
    assert "This is NOT external." in finding(diagnosis(validation=doubted))
