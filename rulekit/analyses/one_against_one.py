"""Several classes told apart by a vote of two-class models, as Alatrany et al. (2024) did."""

from itertools import combinations

import numpy as np

from rulekit._validation import Floats
from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.measures import Measures, class_probabilities
from rulekit.models.registry import find_model
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.fitting import Fitter
from rulekit.study.table import Row, Table


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    """With two classes the vote is the model itself, so there is nothing to show."""
    if len(analysis.train.classes) == 2:
        return []
    rows: list[Row] = []
    for name in analysis.settings.models:
        ways = {
            "one against one": votes(analysis, name),
            "all at once": probabilities(shared.selected_model(analysis, name), measures.task),
        }
        for way, proba in ways.items():
            scores = shared.on_test(measures.performance(proba))
            rows.append({"model": f"{find_model(name).title}, {way}", **scores})
    note = (
        "One against one fits a model for each pair of classes, on the selected variables. The "
        "class that wins most pairs is predicted, and summed probabilities break ties."
    )
    return [shared.held_out_table("one_against_one", "One against one", rows, measures, note)]


def votes(analysis: Analysis, model: str) -> Floats:
    """Return each test person's share of the vote for each class."""
    train, X = analysis.train, analysis.test.X
    wins, sums = np.zeros((2, len(X), len(train.classes)))
    for places in map(list, combinations(range(len(train.classes)), 2)):
        pair = tuple(train.classes[place] for place in places)
        fitter = Fitter(train.with_classes(pair), analysis.settings, analysis.n_jobs)
        proba = class_probabilities(fitter.fit(analysis.choice(model, analysis.selected)), X, pair)
        wins[:, places] += np.eye(2)[proba.argmax(axis=1)]
        sums[:, places] += proba
    totals = wins + sums / len(train.classes)  # under one, so it never outweighs a win
    return totals / totals.sum(axis=1, keepdims=True)
