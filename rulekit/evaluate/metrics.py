"""How well predicted probabilities match the labels."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.evaluate.bootstrap import Weighting, bootstrap
from rulekit.evaluate.estimate import Estimate, defined, rate, ratio
from rulekit.evaluate.sample import Sample, checked_predictions, class_codes
from rulekit.task.task import Task


@dataclass(frozen=True)
class ClassPerformance:
    """One class against the rest."""

    label: Hashable
    n: int
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    f1: Estimate
    auc: Estimate


@dataclass(frozen=True)
class Performance:
    """A model on one group of people. A figure that is undefined is None, as is its interval.

    With two classes the figures are those of the last. With more they are plain means over the
    classes, each against the rest, and undefined if any class's is.

    ``n`` and ``confusion``, which has a row for each true class, are unweighted. ``intervals`` are
    by the figure's name. ``per_class`` is empty with two classes.
    """

    n: int
    classes: tuple[Hashable, ...]
    confusion: tuple[tuple[int, ...], ...]
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    sensitivity: float | None
    specificity: float | None
    ppv: float | None
    npv: float | None
    balanced_accuracy: float | None
    brier: float | None
    intervals: dict[str, tuple[float, float] | None]
    per_class: tuple[ClassPerformance, ...]

    def estimate(self, figure: str) -> Estimate:
        """Return the figure of that name with its interval."""
        return Estimate(getattr(self, figure), *(self.intervals[figure] or ()))


CLASS_FIGURES = ("sensitivity", "specificity", "ppv", "npv", "f1", "auc")


def measure(
    y: ArrayLike,
    proba: ArrayLike,
    classes: Sequence[Hashable],
    *,
    weights: ArrayLike | None = None,
    people: ArrayLike | None = None,
    seed: int = 0,
) -> Performance:
    """Score probabilities against labels. The most probable class, or the milder, is predicted.

    ``classes`` run from mild to severe, as do the columns of ``proba``. ``people`` names each row's
    person, where some have several rows.
    """
    codes, chances = checked_predictions(y, proba, classes)
    sample = Sample.of(len(codes), weights, people)
    estimates = bootstrap(lambda weighting: _figures(weighting, codes, chances), sample, seed)
    overall = {name: estimate for name, estimate in estimates.items() if isinstance(name, str)}
    if overall["auc"].value is not None and not np.ptp(chances, axis=0).any():
        overall["auc"] = Estimate(0.5, 0.5, 0.5)  # the same risk for all: a half in any sample
    if sample.n_people < FEWEST_PEOPLE:
        overall["brier"] = Estimate()  # a mean of so few would give their own risks away
    confusion = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(confusion, (codes, chances.argmax(axis=1)), 1)
    per_class = tuple(
        ClassPerformance(label, int(confusion[k].sum()), *(estimates[f, k] for f in CLASS_FIGURES))
        for k, label in enumerate(classes)
        if len(classes) > 2
    )
    return Performance(
        n=len(codes),
        classes=tuple(classes),
        confusion=tuple(map(tuple, confusion.tolist())),
        intervals={name: estimate.interval for name, estimate in overall.items()},
        per_class=per_class,
        **{name: estimate.value for name, estimate in overall.items()},
    )


def accuracy_and_auc(task: Task, proba: Floats) -> tuple[float | None, float | None]:
    """Return two of ``measure``'s figures for a task's rows, without the cost of intervals."""
    codes, sample = class_codes(task.y, task.classes), Sample.of(len(task.y), task.weights, None)
    auc = class_aucs(Weighting(sample), codes, proba).mean()
    return rate(proba.argmax(axis=1) == codes, sample).value, defined(auc)


def class_aucs(weighting: Weighting, codes: NDArray[np.intp], chances: Floats) -> Floats:
    """Return the AUC against the rest of each class that is scored: of two, only the last."""
    scored = range(chances.shape[1])[_scored(chances)]
    return np.array([weighting.auc(chances[:, k], codes == k) for k in scored])


def challenge_figures(
    weighting: Weighting, codes: NDArray[np.intp], chances: Floats
) -> dict[str, Floats]:
    """Return TADPOLE's two scores under each replicate of a weighting.

    ``mauc`` is the mean AUC over pairs of classes, and NaN if a class is absent. Ties count one
    half, where TADPOLE's own script ranks them by row order. ``bca`` is the mean over classes of
    (sensitivity + specificity) / 2, in which an undefined term counts one half.
    """
    areas, sample = [], weighting.sample
    for case, other in permutations(range(chances.shape[1]), 2):
        in_pair = copy(weighting)  # the same draws, with the other classes at no weight
        in_pair.sample = Sample(sample.weight * np.isin(codes, (case, other)), sample.person)
        areas.append(in_pair.auc(chances[:, case], codes == case))
    rates = _rates(_confusion(weighting, codes, chances))
    halves = np.nan_to_num([rates["sensitivity"], rates["specificity"]], nan=0.5)
    return {"mauc": np.mean(areas, axis=0), "bca": halves.mean(axis=(0, 1))}


def _figures(weighting: Weighting, codes: NDArray[np.intp], chances: Floats) -> dict[Any, Floats]:
    """Return the overall figures by name, and each scored class's by (name, position)."""
    confusion = _confusion(weighting, codes, chances)
    rates = _rates(confusion)
    by_class = {name: values[_scored(chances)] for name, values in rates.items()}
    by_class["auc"] = class_aucs(weighting, codes, chances)
    means = {name: values.mean(axis=0) for name, values in by_class.items()}
    return {
        **{(name, k): row for name, values in by_class.items() for k, row in enumerate(values)},
        **means,
        "precision": means["ppv"],
        "recall": means["sensitivity"],
        "accuracy": ratio(np.trace(confusion), confusion.sum(axis=(0, 1))),
        "balanced_accuracy": rates["sensitivity"].mean(axis=0),
        "brier": _brier(weighting, codes, chances),
    }


def _scored(chances: Floats) -> slice:
    return slice(1 if chances.shape[1] == 2 else 0, None)


def _confusion(weighting: Weighting, codes: NDArray[np.intp], chances: Floats) -> Floats:
    """Each class gets a pseudo-count of a half predicted rightly, and a half wrongly."""
    n_classes = chances.shape[1]
    prior = np.where(np.eye(n_classes), 0.5, 0.5 / (n_classes - 1))
    return weighting.table(codes, chances.argmax(axis=1), prior)


def _rates(confusion: Floats) -> dict[str, Floats]:
    """Return each class's rates against the rest, as classes x replicates."""
    hits, actual, predicted = confusion.diagonal().T, confusion.sum(axis=1), confusion.sum(axis=0)
    # Summed afresh: a difference of weighted totals can miss zero by a rounding error.
    rest = 1 - np.eye(len(confusion))
    rejected = np.einsum("ki,kj,ijr->kr", rest, rest, confusion)
    false_alarms = np.einsum("ki,ikr->kr", rest, confusion)
    misses = np.einsum("kj,kjr->kr", rest, confusion)
    return {
        "sensitivity": ratio(hits, actual),
        "specificity": ratio(rejected, rejected + false_alarms),
        "ppv": ratio(hits, predicted),
        "npv": ratio(rejected, rejected + misses),
        "f1": np.where(actual > 0, ratio(2 * hits, actual + predicted), np.nan),
    }


def _brier(weighting: Weighting, codes: NDArray[np.intp], chances: Floats) -> Floats:
    n_classes = chances.shape[1]
    loss = ((chances - np.eye(n_classes)[codes]) ** 2).sum(axis=1) / 2
    everyone = np.zeros(len(codes))
    lost, total = weighting.totals(everyone, 1, loss)[0], weighting.totals(everyone, 1)[0]
    right, wrong = weighting.pseudo_counts(np.full(2, 0.5))
    return ratio(lost + wrong, total + right + wrong) * (1 if n_classes == 2 else 2)
