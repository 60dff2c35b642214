"""``--cv``: every step repeated inside each fold, by person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, cpu_count, delayed
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from rulekit._progress import silenced, track
from rulekit.errors import NotEnoughData
from rulekit.evaluate.baselines import baseline_predictions
from rulekit.evaluate.metrics import measure
from rulekit.forest.binning import ColumnBins, fit_bins
from rulekit.rules.matching import RuleKey, rule_key
from rulekit.rules.rule import Rule
from rulekit.rules.wording import describe
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.overview import counted
from rulekit.study.settings import Settings
from rulekit.study.steps.scoring import Score, Scorer
from rulekit.task.task import Task

Key = tuple[str, str]
"""A model, and its set of features."""


@dataclass(frozen=True)
class FoldScore:
    fold: int
    model: str
    features: str
    n: int
    accuracy: float | None
    auc: float | None


@dataclass(frozen=True)
class RuleFrequency:
    """A rule as the first fold to choose it worded it, and how many folds chose it."""

    method: str
    text: str
    label: str
    folds: int


@dataclass(frozen=True)
class CrossValidation:
    """``scores`` pool each person's prediction from the fold that held them out.

    ``features`` counts the folds that selected each variable, and ``fell_back`` those in which
    nothing beat chance.
    """

    n_folds: int
    scores: tuple[Score, ...]
    baselines: tuple[Score, ...]
    by_fold: tuple[FoldScore, ...]
    features: dict[str, int]
    rules: tuple[RuleFrequency, ...]
    fell_back: int


@dataclass(frozen=True, eq=False)
class _Fold:
    selected: tuple[str, ...]
    fell_back: bool
    predictions: dict[Key, NDArray[np.float64]]
    rules: dict[str, tuple[Sequence[Rule], Sequence[ColumnBins]]]


def cross_validate(
    task: Task,
    selecting: Task | None,
    settings: Settings,
    n_folds: int,
    models: Sequence[str],
    methods: Sequence[str],
) -> CrossValidation:
    if min(task.class_counts().values()) < n_folds:
        counts = counted(task.class_counts())
        raise NotEnoughData(f"{counts} are too few for {n_folds} folds. Lower --cv.")
    pairs = list(task.folds(n_folds, settings.seed))
    one_core = settings.model_copy(update={"jobs": 1})
    fitting = Parallel(settings.jobs or cpu_count(), prefer="threads", return_as="generator")(
        delayed(_fit_fold)(train, test, selecting, one_core, models, methods)
        for train, test in pairs
    )
    folds = list(track(fitting, "Cross-validating", n_folds))
    tests = [test for _, test in pairs]

    pooled = _pooled(task, tests, folds)
    baselines = {model: proba for (model, kind), proba in pooled.items() if kind == "baseline"}
    # Pooled, the folds' slightly different class shares would rank people, and wrongly.
    baselines["majority"] = np.tile(baselines["majority"].mean(axis=0), (len(task.y), 1))
    scorer = Scorer(task, baselines, settings.seed)
    chosen = Counter(name for fold in folds for name in fold.selected)
    return CrossValidation(
        n_folds,
        tuple(scorer.score(*key, proba) for key, proba in pooled.items() if key[1] != "baseline"),
        scorer.baselines,
        _fold_scores(tests, folds),
        dict(chosen.most_common()),
        _rule_frequencies(task, folds),
        sum(fold.fell_back for fold in folds),
    )


def _fit_fold(
    train: Task,
    test: Task,
    selecting: Task | None,
    settings: Settings,
    models: Sequence[str],
    methods: Sequence[str],
) -> _Fold:
    if selecting is not None:
        selecting = selecting.take(selecting.y.index.difference(test.y.index))
    with silenced(), threadpool_limits(1):  # a fold may run on another machine
        analysis = Analysis(train, test, settings, selecting)
        fitted = {
            (model, features): analysis.classifier(model, columns)
            for features, columns in analysis.feature_sets().items()
            for model in models
        }
        learners = {method: analysis.learner(method) for method in methods}
    fitted |= {(method, "selected"): learner for method, learner in learners.items()}
    baselines = baseline_predictions(analysis.train, test)
    return _Fold(
        analysis.selection.summary.selected,
        analysis.selection.summary.fell_back,
        {key: probabilities(model, test) for key, model in fitted.items()}
        | {(name, "baseline"): proba for name, proba in baselines.items()},
        {method: (learner.rules_, learner.bins_) for method, learner in learners.items()},
    )


def _pooled(task: Task, tests: list[Task], folds: list[_Fold]) -> dict[Key, NDArray[np.float64]]:
    rows = np.concatenate([np.flatnonzero(task.y.index.isin(test.y.index)) for test in tests])
    return {
        key: np.concatenate([fold.predictions[key] for fold in folds])[np.argsort(rows)]
        for key in folds[0].predictions
        if all(key in fold.predictions for fold in folds)
    }


def _fold_scores(tests: list[Task], folds: list[_Fold]) -> tuple[FoldScore, ...]:
    scores = []
    for number, (test, fold) in enumerate(zip(tests, folds, strict=True), start=1):
        for key, proba in fold.predictions.items():
            found = measure(test.y, proba, test.classes, weights=test.weights)
            scores.append(FoldScore(number, *key, found.n, found.accuracy, found.auc))
    return tuple(scores)


def _rule_frequencies(task: Task, folds: list[_Fold]) -> tuple[RuleFrequency, ...]:
    reference = fit_bins(task.X[sorted({name for fold in folds for name in fold.selected})])
    frequencies = []
    for method in folds[0].rules:
        first: dict[RuleKey, Rule] = {}
        counts: Counter[RuleKey] = Counter()
        for rules, bins in (fold.rules[method] for fold in folds):
            found = {rule_key(rule, bins, reference): rule for rule in rules}
            first = found | first
            counts.update(list(found))
        frequencies += [
            RuleFrequency(method, describe(first[key], task.codebook), str(key.label), n)
            for key, n in counts.most_common()
        ]
    return tuple(frequencies)
