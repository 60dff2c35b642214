"""Later diagnoses of the test people, forecast from their history, against three benchmarks."""

from dataclasses import replace

import pandas as pd

from rulekit._progress import step, track
from rulekit._text import in_series, percent
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError
from rulekit.evaluate.measures import Measures
from rulekit.forecasting.benchmarks import benchmarks
from rulekit.forecasting.models import ForecastTask, Learner
from rulekit.forecasting.scores import model_rows, score_exhibit, score_forecast
from rulekit.study.fitted import Analysis
from rulekit.study.overview import TaskOverview
from rulekit.study.settings import Settings
from rulekit.study.subject import Subject
from rulekit.study.table import Table
from rulekit.task.question import in_years
from rulekit.task.subsets import SUBSETS


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings = analysis.settings
    learner, test = Learner.held_out(cohort, settings)
    classes = learner.question.classes
    models = track(settings.models, "Forecasting", len(settings.models))
    forecasts = {model: learner.fit(model).predict(test.rows) for model in models}
    simple, about_them = benchmarks(learner, test.rows)
    scores = [
        score_forecast(model, probabilities, test.rows, classes, settings.seed)
        for model, probabilities in (forecasts | simple).items()
    ]
    ahead = test.rows["ahead"]
    notes = [
        f"{test.note('Scored on')} The scored pairs lie {ahead.min():.1f} to {ahead.max():.1f} "
        f"years apart (median {ahead.median():.1f}).",
        *learner.notes(),
        *about_them,
    ]
    title = f"Forecasts of a later diagnosis ({', '.join(classes)}) for the test people"
    return [score_exhibit("forecast", title, model_rows(scores), notes)]


def subject(cohort: Cohort, settings: Settings, key: str) -> Subject | None:
    """Offer the model of ``rulekit forecast``, at the horizon from the person's last visit."""
    if settings.subset in SUBSETS and SUBSETS[settings.subset].is_progression:
        return None
    question, years = ForecastTask(cohort, settings), settings.horizon or 1.0
    if key not in question.people:
        raise InputError("This person is not known to meet `where`, so they get no forecast.")
    if cohort.records_death and pd.notna(cohort.people.at[key, "death_years"]):
        raise InputError("This person has died, so they get no forecast.")
    with step("Learning from earlier visits"):
        learner = Learner(question, question.people)
        fitted = learner.fit(settings.forecast.model)
    visits = question.history.visits
    pair = question.history.origins(visits.index[visits["person"] == key][-1:]).assign(ahead=years)
    if pair["latest"].item() == "AD" and not (settings.keep_prevalent or cohort.target):
        raise InputError("This person already has dementia. Forecast them with `keep_prevalent`.")
    task = replace(
        TaskOverview.of(question.template, cohort),
        horizon=years,
        title=f"Forecast for {in_years(years)} after the last visit",
        classes=question.classes,
        population=f"people who are seen again, and are then {' or '.join(question.classes)}",
        codebook=fitted.codebook,
    )
    steadied = zip(question.classes, fitted.predict(pair)[0], strict=True)
    monthly = (
        "The monthly forecast evens out this model's answers over time, and gives "
        f"{in_series(f'{percent(share)} for {label}' for label, share in steadied)}."
    )
    model, side = settings.forecast.model, "train" if key in learner.pairs.people else "test"
    said = (monthly, *learner.notes(), *fitted.notes(years))
    return Subject(task, model, fitted.pipeline, fitted.X, fitted.table(pair), side, sentences=said)
