"""The report in headless Chromium. Only files written by these tests are opened."""

import json
import os
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from rulekit._text import percent
from rulekit.cohort.read import read_cohort
from rulekit.report.files import save_result
from rulekit.study.predict import predict
from tests.report.page_studies import (
    MARKUP,
    card_study,
    noise_study,
    odd_study,
    odd_table,
    settings,
)

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
NONE = "\N{EN DASH}"
# Each person maps a variable to what is typed in its fields: the test's, then the substitute's.
ANSWER_EACH = """(calculator, people) => people.map((person) => {
    const all = (selector, node = calculator) => [...node.querySelectorAll(selector)];
    for (const item of all(".item")) {
        all("input, select", item).forEach((field, place) => {
            const answer = person[item.dataset.variable]?.[place] ?? null;
            if (field.tagName === "INPUT") field.value = answer ?? "";
            else field.selectedIndex = [...field.options].findIndex(
                (option) => (option.value ? JSON.parse(option.value) : null) === answer);
        });
    }
    all("form")[0].dispatchEvent(new Event("input"));
    return {
        limits: all(".risk").map((cell) => JSON.parse(cell.dataset.limits)),
        risks: all(".risk").map((cell) => cell.textContent),
        total: all(".total")[0]?.textContent,
        withheld: !all(".withheld")[0].hidden,
        problems: all(".problem:not([hidden])").map((note) => note.textContent),
    };
})"""


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


def ending(paths, suffix):
    return next(path for path in paths if path.name.endswith(suffix))


@contextmanager
def opened(browser, paths, **options):
    """Yield the page, and then insist that it logged nothing and asked for nothing else."""
    address = ending(paths, ".html").as_uri()
    page, complaints, requests = browser.new_page(**options), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert complaints == []
    assert requests == [address]


def pages_of(page):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4")))


def patients(n=120):
    """Valid answers with gaps, on either test, and in the first rows the mistakes people make."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "NACCAGE": rng.integers(55, 95, n),
            "NACCMMSE": rng.integers(18, 31, n),
            "NACCMOCA": rng.integers(12, 31, n),
            "CDRSUM": rng.integers(0, 10, n) / 2,
            "BILLS": rng.integers(0, 4, n),
        }
    ).astype(float)
    table = table.mask(rng.random(table.shape) < 0.3)
    table.loc[:3, ["NACCAGE", "CDRSUM", "BILLS"]] = [75, 1, 1]
    table.loc[:3, "NACCMMSE"] = [250, 88, -4, 88]
    table.loc[:3, "NACCMOCA"] = [np.nan, np.nan, np.nan, 99]
    table.loc[4, ["NACCMMSE", "NACCMOCA"]] = [88, 17]
    return table.assign(who=[f"P{k:03}" for k in range(n)])


def typed(table):
    rows = json.loads(table.to_json(orient="records"))
    return [
        {name: [value] for name, value in row.items()}
        | {"NACCMMSE": [row.get("NACCMMSE"), row.get("NACCMOCA")]}
        for row in rows
    ]


def test_the_card_gives_the_ranges_of_predict_on_blank_and_invalid_answers(browser, card_files):
    table, years = patients(), card_study().tasks[0].card.years
    cohort = read_cohort(table, id="who", unlabelled=True)
    expected = predict(ending(card_files.values(), "card.json"), settings(), cohort).people
    expected = expected.set_index("person").loc[table["who"]]
    assert 0 < expected["withheld"].mean() < 0.5
    with opened(browser, card_files.values()) as page:
        seen = page.locator(".calculator").evaluate(ANSWER_EACH, typed(table))
    for shown, (_, row) in zip(seen, expected.iterrows(), strict=True):
        assert shown["withheld"] == row["withheld"]
        if row["withheld"]:
            assert shown["risks"] == [NONE] * len(years)
            continue
        totals = dict.fromkeys(f"{row[f'points_{end}']:g}" for end in ("low", "high"))
        assert shown["total"] == " to ".join(totals)
        for time, limits, text in zip(years, shown["limits"], shown["risks"], strict=True):
            ends = [row[f"risk_{time:g}y_{end}"] for end in ("low", "high")]
            assert limits == pytest.approx(ends)
            assert text == " to ".join(dict.fromkeys(map(percent, ends)))
    assert all(" to " in shown["total"] and shown["problems"] for shown in seen[:4])


@pytest.mark.parametrize(
    ("name", "text", "valid"),
    [
        ("NACCMMSE", "250", "0 to 30"),
        ("NACCMMSE", "88", "0 to 30"),
        ("NACCMMSE", "26/30", "0 to 30"),
        ("CDRSUM", "1,500", "0 to 18"),
    ],
)
def test_a_mistyped_answer_is_named_and_counts_as_blank(browser, card_files, name, text, valid):
    complete = {"NACCAGE": [75], "NACCMMSE": [26], "CDRSUM": [0.5], "BILLS": [1]}
    with opened(browser, card_files.values()) as page:
        card = page.locator(".calculator")
        blank, whole = card.evaluate(ANSWER_EACH, [complete | {name: [None]}, complete])
        field = card.locator(f'[data-variable="{name}"] input').first
        field.clear()
        field.press_sequentially(text)
        assert card.locator(".risk").all_inner_texts() == blank["risks"] != whole["risks"]
        message = card.locator(".problem:visible").inner_text()
        assert text in message
        assert valid in message


def test_a_decimal_comma_is_read_as_predict_reads_it(browser, card_files):
    complete = {"NACCAGE": [75], "NACCMMSE": [26], "CDRSUM": [2.5], "BILLS": [1]}
    with opened(browser, card_files.values()) as page:
        card = page.locator(".calculator")
        blank, whole = card.evaluate(ANSWER_EACH, [complete | {"CDRSUM": [None]}, complete])
        card.locator('[data-variable="CDRSUM"] input').first.fill("2,5")
        assert card.locator(".risk").all_inner_texts() == whole["risks"] != blank["risks"]


def test_the_card_starts_empty_and_can_be_cleared(browser, card_files):
    with opened(browser, card_files.values()) as page:
        card = page.locator(".calculator")
        for _ in range(2):
            assert {field.input_value() for field in card.locator("input, select").all()} == {""}
            assert "%" not in card.locator(".outcome").inner_text()
            card.evaluate(ANSWER_EACH, [{"NACCAGE": [75], "NACCMMSE": [26], "CDRSUM": [1]}])
            assert "%" in card.locator(".outcome").inner_text()
            card.get_by_role("button", name="Clear").click()


@pytest.mark.parametrize("kind", [(), (("a", "b", "c"), "mean")], ids=["2", "3"])
def test_a_rule_model_gives_what_predict_does_or_a_range_around_it(browser, tmp_path, kind):
    result = odd_study(*kind)
    paths, task = save_result(result, tmp_path), result.tasks[0].task
    table, rng = odd_table(n=150, seed=1), np.random.default_rng(1)
    cuts = [
        c.value for r in result.tasks[0].rules for c in r.rule.conditions if c.variable == MARKUP
    ]
    table[MARKUP] = rng.choice([60, 80, *cuts], len(table))
    answers = table.drop(columns=["who", "outcome"])
    table = table.assign(**answers.mask(rng.random(answers.shape) < 0.2)).drop(columns="outcome")
    cohort = read_cohort(table, id="who", unlabelled=True)
    labels = task.classes[1:] if len(task.classes) == 2 else task.classes
    with opened(browser, paths) as page:
        for method in ("car", "sirus"):
            expected = predict(ending(paths, f"{method}.json"), settings(), cohort).people
            expected = expected.set_index("person").loc[table["who"]]
            assert 0 < expected["withheld"].mean() < 1
            seen = page.locator(f"#target-{method}-sheet").evaluate(ANSWER_EACH, typed(table))
            for shown, (_, row) in zip(seen, expected.iterrows(), strict=True):
                assert shown["withheld"] == row["withheld"]
                is_decided = "undecided" not in set(row.filter(regex=r"^rule_\d+$"))
                for label, limits in zip(labels, shown["limits"], strict=True):
                    if row["withheld"]:
                        assert limits is None
                    elif is_decided:
                        assert limits == pytest.approx([row[f"risk_{label}"]] * 2)
                    else:
                        assert limits[0] - 1e-12 <= row[f"risk_{label}"] <= limits[1] + 1e-12


def test_a_phone_shows_the_finding_first_and_never_scrolls_sideways(browser, run_files):
    with opened(browser, run_files.values(), java_script_enabled=False, viewport=PHONE) as page:
        for title in ("NC v MCI", "MCI to dementia within 3 years", "Summary"):
            menu = page.locator(".menu:visible")
            if not menu.get_by_text(title).is_visible():
                menu.locator("summary").click()
            menu.get_by_text(title).click()
            assert page.locator("h1:visible").all_inner_texts() == [title]
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
            assert page.locator(".parts a:visible").count() > 0
        page.goto(page.url.partition("#")[0] + "#nc_mci")
        assert 0 < page.locator(".finding:visible").bounding_box()["y"] < PHONE["height"] / 2


def test_the_keyboard_skips_to_the_finding_and_follows_the_task(browser, run_files):
    with opened(browser, run_files.values(), viewport=DESKTOP) as page:
        page.keyboard.press("Tab")
        assert page.locator(":focus").inner_text() == "Skip to the finding"
        page.keyboard.press("Enter")
        assert page.locator(":focus h1").inner_text() == "Summary"
        page.locator("nav:visible").get_by_text("NC v MCI").press("Enter")
        assert page.locator(":focus h1").inner_text() == "NC v MCI"


def test_paper_holds_only_what_is_open_in_a_few_pages(browser, run_files):
    with opened(browser, run_files.values(), viewport=DESKTOP) as page:
        for title, most in (("MCI to dementia within 3 years", 9), ("Methods and reporting", 4)):
            page.emulate_media(media="screen")
            page.locator("nav:visible").get_by_text(title).click()
            page.emulate_media(media="print")
            assert page.locator("h1:visible").all_inner_texts() == [title]
            assert 1 <= pages_of(page) <= most


def test_the_card_prints_on_one_sheet_with_its_population_and_evidence(browser, card_files):
    answer = card_study().tasks[0]
    with opened(browser, card_files.values(), java_script_enabled=False) as page:
        page.locator("a.open").click()
        page.emulate_media(media="print")
        assert pages_of(page) == 1
        text = page.locator("body").inner_text()
    for words in (answer.task.population, "ADNI", "Synthetic", *answer.card.cautions):
        assert words in text
    assert "Participant flow" not in text


def test_a_card_from_noise_is_never_printed_without_saying_so(browser, tmp_path):
    with opened(browser, save_result(noise_study(), tmp_path)) as page:
        for link in page.locator("a.open").all():
            link.click()
        assert "no variable beat chance" in page.locator("body").inner_text()
