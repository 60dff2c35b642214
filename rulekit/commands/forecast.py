"""The ``forecast`` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rulekit.commands.options import READING, takes
from rulekit.commands.run import answer, refusals, settings_of


@takes(*READING, "with_", "without", "where", "dementia", "recipe", "seed", "jobs", "out")
def forecast(
    outcomes: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Later visits to score on, such as D4.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Default: rf.")] = None,
    history: Annotated[
        bool | None, typer.Option(help="Add highest, lowest, last change, years since.")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="The first month.")] = None,
    months: Annotated[int | None, typer.Option(metavar="N", help="Default: 60.")] = None,
    **options: Any,
) -> None:
    """Forecast diagnoses month by month, in TADPOLE's format. They are written under private/."""
    own = {"model": model, "history": history, "start": start, "months": months}
    given = {name: value for name, value in own.items() if value is not None}
    with refusals():
        settings = settings_of(options | {"forecast": given})
        from rulekit.forecasting.api import forecast
        from rulekit.report.forecast_outline import forecast_outline

        answer(lambda: forecast(settings, outcomes=outcomes), forecast_outline, settings, options)
