"""The report in headless Chromium. Only files written by these tests are opened."""

import json
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from rulekit._text import percent
from rulekit.cohort.read import read_cohort
from rulekit.report.files import save_result
from rulekit.study.predict import predict
from tests.report.page_studies import MARKUP, cohort_study, odd_study, odd_table, settings

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
READ = """calculator => {
    const all = (selector) => [...calculator.querySelectorAll(selector)];
    return {
        states: all(".state").map((cell) => cell.textContent),
        risks: all("[data-class]").map((c) => [c.dataset.class, c.textContent, c.title]),
        call: all(".call")[0].textContent,
        withheld: !all(".withheld")[0].hidden,
        total: all(".total .sum").map((cell) => cell.textContent),
    };
}"""
ANSWER_EACH = f"""(calculator, people) => people.map((person) => {{
    for (const field of calculator.querySelectorAll("[data-variable]")) {{
        const answer = person[field.dataset.variable];
        if (answer === null || field.type === "number") field.value = answer ?? "";
        else {{
            const levels = [...field.options].map((o) => o.value && JSON.parse(o.value));
            field.selectedIndex = levels.indexOf(levels.includes(answer) ? answer : false);
        }}
        field.dispatchEvent(new Event("input", {{ bubbles: true }}));
    }}
    return ({READ})(calculator);
}})"""


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium")) is None:
        pytest.skip("there is no chromium on PATH")
    api = pytest.importorskip("playwright.sync_api", reason="the dev extra is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("browser")
    save_result(cohort_study(), out)
    return out / "synthetic-run.html"


@contextmanager
def opened(browser, path, **options):
    """Yield the page, and then insist that it logged nothing and asked for nothing else."""
    page, complaints, requests = browser.new_page(**options), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert complaints == []
    assert requests == [path.as_uri()]


def on_the_cuts(table, result):
    """Put values exactly on the cut points, and leave many answers out."""
    rng = np.random.default_rng(1)
    conditions = [c for found in result.tasks[0].rules for c in found.rule.conditions]
    table[MARKUP] = rng.choice([0, *(c.value for c in conditions if c.variable == MARKUP)], 500)
    answers = table.drop(columns=["who", "outcome"])
    return table.assign(**answers.mask(rng.random(answers.shape) < 0.3))


@pytest.mark.parametrize(
    "kind", [(), (("a", "b", "c"), "mean"), (("e", "d", "c", "b", "a"),)], ids=["2", "3", "5"]
)
def test_the_calculator_agrees_with_predict(browser, tmp_path, kind):
    result = odd_study(*kind)
    paths = save_result(result, tmp_path)
    table = on_the_cuts(odd_table(seed=1), result)
    cohort = read_cohort(table.drop(columns="outcome"), id="who", unlabelled=True)
    methods = [found.method for found in result.tasks[0].methods if found.n_rules]
    with opened(browser, next(path for path in paths if path.suffix == ".html")) as page:
        for method, form in zip(methods, page.locator(".calculator").all(), strict=True):
            saved = next(path for path in paths if path.name == f"{method}.json")
            expected = predict(saved, settings(), cohort).people.set_index("person")
            assert 0 < expected["withheld"].mean() < 1
            seen = form.evaluate(ANSWER_EACH, json.loads(table.to_json(orient="records")))
            for shown, (_, row) in zip(seen, expected.loc[table["who"]].iterrows(), strict=True):
                assert_same(shown, row)


def assert_same(shown, row):
    assert shown["states"] == list(row.filter(regex=r"^rule_\d+$"))
    assert shown["withheld"] == row["withheld"]
    assert shown["call"] == ("\N{EN DASH}" if row["withheld"] else row["prediction"])
    for label, text, exact in shown["risks"]:
        if pd.isna(risk := row[f"risk_{label}"]):
            assert (text, exact) == ("\N{EN DASH}", "")
        else:
            assert text == percent(risk)
            assert float(exact) == pytest.approx(risk, abs=1e-14)  # exp may differ in its last bit
    if "points_low" in row:
        ends = dict.fromkeys(map(str, (row["points_low"], row["points_high"])))
        assert shown["total"] == [" to ".join(ends)]


def test_clearing_the_answers_by_hand_withholds_the_risk(browser, report):
    with opened(browser, report) as page:
        form = page.locator(".calculator:visible")
        assert "%" in form.locator(".outcome").inner_text()
        for field in form.locator("select").all():
            field.select_option(label="Not known")
        for field in form.locator("input").all():
            field.fill("")
            field.press("Enter")
        assert form.locator(".withheld").is_visible()
        assert "%" not in form.locator(".outcome").inner_text()


def test_the_worked_prediction_is_the_same_without_scripts(browser, report):
    texts = []
    for scripts in (True, False):
        with opened(browser, report, java_script_enabled=scripts) as page:
            texts.append(page.locator(".calculator :is(.outcome, table)").all_text_contents())
            assert page.locator(".calculator select").first.is_enabled() == scripts
    assert len(texts[0]) >= 8
    assert texts[0] == texts[1]


@pytest.mark.parametrize("width", [360, 1280])
def test_questions_and_methods_are_reached_without_scripts(browser, report, width):
    screen = {"width": width, "height": 800}
    with opened(browser, report, java_script_enabled=False, viewport=screen) as page:
        assert page.locator("h1:visible").all_inner_texts() == ["NC v MCI"]
        for title in ("All questions", "Methods and reporting", "MCI to dementia within 3 years"):
            page.locator("nav:visible").get_by_text(title).click()
            assert page.locator("h1:visible").all_inner_texts() == [title]
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.locator(".tabs > label:visible", has_text="Point score").click()
        assert ", +" in page.locator(".rules:visible").inner_text()


def test_the_score_card_prints_alone_on_one_page(browser, report):
    def pages(pdf):
        return len(re.findall(rb"/Type\s*/Page\b", pdf))

    with opened(browser, report, java_script_enabled=False) as page:
        assert pages(page.pdf(format="A4")) > 5
        page.locator("a.open:visible").click()
        assert pages(page.pdf(format="A4")) == pages(page.pdf(format="Letter")) == 1
        text = page.locator("body").inner_text()
        assert all(words in text for words in ("Tick each", "Synthetic", "not a diagnostic device"))
        assert "Who was studied" not in text
