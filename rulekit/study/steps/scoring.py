"""A model's scores on one group of people, never without the baselines beside them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from joblib import Parallel, delayed

from rulekit._progress import track
from rulekit._validation import Floats
from rulekit.evaluate.baselines import baseline_predictions
from rulekit.evaluate.calibration import Calibration, calibration
from rulekit.evaluate.comparison import paired_gain
from rulekit.evaluate.curves import NetBenefit, RocCurve, net_benefit, roc_curve
from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.metrics import Performance, measure
from rulekit.evaluate.subgroups import Subgroup, by_subgroup
from rulekit.models.registry import uses_cores
from rulekit.study.fields import INLINE
from rulekit.study.fitted import Analysis, probabilities
from rulekit.task.task import Task


@dataclass(frozen=True)
class BaselineGain:
    """The paired gain over the baseline that is strongest on these people, figure by figure."""

    accuracy_over: str
    accuracy: Estimate
    mcnemar_p: float
    auc_over: str
    auc: Estimate


@dataclass(frozen=True)
class Score:
    """One model, on one set of features, for one group of people.

    Attributes:
        changed: At a horizon, on just the people whose diagnosis changed.
        tuned: The hyperparameters that tuning chose.
        held_out: For an external score, the same fitted model on the test people.
        recalibrated: For an external score, calibration after correcting for prevalence.
    """

    model: str
    features: str
    performance: Performance = field(metadata=INLINE)
    calibration: Calibration
    roc: RocCurve | None
    net_benefit: NetBenefit | None
    changed: Performance | None
    gain: BaselineGain | None = None
    subgroups: tuple[Subgroup, ...] = ()
    tuned: dict[str, Any] = field(default_factory=dict)
    held_out: Performance | None = None
    recalibrated: Calibration | None = None


class Scorer:
    """Scores predictions for the people of one task, against the baselines' predictions."""

    def __init__(self, task: Task, baselines: dict[str, Floats], seed: int) -> None:
        self.task, self._seed, self._predictions = task, seed, baselines
        self._sample: dict[str, Any] = {"weights": task.weights, "people": task.repeated_people}
        self.baselines = tuple(self._alone(name, "baseline", p) for name, p in baselines.items())

    @classmethod
    def of(cls, analysis: Analysis, task: Task) -> "Scorer":
        return cls(task, baseline_predictions(analysis.train, task), analysis.settings.seed)

    def score(self, model: str, features: str, proba: Floats, *, subgroups: bool = False) -> Score:
        task, groups = self.task, self.task.subgroups() if subgroups else None
        score = replace(self._alone(model, features, proba), gain=self._gain(proba))
        if groups is None:
            return score
        within = by_subgroup(task.y, proba, task.classes, groups, **self._sample, seed=self._seed)
        return replace(score, subgroups=within)

    def performance(self, proba: Floats) -> Performance:
        return measure(self.task.y, proba, self.task.classes, **self._sample, seed=self._seed)

    def calibration(self, proba: Floats) -> Calibration:
        return calibration(self.task.y, proba, self.task.classes, **self._sample)

    def _alone(self, model: str, features: str, proba: Floats) -> Score:
        y, classes, weights = self.task.y, self.task.classes, self.task.weights
        return Score(
            model,
            features,
            self.performance(proba),
            self.calibration(proba),
            roc_curve(y, proba, classes, weights=weights),
            net_benefit(y, proba, classes, weights=weights),
            self._on_changed(proba),
        )

    def _on_changed(self, proba: Floats) -> Performance | None:
        task = self.task
        if not task.horizon or task.follow_up is not None:
            return None
        changed = (task.context["baseline"] != task.y).to_numpy()
        return measure(task.y[changed], proba[changed], task.classes, seed=self._seed)

    def _gain(self, proba: Floats) -> BaselineGain:
        task = self.task
        by_accuracy = max(self.baselines, key=lambda score: score.performance.accuracy or 0).model
        by_auc = max(self.baselines, key=lambda score: score.performance.auc or 0).model
        gains = {
            name: paired_gain(
                task.y,
                proba,
                self._predictions[name],
                task.classes,
                **self._sample,
                seed=self._seed,
            )
            for name in {by_accuracy, by_auc}
        }
        over = gains[by_accuracy]
        return BaselineGain(by_accuracy, over.accuracy, over.p_value, by_auc, gains[by_auc].auc)


def score_classifiers(
    analysis: Analysis, scorer: Scorer, feature_sets: dict[str, tuple[str, ...]]
) -> tuple[Score, ...]:
    """Fit and score each model on each set. Those on the selected set are also cut by subgroup."""
    pairs = [(features, model) for features in feature_sets for model in analysis.settings.models]

    def scored(features: str, model: str) -> Score:
        columns = feature_sets[features]
        proba = probabilities(analysis.classifier(model, columns), scorer.task)
        score = scorer.score(model, features, proba, subgroups=features == "selected")
        return replace(score, tuned=analysis.tuned(model, columns))

    def as_fitted() -> Iterator[Score]:
        """Models that can use every core take turns, and the others then run side by side."""
        for features, model in pairs:
            analysis.prepare(model, feature_sets[features])
        yield from (scored(features, model) for features, model in pairs if uses_cores(model))
        yield from Parallel(analysis.n_jobs, require="sharedmem", return_as="generator")(
            delayed(scored)(features, model) for features, model in pairs if not uses_cores(model)
        )

    scores = track(as_fitted(), "Fitting classifiers", len(pairs))
    return tuple(sorted(scores, key=lambda score: pairs.index((score.features, score.model))))
