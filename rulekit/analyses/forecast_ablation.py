"""What a forecast loses without the latest diagnosis, and without each modality."""

from collections.abc import Sequence

from rulekit._progress import track
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.measures import Measures
from rulekit.forecasting.history import DIAGNOSIS
from rulekit.forecasting.models import ForecastTask, Learner
from rulekit.forecasting.scores import model_title, score_exhibit, score_forecast
from rulekit.study.fitted import Analysis
from rulekit.study.table import Row, Table


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings, model = analysis.settings, analysis.settings.forecast.model
    learner, test = Learner.held_out(cohort, settings)
    ablations, unused = _ablations(learner.question)
    rows: list[Row] = []
    for left_out, title in track(ablations.items(), "Leaving out modalities", len(ablations)):
        fitted = learner.fit(model, left_out)
        probabilities, classes = fitted.predict(test.rows), learner.question.classes
        score = score_forecast(model, probabilities, test.rows, classes, settings.seed)
        rows.append({"left out": title, "variables": len(fitted.names), **score.cells()})
    notes = [
        "Each row is a new fit, with its own screening of variables. Their number does not count "
        "the latest diagnosis or the years ahead.",
        test.note("Scored on"),
    ]
    if unused:
        notes.append(f"Not among the predictors, so not left out: {', '.join(unused)}.")
    title = f"{model_title(model)} forecasts with modalities left out"
    return [score_exhibit("forecast_ablation", title, rows, notes)]


def _ablations(question: ForecastTask) -> tuple[dict[frozenset[str], str], list[str]]:
    """Return each distinct set of variables with its title, and the names that meant none."""
    variables = [DIAGNOSIS, *(question.cohort.codebook[name] for name in question.names)]
    groups = dict.fromkeys(variable.group for variable in variables)
    asked: Sequence[Sequence[str]] = question.settings.forecast.ablations or [
        list(dict.fromkeys([DIAGNOSIS.group, group])) for group in groups
    ]
    meant = {
        word: {v.name for v in variables if word.lower() in (v.group, v.name.lower())}
        for words in asked
        for word in words
    }
    ablations = {frozenset[str](): "nothing"}
    for words in asked:
        left_out = frozenset(name for word in words for name in meant[word])
        ablations.setdefault(left_out, ", ".join(word for word in words if meant[word]))
    return ablations, [word for word, names in meant.items() if not names]
