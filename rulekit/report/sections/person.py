"""What ``predict``, ``explain`` and ``forecast`` print."""

from collections.abc import Iterator

from rulekit._text import in_series, plural
from rulekit.forecasting.api import Forecast
from rulekit.report.blocks import Block, Heading, Text
from rulekit.report.format import RESEARCH_ONLY, rule_line
from rulekit.report.sections.people import reading_blocks
from rulekit.study.overview import counted
from rulekit.study.person import Explanation
from rulekit.study.predict import Predictions
from rulekit.study.table import Row, Table
from rulekit.study.tables.names import cohort_name, model_name

Printed = Iterator[Block | Heading | None]


def prediction_blocks(result: Predictions) -> Printed:
    name = cohort_name(result.data)
    yield Heading(f"{model_name(result.method)}, applied to {name}")
    which = "" if result.data.visits == result.data.people else f" ({result.visits} visits)"
    scored = f"Scored {result.n - result.withheld:,} of {plural(result.n, 'row')}{which}"
    if result.years:
        scored += f", with risks at {in_series(f'{time:g}' for time in result.years)} years"
    yield Text(f"{scored}. The model is for {result.population}.", "brief")
    if result.calls:
        yield Text(f"Most likely class: {counted(result.calls)}.", "brief")
    yield from (
        Text(f"Withheld from {n:,}: {why}.", "brief", True) for why, n in result.reasons.items()
    )
    yield from (Text(note, "brief", caution=True) for note in result.notes)
    rows: list[Row] = [
        {
            "rule": f"{number}. {rule_line(rule.text, rule.label)}",
            "true for": rule.covered,
            "undecided for": rule.undecided,
        }
        for number, rule in enumerate(result.rules, start=1)
    ]
    yield Table(
        "", f"Each rule in {name}", rows, level="main" if result.method == "score" else "brief"
    )
    yield from reading_blocks(result.data)
    yield Text(RESEARCH_ONLY, "brief")


def explanation_blocks(result: Explanation) -> Printed:
    yield Heading(f"{'Row' if result.by_row else 'Person'} {result.person}: {result.title}")
    yield Text(" ".join(result.summary), "brief")
    yield from (Text(sentence, "brief") for sentence in result.sentences)
    yield from result.tables()
    yield Text(RESEARCH_ONLY, "brief")


def forecast_blocks(result: Forecast) -> Printed:
    yield Heading(f"Forecast for {cohort_name(result.data)}")
    yield Text(" ".join(result.summary), "brief")
    yield from result.tables()
    yield from (Text(note, "brief") for note in result.notes)
    for cohort in filter(None, (result.data, result.outcomes)):
        yield from reading_blocks(cohort)
    yield Text(RESEARCH_ONLY, "brief")
