"""What a forecast loses when it learns from a half or a quarter of the training people."""

import numpy as np

from rulekit._progress import track
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.forecasting.models import Learner
from rulekit.forecasting.scores import model_title, score_exhibit, score_forecast
from rulekit.study.fitted import Analysis
from rulekit.study.table import Row, Table

_PERCENTAGES = (100, 50, 25)


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings, model = analysis.settings, analysis.settings.forecast.model
    whole, test = Learner.held_out(cohort, settings)
    question = whole.question
    order = np.random.default_rng(settings.seed).permutation(len(whole.people))
    rows: list[Row] = []
    notes = ["Each smaller set of people lies within the larger.", test.note("Scored on")]
    for percentage in track(_PERCENTAGES, "Learning from fewer people", len(_PERCENTAGES)):
        people = whole.people[np.sort(order[: len(order) * percentage // 100])]
        try:
            learner = Learner(question, people)
        except NotEnoughData as shortfall:
            notes.append(f"At {percentage}%: {shortfall}")
            continue
        predicted = learner.fit(model).predict(test.rows)
        score = score_forecast(model, predicted, test.rows, question.classes, settings.seed)
        rows.append({"people": f"{percentage}%", "pairs": len(learner.pairs.rows), **score.cells()})
    title = f"{model_title(model)} forecasts from fewer training people"
    return [score_exhibit("forecast_sizes", title, rows, notes)]
