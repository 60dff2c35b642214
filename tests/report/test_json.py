import json

import pandas as pd

from rulekit.report.json import csv_text, json_text
from rulekit.study import api
from rulekit.study.finding import finding
from tests.report.page_studies import odd_cohort, odd_study, odd_table, settings


def test_a_studys_json_opens_with_its_finding():
    assert next(iter(json.loads(json_text(odd_study())).items())) == (
        "finding",
        list(finding(odd_study())),
    )


def test_validating_a_saved_model_gives_its_scores(odd_files):
    model = next(path for path in odd_files.values() if path.name == "sirus.json")
    other = odd_cohort(odd_table(seed=1))
    result = api.validate(settings(rules=model, target="outcome"), external=other)
    (score,) = json.loads(json_text(result))["scores"]
    assert score["model"] == "sirus"
    assert score["auc"] > 0.7


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers():
    frame = pd.DataFrame({"=a": ["=1+1", "@x", "-1", None], "n": [-1.5, 2, None, 4]})
    assert csv_text(frame) == "'=a,n\n'=1+1,-1.5\n'@x,2.0\n-1,\n,4.0\n"


def test_csv_leaves_a_bare_sign_as_it_is():
    assert csv_text(pd.DataFrame({"on AD": ["+", "-", "+/+"]})) == "on AD\n+\n-\n'+/+\n"
