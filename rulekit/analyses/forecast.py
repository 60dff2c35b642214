"""Later diagnoses of the test people, forecast from their history, against three benchmarks."""

from rulekit._progress import track
from rulekit.cohort.cohort import Cohort
from rulekit.forecasting.benchmarks import benchmarks
from rulekit.forecasting.models import Learner
from rulekit.forecasting.scores import model_rows, score_exhibit, score_forecast
from rulekit.study.fitted import Analysis
from rulekit.study.steps.scoring import Scorer
from rulekit.study.table import Exhibit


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
