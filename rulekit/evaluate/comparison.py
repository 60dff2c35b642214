"""What a model gains over a baseline on the same people."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from rulekit._validation import Floats
from rulekit.evaluate.bootstrap import Weighting, bootstrap
from rulekit.evaluate.estimate import Estimate, ratio
from rulekit.evaluate.metrics import class_aucs
from rulekit.evaluate.sample import Sample, checked_predictions


@dataclass(frozen=True)
class Gain:
    """The model's figure less the baseline's.

    Attributes:
        only_model_right: The number of rows that the model calls rightly and the baseline wrongly.
        p_value: McNemar's two-sided test that the two are equally accurate.
    """

    accuracy: Estimate
    auc: Estimate
    only_model_right: int
    only_baseline_right: int
    p_value: float


def paired_gain(
    y: ArrayLike,
    proba: ArrayLike,
    baseline: ArrayLike,
    classes: Sequence[Hashable],
    *,
    weights: ArrayLike | None = None,
    people: ArrayLike | None = None,
    seed: int = 0,
) -> Gain:
    """Compare two sets of probabilities for the same rows. The arguments are ``measure``'s."""
    codes, ours = checked_predictions(y, proba, classes)
    _, theirs = checked_predictions(y, baseline, classes)
    sample = Sample.of(len(codes), weights, people)
    lead = (ours.argmax(axis=1) == codes).astype(int) - (theirs.argmax(axis=1) == codes)

    def gains(weighting: Weighting) -> dict[str, Floats]:
        lost, tied, won = weighting.totals(lead + 1, 3) + weighting.imaginary(np.full(3, 0.5))
        areas = class_aucs(weighting, codes, ours) - class_aucs(weighting, codes, theirs)
        return {"accuracy": ratio(won - lost, lost + tied + won), "auc": areas.mean(axis=0)}

    return Gain(
        **bootstrap(gains, sample, seed),
        only_model_right=int((lead > 0).sum()),
        only_baseline_right=int((lead < 0).sum()),
        p_value=_mcnemar(sample.by_person(lead)),
    )


def _mcnemar(leads: Floats) -> float:
    """Return the exact binomial test of each person's net lead.

    Leads of unequal size count as fewer people, so that in large samples the statistic is
    sum(lead) / sqrt(sum(lead ** 2)), as in Durkalski's test for clustered pairs.
    """
    if not leads.any():
        return 1.0
    one_person = (leads**2).sum() / np.abs(leads).sum()
    fewer, more = sorted(
        [leads[leads > 0].sum() / one_person, -leads[leads < 0].sum() / one_person]
    )
    return min(1.0, 2 * float(betainc(more, fewer + 1, 0.5)))
