import csv
import re
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pytest
from rulekit.report.outline import study_outline
from rulekit.report.page.document import page_html, task_view
from rulekit.report.page.methods_text import methods_paragraphs
from rulekit.report.rule_tables import refusal_notes
from rulekit.report.wording import WEIGHTED

from rulekit.cohort.synthetic.demo import synthetic_cohort
from rulekit.report.files import save_result, task_name
from rulekit.study import api
from rulekit.study.steps.rules import MethodResult
from rulekit.study.table import Exhibit
from tests.report.page_studies import (
    AWKWARD,
    FORMULA,
    MARKUP,
    cohort_study,
    odd_cohort,
    odd_study,
    odd_table,
    settings,
)

FIGURES = {
    *("flow", "flow-external", "cramers-v", "boruta", "roc", "calibration", "decision"),
    *("rule-graph", "rule-forest", "incidence", "shap-summary", "shap-dependence", "agreement"),
}


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.ids, self.links, self.texts = set(), [], [], []
        views = [task_view(result, found, task_name(found.task)) for found in result.tasks]
        self.html = page_html(result, views)
        self.feed(self.html)
        self.text = " ".join(self.texts)
        self.sections = [part.name for part in views[0].sections]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids += [value for name, value in attributes if name == "id"]
        self.links += [value for name, value in attributes if name in {"href", "src"}]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    return {path.relative_to(out).as_posix(): path for path in save_result(cohort_study(), out)}


def test_run_saves_the_page_and_each_figure_twice(saved):
    assert "synthetic-run.html" in saved
    for ending in (".svg", ".png"):
        paths = [path for path in saved.values() if path.parent.name == "mci_progression-3y"]
        assert {path.stem for path in paths if path.suffix == ending} == FIGURES


def test_every_figure_of_synthetic_data_says_so_and_no_other_does(saved):
    assert all("SYNTHETIC DATA" in p.read_text() for p in saved.values() if p.suffix == ".svg")
    html = saved["synthetic-run.html"].read_text()
    assert html.count("SYNTHETIC DATA") == html.count("<svg") > 20
    assert "SYNTHETIC" not in Page(odd_study()).html


def test_no_participant_is_named_outside_private(saved):
    people = set(synthetic_cohort("nacc", people=1200).people.index)

    def named(is_private):
        paths = [p for name, p in saved.items() if name.startswith("private/") == is_private]
        texts = [f"{p} {p.read_text()}" for p in paths if p.suffix != ".png"]
        return {word for text in texts for word in re.findall(r"\w+", text)} & people

    assert named(True)
    assert not named(False)
    assert "private/synthetic-run/nc_mci-waterfall-1.png" in saved


def test_the_same_result_gives_the_same_bytes_and_odd_names_stay_text(tmp_path):
    first, second = (save_result(odd_study(), tmp_path / name) for name in "ab")
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    tables = [path.read_text().splitlines() for path in first if path.suffix == ".csv"]
    cells = {cell for lines in tables for row in csv.reader(lines) for cell in row}
    assert {MARKUP, f"'{FORMULA}"} <= cells
    assert not any(cell.startswith("=") for cell in cells)
    assert not any(b"WHO0" in path.read_bytes() for path in first)
    page = Page(odd_study())
    assert {MARKUP, FORMULA, AWKWARD} <= {text.strip() for text in page.texts}
    assert not {"i", "u"} & page.tags
    assert MARKUP not in page.html


def test_every_link_stays_in_the_page_and_lands():
    page = Page(cohort_study())
    assert len(set(page.ids)) == len(page.ids)
    assert set(page.links) - {f"#{name}" for name in page.ids} == {"data:,"}


def test_the_page_opens_with_the_rules_and_their_counts():
    found, page = cohort_study().tasks[0], Page(cohort_study())
    assert page.sections[0] == "rules"
    rule = found.rules[0]
    row = unescape(re.search(r'<tr><td class="number">.*?</tr>', page.html, re.S)[0])
    assert rule.text in row
    assert rule.verdict in row
    for counts in (rule.train, rule.test, rule.external):
        assert f"{counts.hits:,} of {counts.covered:,}" in row
    assert f"of {rule.n_otherwise:,}." in row


def test_each_command_opens_with_its_own_answer():
    cohort = odd_cohort(odd_table())
    assert Page(api.select(settings(), cohort)).sections == ["variables", "people"]
    trained = Page(api.train(settings(cv=2), cohort))
    assert trained.sections == ["models", "people", "variables", "folds"]
    assert "2-fold cross-validation by person" in trained.text
    assert "No external validation was done" in trained.text


def test_saved_and_written_rules_get_a_page(tmp_path):
    model = next(p for p in save_result(odd_study(), tmp_path) if p.name == "sirus.json")
    other = odd_cohort(odd_table(seed=1))
    frozen = Page(api.validate(settings(rules=model, target="outcome"), external=other))
    assert "were not fitted again" in frozen.text
    assert "replicated" in frozen.text
    written = tmp_path / "mine.toml"
    written.write_text('[[rule]]\nname = "Mine"\nconditions = ["flag in {yes}"]\nlabel = "well"\n')
    page = Page(api.find_rules(settings(rules=written), odd_cohort(odd_table())))
    assert "Mine" in page.text
    assert "written by hand were counted" in page.text


def test_cautions_about_a_task_and_its_validation_come_before_its_rules():
    result = cohort_study()
    doubted = replace(result.tasks[0].validation, notes=("This is NOT external validation.",))
    found = replace(result.tasks[0], notes=("Rows repeat.",), validation=doubted)
    result = replace(result, tasks=(found,))
    opening = Page(result).html.partition("<section")[0]
    assert re.findall(r'class="caution">(.*?)<', opening) == [
        "Rows repeat.",
        "Validation on ADNI: This is NOT external validation.",
    ]
    assert "NOT external" in methods_paragraphs(result)[-1]


def test_the_methods_state_the_defaults_that_were_in_force():
    text = " ".join(methods_paragraphs(cohort_study()))
    for phrase in ("either side of the horizon", "between 16 and 256", "For SVM,", "0.0002"):
        assert phrase in text
    fixed = replace(cohort_study(), settings=settings(rf={"max_leaves": 8}))
    assert "between 16 and 256" not in " ".join(methods_paragraphs(fixed))


def test_rule_models_are_also_calibrated_after_correcting_for_prevalence():
    found = cohort_study().tasks[0]
    odds = [task.shares["MCI"] / task.shares["NC"] for task in (found.task, found.validation.task)]
    assert found.validation.rule_scores
    for score in found.validation.rule_scores:
        moved = score.calibration.intercept.value - score.recalibrated.intercept.value
        # Training shares differ a little from the whole task's.
        assert moved == pytest.approx(np.log(odds[1] / odds[0]), abs=0.1)


def test_furia_is_said_to_have_no_calculator():
    page = Page(api.find_rules(settings(methods=["furia"]), odd_cohort(odd_table(n=200))))
    assert "no calculator for this method" in page.text
    assert "form" not in page.tags


def test_finding_no_rule_is_said():
    table = odd_table()
    table["outcome"] = np.random.default_rng(0).permutation(table["outcome"])
    page = Page(api.find_rules(settings(methods=["car"]), odd_cohort(table)))
    assert "No rule was found" in page.text


def test_exhibits_and_skipped_questions_are_shown_but_private_exhibits_are_not():
    result = odd_study()
    shown, hidden = (Exhibit("e", "Extra", ({"what": word},)) for word in ("public", "a secret"))
    found = replace(result.tasks[0], exhibits=(shown,), private=(hidden,))
    page = Page(replace(result, tasks=(found,), skipped=("Too few for that.",)))
    assert {"public", "Too few for that."} <= {text.strip() for text in page.texts}
    assert "a secret" not in page.html


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"test_share": 0.35}, "About 35% of the people"),
        ({"split": "centre"}, "Whole centres"),
        ({"tune": True}, "Hyperparameters were tuned"),
        ({"rf": {"max_leaves": "unbounded"}}, "max_leaves = unbounded"),
        ({"outliers": "mode"}, "replaced by the commonest"),
        ({"prepare": {"imputer": "knn"}}, "values from the nearest neighbours"),
        ({"prepare": {"resampler": "smote"}}, "evened out by"),
        ({"selection": {"trees": 77}}, "77 trees"),
        ({"selection": {"method": "rfe", "n_features": 3}}, "cut the variables to 3"),
        ({"sirus": {"combine": "mean"}}, "combined by the mean"),
    ],
)
def test_the_methods_follow_the_settings(change, phrase):
    assert phrase not in " ".join(methods_paragraphs(odd_study()))
    assert phrase in " ".join(methods_paragraphs(replace(odd_study(), settings=settings(**change))))


@pytest.mark.parametrize(
    ("dementia", "meaning"), [("ad", "Alzheimer's dementia"), ("any", "dementia of any cause")]
)
def test_ad_is_spelled_out_as_it_was_defined(dementia, meaning):
    result = replace(cohort_study(), settings=settings(dementia=dementia))
    task = replace(result.tasks[0].task, title="NC v AD")
    view = task_view(result, replace(result.tasks[0], task=task), "t")
    assert view.abbreviations.endswith(f"; AD, {meaning}")


def test_a_refused_method_is_named_once():
    reasons = {"rulefit": "RuleFit cannot weight people.", "score": "Choose two.", "sirus": None}
    assert refusal_notes([MethodResult(name, refused=why) for name, why in reasons.items()]) == [
        "RuleFit cannot weight people.",
        "Point score cannot take this task. Choose two.",
    ]


def test_the_terminal_says_which_task_of_a_run_has_weighted_rates():
    lines = [block for block in study_outline(cohort_study()) if isinstance(block, str)]
    assert lines.count(WEIGHTED) == 1
    assert lines.index(WEIGHTED) > lines.index(cohort_study().tasks[1].task.title)
