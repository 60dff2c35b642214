"""Cross-validation by person, with every step repeated inside each fold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from rulekit._progress import silenced, track
from rulekit._validation import Floats
from rulekit.errors import NotEnoughData
from rulekit.evaluate.baselines import baseline_predictions
from rulekit.evaluate.comparison import ClassifierComparison
from rulekit.evaluate.measures import Score, measures_with, scored_rows
from rulekit.evaluate.metrics import accuracy_and_auc
from rulekit.evaluate.repeats import over_repeats
from rulekit.forest.binning import ColumnBins, fit_bins
from rulekit.rules.matching import RuleKey, rule_key
from rulekit.rules.rule import Rule
from rulekit.rules.wording import describe
from rulekit.study.fields import OMITTED
from rulekit.study.fitted import Analysis
from rulekit.study.overview import counted
from rulekit.study.steps.scoring import WITHOUT_CDR, compare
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
    """``scores`` pool each person's prediction from the fold that held them out, in each repeat.

    Over the folds of all repeats, ``features`` counts those that selected each variable, and
    ``fell_back`` those in which nothing beat chance.
    """

    n_folds: int
    n_repeats: int
    scores: tuple[Score, ...]
    baselines: tuple[Score, ...]
    by_fold: tuple[FoldScore, ...]
    features: dict[str, int]
    rules: tuple[RuleFrequency, ...]
    fell_back: int
    comparison: ClassifierComparison | None = field(metadata=OMITTED)


@dataclass(frozen=True, eq=False)
class _FittedFold:
    """``rows`` are the places of its test people among the task's ``scored_rows``."""

    rows: np.ndarray
    selected: tuple[str, ...]
    fell_back: bool
    predictions: dict[Key, Floats]
    figures: list[FoldScore]
    rules: dict[str, tuple[Sequence[Rule], Sequence[ColumnBins]]]


def cross_validate(
    analysis: Analysis,
    task: Task,
    keys: Sequence[Key],
    methods: Sequence[str],
    shape: tuple[int, int],
) -> CrossValidation:
    """Repeat the ``analysis`` on folds of the whole task.

    ``keys`` name the classifiers, ``methods`` the rule learners, and ``shape`` is (folds, repeats).
    """
    (n_folds, n_repeats), seed = shape, analysis.settings.seed
    if min(task.class_counts().values()) < n_folds:
        counts = counted(task.class_counts())
        raise NotEnoughData(f"{counts} are too few for {n_folds} folds. Lower `cv`.")
    # No repeat may share its folds with another seed's, or seeds would seem to agree.
    pairs = (pair for k in range(n_repeats) for pair in task.folds(n_folds, seed + k * 2**32))
    analyses = (analysis.resampled(*pair, analysis.settings) for pair in pairs)
    fitting = Parallel(analysis.n_jobs, prefer="threads", return_as="generator")(
        delayed(_fit_fold)(fold, task, keys, methods, number)
        for number, fold in enumerate(analyses, start=1)
    )
    folds = list(track(fitting, "Cross-validating", n_folds * n_repeats))
    repeats = [_pooled(folds[start : start + n_folds]) for start in range(0, len(folds), n_folds)]
    scores, baselines = _scores(task, repeats, seed)
    chosen = Counter(name for fold in folds for name in fold.selected)
    return CrossValidation(
        n_folds,
        n_repeats,
        scores,
        baselines,
        tuple(figure for fold in folds for figure in fold.figures),
        dict(chosen.most_common()),
        _rule_frequencies(task, folds),
        sum(fold.fell_back for fold in folds),
        compare(task, {key[0]: repeats[0][key] for key in keys if key[1] == "selected"}),
    )


def _scores(
    task: Task, repeats: Sequence[dict[Key, Floats]], seed: int
) -> tuple[tuple[Score, ...], tuple[Score, ...]]:
    """Return the scores of the models, and of the baselines, that every repeat holds."""
    shared = [key for key in repeats[0] if all(key in pooled for pooled in repeats)]
    baselines = {
        name: np.mean([pooled[name, kind] for pooled in repeats], axis=0)
        for name, kind in shared
        if kind == "baseline"
    }
    # Pooled, the folds' slightly different class shares would rank people, and wrongly.
    baselines["majority"][:] = baselines["majority"].mean(axis=0)
    measures = measures_with(task, baselines, seed, "cross-validation")

    def scored(key: Key) -> Score:
        subgroups = key[1] == "selected"
        return over_repeats(
            [measures.score(*key, each[key], subgroups=subgroups) for each in repeats]
        )

    return tuple(scored(key) for key in shared if key[1] != "baseline"), measures.baselines


def _fit_fold(
    analysis: Analysis, whole: Task, keys: Sequence[Key], methods: Sequence[str], number: int
) -> _FittedFold:
    test = analysis.test
    with silenced(), threadpool_limits(1):  # a fold may run on another machine
        columns = analysis.feature_sets() | {WITHOUT_CDR[1]: analysis.without_cdr()}
        fitted = {
            key: analysis.classifier(key[0], columns[key[1]]) for key in keys if columns[key[1]]
        }
        learners = analysis.learners(methods)
    measures = measures_with(test)
    predictions = {key: measures.predict(model) for key, model in fitted.items()}
    baselines = baseline_predictions(analysis.train, test)
    for method, learner in learners.items():  # with nothing learned, all get the base rate
        proba = measures.predict(learner) if learner else baselines["majority"]
        predictions[method, "selected"] = proba
    predictions |= {(name, "baseline"): proba for name, proba in baselines.items()}
    return _FittedFold(
        np.flatnonzero(scored_rows(whole).index.isin(measures.X.index)),
        analysis.selection.summary.selected,
        analysis.selection.summary.fell_back,
        predictions,
        [
            FoldScore(number, *key, len(test.y), *accuracy_and_auc(test, measures.known(proba)))
            for key, proba in predictions.items()
        ],
        {method: (fit.rules_, fit.bins_) if fit else ((), ()) for method, fit in learners.items()},
    )


def _pooled(folds: Sequence[_FittedFold]) -> dict[Key, Floats]:
    order = np.argsort(np.concatenate([fold.rows for fold in folds]))
    return {
        key: np.concatenate([fold.predictions[key] for fold in folds])[order]
        for key in folds[0].predictions
        if all(key in fold.predictions for fold in folds)
    }


def _rule_frequencies(task: Task, folds: list[_FittedFold]) -> tuple[RuleFrequency, ...]:
    reference = fit_bins(task.X[sorted({name for fold in folds for name in fold.selected})])
    frequencies = []
    for method in folds[0].rules:
        first: dict[RuleKey, Rule] = {}
        counts: Counter[RuleKey] = Counter()
        for rules, bins in (fold.rules[method] for fold in folds):
            chosen = {rule_key(rule, bins, reference): rule for rule in rules}
            first = chosen | first
            counts.update(list(chosen))
        frequencies += [
            RuleFrequency(method, describe(first[key], task.codebook), str(key.label), n)
            for key, n in counts.most_common()
        ]
    return tuple(frequencies)
