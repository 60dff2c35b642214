"""Later diagnoses of the test people, forecast from their history, against three benchmarks."""

from rulekit.cohort.cohort import Cohort
from rulekit.study.analysis import Analysis
from rulekit.study.exhibit import Exhibit
from rulekit.study.forecasting.benchmarks import benchmarks
from rulekit.study.forecasting.fitting import Learner
from rulekit.study.forecasting.scores import model_rows, score_exhibit, score_forecast
from rulekit.study.progress import track
from rulekit.study.scoring import Scorer


def exhibits(cohort: Cohort, analysis: Analysis, scorer: Scorer) -> list[Exhibit]:
    settings = analysis.settings
    learner, test = Learner.held_out(cohort, settings)
    classes = learner.question.classes
    models = track(settings.models, "Forecasting", len(settings.models))
    forecasts = {model: learner.fit(model).predict(test.rows) for model in models}
    simple, about_them = benchmarks(learner, test.rows)
    scores = [
        score_forecast(model, chances, test.rows, classes, settings.seed)
        for model, chances in (forecasts | simple).items()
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
