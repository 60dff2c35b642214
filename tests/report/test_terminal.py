import re
from dataclasses import replace

import pytest

from rulekit.report import terminal
from rulekit.study import api
from rulekit.study.finding import finding
from rulekit.study.table import Table
from tests.report.page_studies import card_study, cohort_study, noise_study, odd_study, settings


@pytest.fixture
def printed(capsys, monkeypatch):
    def lines(result, columns=80, **options):
        monkeypatch.setenv("COLUMNS", str(columns))
        terminal.show(result, **options)
        return capsys.readouterr().out.splitlines()

    return lines


def validation():
    result = cohort_study()
    return replace(result, command="validate", tasks=(replace(result.tasks[1], card=None),))


STUDIES = {
    "run": cohort_study,
    "score": card_study,
    "noise": noise_study,
    "table": odd_study,
    "select": lambda: api.select(settings(people=800)),
    "validate": validation,
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_opens_with_its_finding_and_fits_seventy_lines(printed, name):
    result = STUDIES[name]()
    lines = printed(result, spare=8)
    assert len(lines) <= 62
    assert max(map(len, lines)) <= 80
    assert " ".join(finding(result)) in " ".join(" ".join(lines[:22]).split())
    assert len(printed(result, full=True)) > len(lines)


def test_long_analyses_are_cut_before_the_finding_is_and_the_cut_is_said(printed):
    rows = [{"n": k} for k in range(200)]
    tables = tuple(Table(name, f"Analysis {name}", rows) for name in "ab")
    result = replace(odd_study(), tasks=(replace(odd_study().tasks[0], exhibits=tables),))
    lines = printed(result)
    text = " ".join(lines)
    assert len(lines) <= 64
    assert " ".join(finding(result)) in text
    assert re.search(r"Analysis a \(first \d+ of 200\).*Add --full", text)


def test_full_prints_every_rule(printed):
    text = " ".join(" ".join(printed(odd_study(), 400, full=True)).split())
    assert all(rule.text in text for rule in odd_study().tasks[0].rules)


def test_unstable_and_contradicted_rules_are_set_apart(printed):
    result = odd_study()
    sound, shaky, denied = (
        replace(
            rule, stability=stability, consistency=replace(rule.consistency, shap=say, lime=say)
        )
        for rule, stability, say in zip(
            result.tasks[0].rules, (0.2, 0.19, 1), ("agree", "agree", "disagree"), strict=False
        )
    )
    answer = replace(result.tasks[0], rules=(sound, shaky, denied), card=None)
    lines = printed(replace(result, command="rules", tasks=(answer,)), 300)
    assert [line[0] for line in lines if re.match(r"\d\. ", line)] == ["1"]
    assert "Set apart as unstable or contradicted: Association rules 2, 3." in " ".join(lines)


@pytest.mark.parametrize("columns", [50, 64, 80])
def test_no_figure_is_cropped_and_no_control_code_gets_through(printed, columns):
    row = {"name": "a long name " * 3 + "\x1b[31m"} | {f"column {k}": 1000.0 + k for k in range(5)}
    answer = replace(odd_study().tasks[0], exhibits=(Table("t", "[bold]Wide", [row]),))
    text = "\n".join(printed(replace(odd_study(), tasks=(answer,)), columns))
    assert all(f"1,00{k}" in text for k in range(5))
    assert "[bold]Wide" in text
    assert "\x1b" not in text


def test_notes_pass_through_the_callers_rewording(printed):
    answer = replace(odd_study().tasks[0], notes=("Use `horizon`.",))
    lines = printed(
        replace(odd_study(), tasks=(answer,)), reword=lambda text: text.replace("`", "'")
    )
    assert "Use 'horizon'." in " ".join(lines)
