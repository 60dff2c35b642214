"""The card's sections, for results with much and with little to show."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure as Canvas

import rulekit
from rulekit.report.blocks import Calculator, Figure
from rulekit.report.sections.card import SECTIONS
from rulekit.study.overview import counted
from rulekit.study.table import Table


def blocks(result):
    each = (block for section in SECTIONS for block in section.blocks(result, result.tasks[0]))
    return [block for block in each if block and getattr(block, "rows", True)]


def named(result, name):
    return next(block for block in blocks(result) if getattr(block, "name", "") == name)


@pytest.fixture(scope="module")
def result(nacc, adni):
    chosen = {"predictors": ["age", "cdr", "faq"], "keep": ["age", "severity"]}
    return rulekit.score(rulekit.Settings(repeats=1, cv=3, jobs=1, **chosen), nacc, adni)


def test_printed_risks_are_the_models_own(result):
    calculator = next(block for block in blocks(result) if isinstance(block, Calculator))
    for row in calculator.tables[-1].rows:
        expected = calculator.model.risk_of([row["total"]], [1, 3, 5])[0]
        assert [row["1 year"], row["3 years"], row["5 years"]] == pytest.approx(expected)


def test_each_cohorts_groups_add_up_to_its_people(result):
    card, rows = result.tasks[0].card, named(result, "card-observed").rows
    assert sum(row["people"] for row in rows) == card.development.n
    assert sum(row["external people"] for row in rows) == card.external.n


def test_a_cohort_with_no_deaths_is_said_to_overstate_risk(result):
    cautions = " ".join(result.tasks[0].card.cautions)
    assert "No deaths are recorded in synthetic ADNI" in cautions
    assert "synthetic NACC, so" not in cautions


def test_blocks_have_distinct_names_and_every_figure_draws(result):
    names = [block.name for block in blocks(result) if isinstance(block, Table | Figure)]
    assert len(names) == len(set(names))
    for figure in (block for block in blocks(result) if isinstance(block, Figure)):
        assert figure.draw(Canvas().subplots()).lines


def test_an_empty_card_offers_no_calculator():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=200), "y": rng.choice(["case", "control"], 200)})
    settings = rulekit.Settings(repeats=1, jobs=1)
    empty = blocks(rulekit.score(settings, rulekit.read_cohort(table, target="y")))
    assert not any(isinstance(block, Calculator | Figure) for block in empty)
    assert any("Do not use this card" in getattr(block, "text", "") for block in empty)


def test_one_person_with_many_rows_does_not_vouch_for_the_highest_totals():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 4)), columns=[*"abcd"])
    table["y"] = np.where(table.sum(axis=1) + rng.normal(size=300) > 0, "case", "control")
    often = pd.DataFrame(rng.uniform(2, 2.5, (12, 4)), columns=[*"abcd"]).assign(y="case", who=300)
    table = pd.concat([table.assign(who=range(300)), often], ignore_index=True)
    settings = rulekit.Settings(repeats=1, jobs=1)
    card = rulekit.score(settings, rulekit.read_cohort(table, target="y", id="who")).tasks[0].card
    totals = np.sort(card.model.points(table.drop_duplicates("who")))
    assert card.development.highest_total == totals[-10] < totals[-1]


def test_a_count_does_not_run_into_a_numbered_class():
    assert counted({"0": 246, "1": 138}) == "246 with 0, 138 with 1"
    assert counted({"NC": 1204, "AD": 37}) == "1,204 NC, 37 AD"
