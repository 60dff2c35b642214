import csv
import re
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import docx
import pytest

from rulekit.cohort.synthetic.demo import synthetic_cohort
from rulekit.report.blocks import Figure
from rulekit.report.contents import chapters
from rulekit.report.files import save_result
from rulekit.report.html import page_html
from rulekit.report.sections.methods import methods_paragraphs
from rulekit.study import api
from rulekit.study.finding import finding
from rulekit.study.table import Table
from tests.report.page_studies import (
    AWKWARD,
    FORMULA,
    MARKUP,
    card_study,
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
    """The page with its figures left undrawn."""

    def __init__(self, result):
        super().__init__()
        self.tags, self.ids, self.links, self.texts = set(), [], [], []
        self.chapters = chapters(result)
        self.html = page_html(result, self.chapters, lambda *_: b"")
        self.feed(self.html.partition("<body")[2].partition("<script>")[0])
        self.text = " ".join(self.texts)
        self.parts = [part.name for part in self.chapters[0].parts]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids += [value for name, value in attributes if name == "id"]
        self.links += [value for name, value in attributes if name == "href"]

    def handle_data(self, data):
        self.texts.append(data)


def test_figures_are_saved_as_svg_and_marked_only_if_synthetic(run_files, odd_files):
    drawn = [path for path in run_files.values() if path.suffix in {".svg", ".png", ".pdf"}]
    assert {path.suffix for path in drawn} == {".svg"}
    assert {path.stem for path in drawn if path.parent.name == "mci_progression-3y"} >= FIGURES
    assert all("SYNTHETIC DATA" in path.read_text() for path in drawn)
    assert not any(b"SYNTHETIC" in path.read_bytes() for path in odd_files.values())


def test_a_side_question_draws_its_folded_figures_only_on_request():
    def names(result):
        return {figure.name for figure in chapters(result)[1].figures}

    result = cohort_study()
    assert not {"roc", "boruta", "shap-summary", "flow"} & names(result)
    assert any("calibration" in name for name in names(result))
    assert names(replace(result, settings=settings(figures=["pdf"]))) >= FIGURES - {"incidence"}


def test_no_participant_is_named(run_files):
    people = set(synthetic_cohort("nacc", people=2500).people.index)
    texts = [path.read_text() for path in run_files.values() if path.suffix != ".docx"]
    assert not {word for text in texts for word in re.findall(r"\w+", text)} & people


def test_the_same_result_gives_the_same_bytes_in_every_format(tmp_path, odd_files):
    again = save_result(odd_study(), tmp_path / "again")
    assert [path.read_bytes() for path in again] == [p.read_bytes() for p in odd_files.values()]
    result = api.select(settings(figures=["png", "pdf"]), odd_cohort(odd_table()))
    first, second = (save_result(result, tmp_path / name) for name in "ab")
    assert {".svg", ".png", ".pdf"} <= {path.suffix for path in first}
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]


def test_odd_names_stay_text(odd_files):
    tables = [path.read_text().splitlines() for path in odd_files.values() if path.suffix == ".csv"]
    cells = {cell for lines in tables for row in csv.reader(lines) for cell in row}
    assert {MARKUP, f"'{FORMULA}"} <= cells
    assert not any(cell.startswith("=") for cell in cells)
    assert not any(b"WHO0" in path.read_bytes() for path in odd_files.values())
    page = Page(odd_study())
    assert {MARKUP, FORMULA, AWKWARD} <= {text.strip() for text in page.texts}
    assert not {"i", "u"} & page.tags
    assert MARKUP not in page.html


def test_every_link_stays_in_the_page_and_lands():
    page = Page(cohort_study())
    assert len(set(page.ids)) == len(page.ids)
    assert set(page.links) <= {f"#{name}" for name in page.ids}


def test_a_study_opens_on_its_finding_and_a_row_for_each_question():
    result, page = cohort_study(), Page(cohort_study())
    summary = page.chapters[0]
    assert tuple(text.text for text in summary.opening) == finding(result)
    for row, answer in zip(summary.blocks[0].rows, result.tasks, strict=True):
        assert row["question (model)"].startswith(answer.task.title)
        assert 0.5 < row["baseline"] < 1


def test_each_command_opens_with_its_own_answer():
    cohort = odd_cohort(odd_table())
    assert Page(api.select(settings(), cohort)).parts == ["variables", "people"]
    assert Page(api.train(settings(), cohort)).parts[0] == "models"
    assert Page(card_study()).parts[0] == "card"


def test_each_figure_and_saved_table_has_a_name_of_its_own():
    for chapter in chapters(cohort_study()):
        for kind in (Figure, Table):
            names = [block.name for block in chapter.blocks if isinstance(block, kind)]
            assert len(set(filter(None, names))) == len(list(filter(None, names)))


def test_a_plain_table_is_never_said_to_have_visits():
    assert not re.search(r"visit|first diagnosis|NACC|ADNI", Page(odd_study()).text)


def test_table_one_has_everyone_and_the_rules_variables():
    answer = odd_study().tasks[0]
    (table,) = (
        b for b in chapters(odd_study())[0].blocks if getattr(b, "name", "") == "characteristics"
    )
    assert "Overall (n = 500)" in table.columns
    used = {name for rule in answer.rules for name in rule.rule.variables}
    assert used <= {row["variable"] for row in table.rows}


def test_a_rule_of_three_classes_shows_each_share():
    result = odd_study(("a", "b", "c"), "mean")
    term = next(each.model for each in result.tasks[0].methods if each.method == "sirus").terms[0]
    shares = ", ".join(f"{s:.0%} {c}" for s, c in zip(term.when_true.shares, "abc", strict=True))
    assert f"{shares} if true" in Page(result).text.replace("<1%", "0%")


def test_a_comparison_of_groups_gets_no_calculator():
    result = odd_study()
    answer = replace(result.tasks[0], task=replace(result.tasks[0].task, is_risk=False), card=None)
    page = Page(replace(result, tasks=(answer,)))
    assert "form" in Page(result).tags
    assert "form" not in page.tags
    assert "nobody's risk" in page.text


def test_saved_and_written_rules_get_a_page(tmp_path, odd_files):
    model = next(path for path in odd_files.values() if path.name == "sirus.json")
    other = odd_cohort(odd_table(seed=1))
    frozen = Page(api.validate(settings(rules=model, target="outcome"), external=other))
    assert "was not fitted again" in frozen.text
    assert "replicated" in frozen.text
    written = tmp_path / "mine.toml"
    written.write_text('[[rule]]\nname = "Mine"\nconditions = ["flag in {yes}"]\nlabel = "well"\n')
    page = Page(api.find_rules(settings(rules=written), odd_cohort(odd_table())))
    assert "Mine" in page.text
    assert "written by hand were counted" in page.text


def test_further_tables_are_shown_but_private_ones_are_not():
    result = odd_study()
    shown, hidden = (Table("e", "Extra", ({"what": word},)) for word in ("public", "a secret"))
    answer = replace(result.tasks[0], exhibits=(shown,), private=(hidden,))
    page = Page(replace(result, tasks=(answer,), skipped=("Too few for that.",)))
    assert "public" in page.text
    assert "Too few for that." in page.text
    assert "a secret" not in page.html


def test_an_approximate_svm_is_said_in_the_table_and_the_methods():
    result = odd_study()
    svm = replace(result.tasks[0].scores[-1], model="svm", approximate=True)
    page = Page(replace(result, tasks=(replace(result.tasks[0], scores=(svm,)),)))
    assert "SVM used an approximate kernel" in page.text
    assert "kernel was approximated" in page.text
    assert "approximate" not in Page(result).text


def test_death_is_said_to_compete_only_where_it_is_recorded():
    result = cohort_study()
    answer = result.tasks[1]
    unrecorded = replace(answer, task=replace(answer.task, competing=None))
    assert "with death competing" in methods_paragraphs(result)[1]
    assert "counted as a loss" in methods_paragraphs(replace(result, tasks=(unrecorded,)))[1]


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


def test_the_manuscript_holds_the_methods_the_card_and_its_figures(card_files):
    result = card_study()
    document = docx.Document(next(p for p in card_files.values() if p.name == "manuscript.docx"))
    paragraphs = [paragraph.text for paragraph in document.paragraphs]
    assert {" ".join(finding(result)), *methods_paragraphs(result)} <= set(paragraphs)
    cells = {cell.text for table in document.tables for row in table.rows for cell in row.cells}
    assert {item.label for item in result.tasks[0].card.card.items} <= cells
    captions = [text for text in paragraphs if text.startswith("Figure ")]
    assert len(document.inline_shapes) == len(captions) > 2
    assert "Synthetic" in document.sections[0].header.paragraphs[0].text
    assert 'w:instr="PAGE"' in document.sections[0].footer.paragraphs[0]._p.xml


def test_people_are_drawn_only_under_private_and_alike_each_time(tmp_path):
    result = api.train(settings(parts=["waterfalls"]), odd_cohort(odd_table(n=200)))
    first, second = (save_result(result, tmp_path / name) for name in "ab")
    named = [path for path in first if b"WHO0" in path.read_bytes()]
    assert {path.suffix for path in named} == {".csv", ".svg"}
    assert all("private" in path.parts for path in named)
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]


def test_the_methods_give_each_questions_number_of_repeats():
    result = cohort_study()
    designs = (SimpleNamespace(n_folds=5, n_repeats=n) for n in (3, 2))
    tasks = [replace(t, cross_validation=d) for t, d in zip(result.tasks, designs, strict=True)]
    assert "repeated 2 or 3 times" in " ".join(methods_paragraphs(replace(result, tasks=tasks)))


def test_the_checklist_points_to_the_cards_own_evidence():
    (checklist,) = chapters(card_study())[-1].parts[-1].blocks
    where = {row["item"].split(".")[0]: row["in this report"] for row in checklist.rows}
    assert all("Evidence for the card" in where[item] for item in ("12d, 23b", "14", "23a"))
