"""Each person's diagnosis month by month, in the format of the TADPOLE challenge."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from rulekit import __version__
from rulekit._privacy import FEWEST_PEOPLE
from rulekit._progress import step
from rulekit._validation import Floats
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.read import read_cohort
from rulekit.cohort.synthetic.demo import synthetic_outcomes
from rulekit.errors import InputError, NotEnoughData
from rulekit.forecasting.benchmarks import LAST_VISIT, last_visit
from rulekit.forecasting.history import History
from rulekit.forecasting.models import ForecastTask, Learner
from rulekit.forecasting.scores import (
    ForecastScore,
    model_rows,
    model_title,
    score_exhibit,
    score_forecast,
)
from rulekit.forecasting.tadpole import FIRST_MONTHS, find_outcomes, monthly_table
from rulekit.models.registry import find_model
from rulekit.study.fields import OMITTED
from rulekit.study.inputs import check_pairing, development_cohort
from rulekit.study.overview import CohortOverview
from rulekit.study.settings import Settings
from rulekit.study.table import Table
from rulekit.tables.cells import DAYS_PER_YEAR, decimal_years

Months = NDArray[np.datetime64]
_MONTH = np.timedelta64(1, "M")
_HALF_A_DAY = 0.5 / DAYS_PER_YEAR


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """Counts and scores that may be shared, and in ``people`` the private monthly rows.

    ``scores`` is empty if ``outcomes`` gives later visits of under ten people, or none.

    Examples
    --------
    >>> import rulekit
    >>> cohort = rulekit.synthetic_cohort("adnimerge", people=300)
    >>> settings = rulekit.load_settings(forecast={"model": "tree", "months": 3})
    >>> rulekit.forecast(settings, cohort).classes
    ('NC', 'MCI', 'AD')
    """

    command: str = "forecast"
    synthetic: bool
    version: str = __version__
    seed: int
    settings: Settings = field(repr=False)
    data: CohortOverview = field(repr=False)
    outcomes: CohortOverview | None = field(repr=False)
    method: str
    classes: tuple[str, ...]
    features: tuple[str, ...] = field(repr=False)
    n: int
    first_month: str
    last_month: str
    scores: tuple[ForecastScore, ...]
    notes: tuple[str, ...]
    people: pd.DataFrame = field(metadata=OMITTED, repr=False)

    @property
    def summary(self) -> tuple[str, ...]:
        """What was forecast, for whom, and whether it is scored."""
        unscored = (
            "This forecast is not scored. Name later visits as `outcomes`, or measure the method "
            "on held-out people with `parts='forecast'`."
        )
        return (
            f"{model_title(self.method)} forecasts for {self.n:,} people, each month from "
            f"{self.first_month} to {self.last_month}, from {len(self.features):,} features.",
            "The probabilities hold among people who are seen again, and are then "
            f"{' or '.join(self.classes)}.",
            *(() if self.scores else (unscored,)),
        )

    def tables(self) -> list[Table]:
        if not self.scores:
            return []
        table = score_exhibit("scores", "On the later visits", model_rows(self.scores), ())
        return [replace(table, level="brief")]

    def to_frame(self) -> pd.DataFrame:
        return self.people


def forecast(
    settings: Settings, cohort: Cohort | None = None, outcomes: Cohort | str | Path | None = None
) -> Forecast:
    """Learn from every visit in the cohort, and forecast from each person's last one.

    Parameters
    ----------
    settings : Settings
        Those under ``forecast`` choose the model and the months.
    cohort : Cohort, optional
        Stands in for the data that the settings name.
    outcomes : Cohort, str or Path, optional
        Later visits, which only score the forecast. By default the D4 beside the data, if any.

    Returns
    -------
    Forecast

    Examples
    --------
    >>> import rulekit
    >>> cohort = rulekit.synthetic_cohort("adnimerge", people=300)
    >>> settings = rulekit.load_settings(forecast={"model": "tree", "months": 3})
    >>> rulekit.forecast(settings, cohort).to_frame()["Forecast Month"].unique().tolist()
    [1, 2, 3]
    """
    model = settings.forecast.model
    find_model(model).build()
    cohort, later = _cohorts(settings, cohort, outcomes)
    with threadpool_limits(1):
        question, notes = ForecastTask(cohort, settings), list[str]()
        origins = _origins(question, notes)
        months = _months(question)
        with step("Learning from earlier visits"):
            learner = Learner(question, question.people)
            fitted = learner.fit(model)
        with step("Forecasting"):
            ahead = np.maximum(_calendar(months) - origins[["when"]].to_numpy(), 0)
            probabilities = fitted.course(origins, ahead)
    notes += fitted.notes(ahead.max())
    scores = _scores(question, origins, months, probabilities, later, notes) if later else ()
    synthetic = cohort.synthetic
    return Forecast(
        synthetic=synthetic,
        seed=settings.seed,
        settings=settings,
        data=CohortOverview.of(cohort),
        outcomes=CohortOverview.of(later) if later else None,
        method=model,
        classes=question.classes,
        features=tuple(fitted.X),
        n=len(origins),
        first_month=str(months[0]),
        last_month=str(months[-1]),
        scores=scores,
        notes=(*learner.notes(), *notes),
        people=monthly_table(
            origins.index, months, probabilities, question.classes, synthetic=synthetic
        ),
    )


def _cohorts(
    settings: Settings, cohort: Cohort | None, later: Cohort | str | Path | None
) -> tuple[Cohort, Cohort | None]:
    if isinstance(later, str | Path):
        later = find_outcomes(Path(later)) or read_cohort(
            later, target=settings.target, id=settings.id, map=settings.map
        )
    if cohort is None:
        if "builtin" not in settings.model_fields_set:
            settings = settings.model_copy(update={"builtin": "tadpole"})
        cohort = development_cohort(settings)
        if later is None and settings.data is not None:
            later = find_outcomes(settings.data)
        elif later is None and settings.builtin == "tadpole":
            later = synthetic_outcomes(people=settings.people)
    if later is not None:
        check_pairing(cohort.layout, cohort.synthetic, later)
    return cohort, later


def _origins(question: ForecastTask, notes: list[str]) -> pd.DataFrame:
    """Return the last visit of each person to forecast, with its date as ``when``."""
    history = question.history
    last = history.visits.drop_duplicates("person", keep="last").index.to_numpy()
    origins = history.origins(last).assign(when=_dates(history)[last])
    people = question.cohort.people.reindex(origins.index, columns=["forecast", "death_years"])
    reasons = {
        "are not marked for the forecast": people["forecast"].eq(False),
        "are not known to meet `where`": ~origins.index.isin(question.people),
        "have died": people["death_years"].notna(),
        "have no visit date": origins["when"].isna(),
    }
    kept = np.ones(len(origins), dtype=bool)
    for reason, leaving in reasons.items():
        if count := int((kept & leaving).sum()):
            notes.append(f"People who {reason} get no forecast: {count:,}.")
        kept &= ~np.asarray(leaving)
    if not kept.any():
        raise NotEnoughData(f"Nobody is left to forecast. {' '.join(notes)} Check `data`.")
    return origins[kept]


def _dates(history: History) -> Floats:
    """Return each visit's time as a decimal year."""
    cohort, visits = history.cohort, history.visits
    if "entry_year" not in cohort.people:
        raise InputError(
            f"A monthly forecast needs calendar dates, and {cohort.name} has none. Name a column "
            "of dates in a `map` file, or measure forecasts in training with `parts='forecast'`."
        )
    return cohort.people["entry_year"].loc[visits["person"]].to_numpy() + visits["years"].to_numpy()


def _months(question: ForecastTask) -> Months:
    """Refuse to begin before a visit that the model learns from."""
    chosen, history = question.settings.forecast, question.history
    dates = _dates(history)[history.visits["person"].isin(question.people)]
    earliest = _month_of(np.nanmax(dates, keepdims=True))[0] + _MONTH
    start = np.datetime64(chosen.start or FIRST_MONTHS.get(question.cohort.name) or earliest, "M")
    if start < earliest:
        raise InputError(
            f"The forecast would begin in {start}, but the data go on to {earliest - _MONTH}, so "
            f"it would know the future. Use a `forecast.start` of {earliest} or later."
        )
    return start + np.arange(chosen.months) * _MONTH


def _calendar(months: Months) -> Floats:
    """Return the first day of each month as a decimal year."""
    return decimal_years(pl.Series(months.astype("datetime64[D]")))


def _month_of(dates: Floats) -> Months:
    days = np.round((dates - 1970) * DAYS_PER_YEAR).astype(int)
    return days.astype("datetime64[D]").astype("datetime64[M]")


def _scores(
    question: ForecastTask,
    origins: pd.DataFrame,
    months: Months,
    probabilities: Floats,
    later: Cohort,
    notes: list[str],
) -> tuple[ForecastScore, ...]:
    """Score each later visit against the month whose first day is nearest, or the earlier."""
    classes, settings = question.classes, question.settings
    history = History(later, settings.dementia)
    visits, dates = history.visits, _dates(history)
    person = origins.index.get_indexer(visits["person"])
    opens, closes = _calendar(np.array([months[0], months[-1] + _MONTH])) - _HALF_A_DAY
    usable = (person >= 0) & visits["diagnosis"].isin(classes) & (opens <= dates) & (dates < closes)
    usable = usable.to_numpy()
    enough = len(np.unique(person[usable])) >= FEWEST_PEOPLE
    notes.append(
        f"Scored on {usable.sum():,} later visits."
        if enough
        else f"{usable.sum():,} later visits of under {FEWEST_PEOPLE} people are too few to score."
    )
    if not usable.all():
        notes.append(
            f"{(~usable).sum():,} others have no diagnosis among the classes, lie outside these "
            "months, or are of people with no forecast."
        )
    if not enough:
        return ()
    firsts = _calendar(months)
    month = np.searchsorted((firsts[:-1] + firsts[1:]) / 2, dates[usable] - _HALF_A_DAY / 2)
    pairs = origins.iloc[person[usable]].assign(outcome=visits["diagnosis"][usable].array)
    forecasts = {
        settings.forecast.model: probabilities[person[usable], month],
        LAST_VISIT: last_visit(pairs, classes),
    }
    return tuple(
        score_forecast(model, own, pairs, classes, settings.seed)
        for model, own in forecasts.items()
    )
