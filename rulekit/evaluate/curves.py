"""The ROC and decision curves, on fixed grids so that no point marks a person's risk."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics

from rulekit.evaluate.sample import Sample, checked_risks

_PERCENTS = np.arange(101) / 100


@dataclass(frozen=True)
class RocCurve:
    """The best sensitivity at each whole percent of false positives. It may start above zero."""

    label: Hashable
    false_positive_rate: tuple[float, ...]
    sensitivity: tuple[float, ...]


@dataclass(frozen=True)
class NetBenefit:
    """True positives per person, less false positives weighted by the odds of the threshold.

    The ``model`` treats those whose risk is at least the threshold. Treating nobody scores zero.
    """

    label: Hashable
    thresholds: tuple[float, ...]
    model: tuple[float, ...]
    treat_all: tuple[float, ...]


def roc_curve(
    y: ArrayLike,
    proba: ArrayLike,
    classes: Sequence[Hashable],
    *,
    weights: ArrayLike | None = None,
) -> RocCurve | None:
    """Return the curve of the last class against the rest; None without both."""
    outcome, risk = checked_risks(y, proba, classes)
    weight = Sample.of(len(risk), weights, None).weight
    if not (weight[outcome].any() and weight[~outcome].any()):
        return None
    false_rate, true_rate, _ = metrics.roc_curve(outcome, risk, sample_weight=weight)
    # Just right of each grid point, so that a vertical step is read at its top despite rounding.
    sensitivity = np.interp(_PERCENTS + 1e-12, false_rate, true_rate).round(8)
    return RocCurve(classes[-1], tuple(_PERCENTS.tolist()), tuple(sensitivity.tolist()))


def net_benefit(
    y: ArrayLike,
    proba: ArrayLike,
    classes: Sequence[Hashable],
    *,
    weights: ArrayLike | None = None,
) -> NetBenefit | None:
    """Return the decision curve of the last class from 1% to 99%; None for nobody."""
    outcome, risk = checked_risks(y, proba, classes)
    weight = Sample.of(len(risk), weights, None).weight
    if not weight.any():
        return None
    thresholds = _PERCENTS[1:-1]
    odds, share = thresholds / (1 - thresholds), weight / weight.sum()
    cases, others = share * outcome, share * ~outcome
    treated = risk >= thresholds[:, None]
    model = treated @ cases - odds * (treated @ others)
    treat_all = cases.sum() - odds * others.sum()
    return NetBenefit(classes[-1], *(tuple(row.tolist()) for row in (thresholds, model, treat_all)))
