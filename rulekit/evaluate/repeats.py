"""One score from the repeats of a cross-validation, with intervals that allow for the refitting."""

from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from statistics import fmean
from typing import Any

from scipy.special import ndtr, ndtri

from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.measures import Score
from rulekit.evaluate.metrics import CLASS_FIGURES, Performance

WIDENING = 1.25
"""Each person also trains the models that score the others, which a bootstrap of fixed predictions
cannot see. docs/statistics.md gives the coverage with and without this factor."""


def over_repeats(scores: Sequence[Score]) -> Score:
    """Average the figures, and never the predictions, which would score an ensemble.

    Counts and calibration bins are those of the repeat with the median accuracy.
    """
    ranked = sorted(scores, key=lambda score: score.performance.accuracy or 0)
    typical = ranked.pop(len(ranked) // 2)
    mean: Score = _mean([typical, *ranked])
    fit, gain = mean.calibration, mean.gain
    return replace(
        mean,
        performance=_wider_rates(mean.performance),
        changed=mean.changed and _wider_rates(mean.changed),
        concordance=mean.concordance and _wider(mean.concordance, 0, 1),
        calibration=replace(
            fit,
            bins=typical.calibration.bins,
            slope=_wider(fit.slope),
            intercept=_wider(fit.intercept),
        ),
        gain=gain
        and replace(
            gain,
            accuracy=_wider(gain.accuracy, -1, 1),
            auc=_wider(gain.auc, -1, 1),
            mcnemar_p=float(2 * ndtr(ndtri(gain.mcnemar_p / 2) / WIDENING)),
        ),
        subgroups=tuple(
            replace(group, performance=group.performance and _wider_rates(group.performance))
            for group in mean.subgroups
        ),
    )


def _mean(values: Sequence[Any]) -> Any:
    """Average the floats of values of one shape. All else is taken from the first."""
    first = values[0]
    values = [value for value in values if value is not None]
    if isinstance(first, float):
        return fmean(values) if len(set(values)) > 1 else first
    if isinstance(first, dict):
        return {name: _mean([value[name] for value in values]) for name in first}
    if isinstance(first, tuple) and len({len(value) for value in values}) == 1:
        return tuple(map(_mean, zip(*values, strict=True)))
    if is_dataclass(first) and not isinstance(first, type):
        return replace(first, **_mean([vars(value) for value in values]))
    return first


def _wider(
    estimate: Estimate, least: float = -float("inf"), most: float = float("inf")
) -> Estimate:
    value, low, high = estimate.value, estimate.low, estimate.high
    if value is None or low is None or high is None:
        return estimate
    low, high = (value + WIDENING * (end - value) for end in (low, high))
    return Estimate(value, max(low, least), min(high, most))


def _wider_rates(performance: Performance) -> Performance:
    most = {"brier": 2} if performance.per_class else {}
    intervals = {
        name: _wider(performance.estimate(name), 0, most.get(name, 1)).interval
        for name in performance.intervals
    }
    per_class = []
    for row in performance.per_class:
        rates: dict[str, Any] = {name: _wider(getattr(row, name), 0, 1) for name in CLASS_FIGURES}
        per_class.append(replace(row, **rates))
    return replace(performance, intervals=intervals, per_class=tuple(per_class))
