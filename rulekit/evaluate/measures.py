"""Every figure for one group of people, for either kind of outcome."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from rulekit._caching import cached_property
from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.evaluate.baselines import baseline_predictions
from rulekit.evaluate.calibration import Calibration, RiskBin, calibration, risk_bins
from rulekit.evaluate.comparison import paired_gain
from rulekit.evaluate.curves import NetBenefit, RocCurve, net_benefit, roc_curve
from rulekit.evaluate.estimate import Estimate, Proportion
from rulekit.evaluate.incidence import hazard_ratio, risk_by
from rulekit.evaluate.metrics import Performance, measure
from rulekit.evaluate.rule_evidence import (
    GroupRisk,
    RuleEvidence,
    censored_evidence,
    head_counts,
    rule_evidence,
)
from rulekit.evaluate.sample import class_shares
from rulekit.evaluate.subgroups import Subgroup, by_subgroup
from rulekit.evaluate.survival.discrimination import concordance
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Counts, Rule
from rulekit.task.outcome import CENSORED, EVENT, TimeToEvent
from rulekit.task.task import Task

People = Literal["test", "cross-validation", "external"]
Rows = NDArray[np.bool_] | slice
ALL = slice(None)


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
    """One model, on one set of features, for one group of ``people``.

    Attributes:
        changed: At a horizon, on just the people whose diagnosis changed.
        tuned: The hyperparameters that tuning chose.
        held_out: For an external or cross-validated score, the final model on the test people.
        recalibrated: For an external score, calibration after correcting for prevalence.
        concordance: With follow-up, how well the risks order the events up to the horizon.
        approximate: The model is an SVM whose kernel was approximated.
        withheld: The people whom a saved model gives no risk, and who are not measured.
    """

    model: str
    features: str
    performance: Performance
    calibration: Calibration
    roc: RocCurve | None
    net_benefit: NetBenefit | None
    changed: Performance | None
    gain: BaselineGain | None = None
    subgroups: tuple[Subgroup, ...] = ()
    tuned: dict[str, Any] = field(default_factory=dict)
    held_out: Performance | None = None
    recalibrated: Calibration | None = None
    people: People = "test"
    concordance: Estimate | None = None
    approximate: bool = False
    withheld: int = 0

    def json_view(self) -> dict[str, Any]:
        """Return the fields, with the figures of ``performance`` in its place."""
        others = dict(vars(self))
        names = {name: others.pop(name) for name in ("model", "features")}
        return names | vars(others.pop("performance")) | others


class Measures:
    """Measures models and rules on the people of one task whose outcome is a class.

    It holds their weights and identities, the seed, and the ``baselines``' predictions, so that no
    score stands alone. Predictions are (rows of ``X``, the task's classes).
    """

    def __init__(
        self, task: Task, baselines: Mapping[str, Floats], seed: int, people: People = "test"
    ) -> None:
        self.task, self.seed, self.people, self._baselines = task, seed, people, baselines
        self.X = scored_rows(task)
        self._made: dict[int, tuple[Any, Any]] = {}

    @cached_property
    def baselines(self) -> tuple[Score, ...]:
        return tuple(self._alone(name, "baseline", p) for name, p in self._baselines.items())

    def predict(self, model: Any) -> Floats:
        """Return a fitted model's predictions, made once: some take longer than the fit."""
        return self._once(model, lambda: self._predict(model))

    def _predict(self, model: Any) -> Floats:
        X = self.X
        if isinstance(model, Pipeline):  # classifiers on the same columns share their preparation
            end = list(model.named_steps).index("encode") + 1
            preparation, columns = model[:end], list(model.feature_names_in_)
            X = self._once(preparation[-1], lambda: preparation.transform(self.X[columns]))
            model = model[end:]
        return class_probabilities(model, X, self.task.classes)

    def _once(self, fitted: Any, make: Callable[[], Any]) -> Any:
        if id(fitted) not in self._made:  # `fitted` is kept, so that its id is never reused
            self._made[id(fitted)] = fitted, make()
        return self._made[id(fitted)][1]

    def score_model(self, name: str, features: str, model: Any, *, subgroups: bool = True) -> Score:
        """Score a fitted classifier or a ``RuleModel``."""
        return self.score(name, features, self.predict(model), subgroups=subgroups)

    def score_unless_withheld(self, model: RuleModel) -> Score | None:
        """Score a rule model on those to whom it gives a risk. None if too few are left."""
        withheld = model.withheld(self.X)
        given = self.among(~withheld)
        if min(given.task.class_counts().values()) < (FEWEST_PEOPLE if withheld.any() else 1):
            return None
        score = given.score_model(model.method, "selected", model)
        return replace(score, withheld=int(withheld.sum()))

    def score(self, model: str, features: str, proba: Floats, *, subgroups: bool = False) -> Score:
        task, known = self.task, self.known(proba)
        score = replace(self._alone(model, features, proba), gain=self._gain(known))
        if not subgroups:
            return score
        within = by_subgroup(
            task.y, known, task.classes, task.subgroups(), **self._sample, seed=self.seed
        )
        return replace(score, subgroups=within)

    def known(self, proba: Floats) -> Floats:
        """Return the predictions of the rows whose class is known: those of ``task.y``."""
        return proba

    def performance(self, known: Floats) -> Performance:
        """Score predictions for the rows of ``task.y``."""
        return measure(self.task.y, known, self.task.classes, **self._sample, seed=self.seed)

    def calibration(self, proba: Floats) -> Calibration:
        return calibration(self.task.y, self.known(proba), self.task.classes, **self._sample)

    def shares(self, rows: Rows = ALL) -> tuple[float, ...] | None:
        """Return each class's share of these rows of ``X``, or of all; None if it is unknown."""
        y = self.task.y[rows]
        return class_shares(y, self.task.classes) if len(y) else None

    def counts(self, rule: Rule) -> Counts:
        return rule.count(self.task.X, self.task.y)

    def rule(self, rule: Rule) -> RuleEvidence:
        truth, has_label = rule.truth(self.X), self.task.y == rule.label
        return rule_evidence(truth, has_label, **self._sample, seed=self.seed)

    @property
    def _sample(self) -> dict[str, Any]:
        return {"weights": self.task.weights, "people": self.task.repeated_people}

    def among(self, rows: NDArray[np.bool_]) -> "Measures":
        """Return the measures of these rows of ``X`` alone."""
        if rows.all():
            return self
        task = self.task
        kept = task.rows(rows) if task.follow_up is None else task.take(self.X.index[rows])
        baselines = {name: proba[rows] for name, proba in self._baselines.items()}
        return type(self)(kept, baselines, self.seed, self.people)

    def _alone(self, model: str, features: str, proba: Floats) -> Score:
        task, known = self.task, self.known(proba)
        has_curves = task.y.index.nunique() >= FEWEST_PEOPLE
        return Score(
            model,
            features,
            self.performance(known),
            self.calibration(proba),
            roc_curve(task.y, known, task.classes, weights=task.weights) if has_curves else None,
            net_benefit(task.y, known, task.classes, weights=task.weights) if has_curves else None,
            self._on_changed(known),
            people=self.people,
        )

    def _on_changed(self, known: Floats) -> Performance | None:
        task = self.task
        if not task.horizon or task.follow_up is not None:
            return None
        changed = (task.context["baseline"] != task.y).to_numpy()
        people = None if task.repeated_people is None else task.repeated_people[changed]
        return measure(task.y[changed], known[changed], task.classes, people=people, seed=self.seed)

    def _gain(self, known: Floats) -> BaselineGain:
        task = self.task
        by_accuracy = max(self.baselines, key=lambda score: score.performance.accuracy or 0).model
        by_auc = max(self.baselines, key=lambda score: score.performance.auc or 0).model
        rivals = {name: self.known(self._baselines[name]) for name in (by_accuracy, by_auc)}
        gains = {
            name: paired_gain(task.y, known, rival, task.classes, **self._sample, seed=self.seed)
            for name, rival in rivals.items()
        }
        over = gains[by_accuracy]
        return BaselineGain(by_accuracy, over.accuracy, over.p_value, by_auc, gains[by_auc].auc)


class TimeToEventMeasures(Measures):
    """The same where people are followed for an event. ``X`` holds everyone at risk.

    The rate of any group is that group's own Aalen-Johansen risk by the horizon. Figures of a whole
    model, such as its AUC, come from those whose outcome is known, weighted for the lost.
    """

    def __init__(
        self, task: Task, baselines: Mapping[str, Floats], seed: int, people: People = "test"
    ) -> None:
        super().__init__(task, baselines, seed, people)
        outcome = task.outcome
        assert isinstance(outcome, TimeToEvent)
        self._years, self._status = outcome.years.to_numpy(), outcome.status.to_numpy()
        self._so_far = (
            np.minimum(self._years, task.horizon),
            np.where(self._years > task.horizon, CENSORED, self._status),
        )
        self._is_known = self.X.index.isin(task.y.index)

    def known(self, proba: Floats) -> Floats:
        return proba[self._is_known]

    def risk(self, rows: Rows = ALL) -> Proportion | None:
        """Return the risk by the horizon among these rows of ``X``, or all; None if unknown."""
        return risk_by(self._years[rows], self._status[rows], self.task.horizon)

    def shares(self, rows: Rows = ALL) -> tuple[float, ...] | None:
        risk = self.risk(rows)
        return (1 - risk.value, risk.value) if risk else None

    def calibration(self, proba: Floats) -> Calibration:
        risks, overall = proba[:, -1], self.risk()
        bins = tuple(
            RiskBin(int(rows.sum()), float(risks[rows].mean()), observed.estimate)
            for rows in risk_bins(risks, self.X.index)
            if (observed := self.risk(rows))
        )
        return replace(
            super().calibration(proba),
            bins=bins,
            predicted=float(risks.mean()) if len(risks) >= FEWEST_PEOPLE else None,
            observed=overall.estimate if overall else Estimate(),
        )

    def counts(self, rule: Rule) -> Counts:
        truth, has_label = rule.truth(self.X), (self.task.y == rule.label).to_numpy()
        covered, everyone = self._group(rule, truth == 1), self._group(rule, ALL)
        support, confidence, lift = None if covered.n else 0.0, None, None
        if covered.rate:
            confidence = covered.rate.value
            support = confidence * covered.n / everyone.n
            if everyone.rate and everyone.rate.value:
                lift = confidence / everyone.rate.value
        return head_counts(truth[self._is_known], has_label, support, confidence, lift)

    def rule(self, rule: Rule) -> RuleEvidence:
        truth, has_label = rule.truth(self.X), (self.task.y == rule.label).to_numpy()
        covered, (years, status) = truth == 1, self._so_far
        groups = [self._group(rule, rows) for rows in (covered, truth == 0, np.isnan(truth))]
        counts = self.counts(rule)
        return replace(
            censored_evidence(truth[self._is_known], has_label, counts, groups, self.seed),
            at_risk=int(covered.sum()),
            events=int((status[covered] == EVENT).sum()),
            hazard_ratio=hazard_ratio(truth, years, status),
        )

    def _alone(self, model: str, features: str, proba: Floats) -> Score:
        ordered = concordance(*self._so_far, proba[:, -1]).estimate()
        return replace(super()._alone(model, features, proba), concordance=ordered)

    def _group(self, rule: Rule, rows: Rows) -> GroupRisk:
        risk = self.risk(rows)
        if risk and rule.label != self.task.classes[-1]:
            risk = Proportion(1 - risk.value, risk.size)
        return GroupRisk(len(self._years[rows]), risk)


def measures_for(train: Task, task: Task, seed: int, people: People = "test") -> Measures:
    """Return the measures of the task's kind of outcome, with baselines fitted on ``train``."""
    return measures_with(task, baseline_predictions(train, task), seed, people)


def measures_with(
    task: Task,
    baselines: Mapping[str, Floats] | None = None,
    seed: int = 0,
    people: People = "test",
) -> Measures:
    """Return the measures with these baselines. Rules and shares need none."""
    kind = TimeToEventMeasures if isinstance(task.outcome, TimeToEvent) else Measures
    return kind(task, baselines or {}, seed, people)


def scored_rows(task: Task) -> pd.DataFrame:
    """Return the predictors of everyone who is measured: with follow-up, all who are at risk."""
    return task.X if task.follow_up is None else task.follow_up.X


def class_probabilities(model: Any, X: pd.DataFrame, classes: tuple[str, ...]) -> Floats:
    """Return a classifier's or rule model's (people, classes), in this order of classes."""
    if isinstance(model, RuleModel):
        fitted = list(model.classes)
    else:
        fitted, X = list(model.classes_), X[list(model.feature_names_in_)]
    return model.predict_proba(X)[:, [fitted.index(label) for label in classes]]
