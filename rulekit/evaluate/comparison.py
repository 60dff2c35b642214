"""Models set against a baseline, and against each other, on the same people."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from rulekit._validation import Floats
from rulekit.evaluate.bootstrap import Weighting, bootstrap
from rulekit.evaluate.estimate import Estimate, ratio
from rulekit.evaluate.metrics import class_aucs
from rulekit.evaluate.rule_evidence import holm
from rulekit.evaluate.sample import Sample, checked_predictions, class_codes


@dataclass(frozen=True)
class PairedGain:
    """The model's figures less the baseline's, and McNemar's two-sided test of equal accuracy."""

    accuracy: Estimate
    auc: Estimate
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
) -> PairedGain:
    """Compare two sets of probabilities for the same rows. The arguments are ``measure``'s."""
    codes, ours = checked_predictions(y, proba, classes)
    _, theirs = checked_predictions(y, baseline, classes)
    sample = Sample.of(len(codes), weights, people)
    lead = (ours.argmax(axis=1) == codes).astype(int) - (theirs.argmax(axis=1) == codes)

    def gains(weighting: Weighting) -> dict[str, Floats]:
        lost, tied, won = weighting.totals(lead + 1, 3) + weighting.pseudo_counts(np.full(3, 0.5))
        areas = class_aucs(weighting, codes, ours) - class_aucs(weighting, codes, theirs)
        return {"accuracy": ratio(won - lost, lost + tied + won), "auc": areas.mean(axis=0)}

    return PairedGain(**bootstrap(gains, sample, seed), p_value=_mcnemar(sample.by_person(lead)))


@dataclass(frozen=True)
class PairedTest:
    """McNemar's exact test that two classifiers are equally accurate, and Holm's correction."""

    first: str
    second: str
    p_value: float
    p_corrected: float | None


@dataclass(frozen=True)
class ClassifierComparison:
    """``cochran_p`` tests that all the classifiers are equally accurate."""

    cochran_p: float
    pairs: tuple[PairedTest, ...]


def compare_classifiers(
    y: ArrayLike, probas: Mapping[str, Floats], classes: Sequence[Hashable]
) -> ClassifierComparison:
    """Compare two or more classifiers on unweighted rows, one for each person, with mlxtend."""
    from mlxtend.evaluate import cochrans_q, mcnemar, mcnemar_table

    codes = class_codes(y, classes)
    predicted = {name: proba.argmax(axis=1) for name, proba in probas.items()}
    names = list(combinations(predicted, 2))
    tables = [mcnemar_table(codes, predicted[first], predicted[second]) for first, second in names]
    p_values = [float(mcnemar(table, exact=True)[1]) for table in tables]
    pairs = zip(names, p_values, holm(p_values), strict=True)
    differ = any(table[0, 1] or table[1, 0] for table in tables)  # or else Q is 0 / 0
    return ClassifierComparison(
        float(cochrans_q(codes, *predicted.values())[1]) if differ else 1.0,
        tuple(PairedTest(*pair, p_value, corrected) for pair, p_value, corrected in pairs),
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
