"""What ``forecast`` prints."""

from collections.abc import Iterator

from rulekit.forecasting.api import Forecast
from rulekit.forecasting.scores import model_rows, model_title, score_exhibit
from rulekit.report.exhibit_tables import exhibit_table
from rulekit.report.person_outline import RESEARCH_ONLY
from rulekit.report.terminal import Block, Heading
from rulekit.report.wording import read_lines


def forecast_outline(result: Forecast) -> Iterator[Block]:
    for cohort in filter(None, (result.data, result.outcomes)):
        yield from read_lines(cohort)
    yield Heading(
        f"{model_title(result.method)}: {result.n:,} people, each month from "
        f"{result.first_month} to {result.last_month}"
    )
    yield (
        f"It takes {len(result.features):,} features. The probabilities "
        f"hold among people who are seen again, and are then {' or '.join(result.classes)}."
    )
    yield from result.notes
    if result.scores:
        title = "On the later visits"
        yield exhibit_table(score_exhibit("scores", title, model_rows(result.scores), ()))
    else:
        yield (
            "This forecast is not scored. Name later visits with --outcomes, or measure the same "
            "method on held-out people with `rulekit train --part forecast`."
        )
    yield f"\n{RESEARCH_ONLY}"
