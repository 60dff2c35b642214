from dataclasses import replace

import rulekit
from rulekit.study.tables.leading import headline


def test_a_cards_headline_gain_is_over_a_severity_scale_that_is_not_the_cdr():
    cohort = rulekit.synthetic_cohort("nacc", people=1500)
    cohort = replace(cohort, landmarks={**cohort.landmarks, "severity": "NACCMMSE"})
    settings = rulekit.load_settings(external="none", items=4, repeats=1, jobs=1)
    task = rulekit.score(settings, cohort).tasks[0]
    models = {model.model: model.internal for model in task.card.models}
    assert models["scale"].concordance.value > models["age"].concordance.value
    assert headline(task).baseline == models["scale"].concordance.value
    assert headline(task).gain == models["scale"].card_gain.concordance
