"""What one group of people says about one rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.evaluate.bootstrap import Weighting, bootstrap
from rulekit.evaluate.estimate import Estimate, Proportion, rate, ratio
from rulekit.evaluate.sample import Sample


@dataclass(frozen=True)
class RuleEvidence:
    """A rule's two-by-two table, in unweighted rows, and the weighted rates drawn from it.

    Attributes:
        hits: Covered, with the rule's label.
        false_alarms: Covered, with another label.
        misses: Not covered, with the rule's label.
        rejections: Not covered, with another label.
        likelihood_ratio: P(covered | label) / P(covered | another label).
        ratio_is_corrected: There was no false alarm, so the observed ratio is infinite. Its value
            and upper limit come from adding one imaginary person, who has the label as often as
            the group does, to both the covered and the rest.
        p_value: Fisher's one-sided test that the label is commoner among the covered. It is
            honest only on people who played no part in finding the rule.
    """

    hits: int
    false_alarms: int
    misses: int
    rejections: int
    confidence: Estimate
    lift: Estimate
    sensitivity: Estimate
    specificity: Estimate
    likelihood_ratio: Estimate
    ratio_is_corrected: bool
    p_value: float | None

    @property
    def covered(self) -> int:
        return self.hits + self.false_alarms

    @property
    def n(self) -> int:
        return self.covered + self.misses + self.rejections


def rule_evidence(
    covered: ArrayLike,
    has_label: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    people: ArrayLike | None = None,
    seed: int = 0,
) -> RuleEvidence:
    """Weigh a rule from two boolean masks: the rows it covers, and those that have its label."""
    inside, labelled = np.asarray(covered), np.asarray(has_label)
    if inside.dtype != bool or labelled.dtype != bool or inside.shape != labelled.shape:
        raise InputError("Give 'covered' and 'has_label' as boolean masks of the same length.")
    sample = Sample.of(len(inside), weights, people)
    of_label = Proportion.of(inside[labelled], sample.where(labelled))
    of_others = Proportion.of(inside[~labelled], sample.where(~labelled))
    likelihood_ratio, corrected, p_value = Estimate(), False, None
    if of_label and of_others and (of_label.value or of_others.value):
        likelihood_ratio = _likelihood_ratio(of_label, of_others)
        corrected, p_value = of_others.value == 0, _enrichment(of_label, of_others)
    return RuleEvidence(
        hits=int((inside & labelled).sum()),
        false_alarms=int((inside & ~labelled).sum()),
        misses=int((~inside & labelled).sum()),
        rejections=int((~inside & ~labelled).sum()),
        confidence=rate(labelled[inside], sample.where(inside)),
        lift=_lift(inside, labelled, sample, seed),
        sensitivity=rate(inside[labelled], sample.where(labelled)),
        specificity=rate(~inside[~labelled], sample.where(~labelled)),
        likelihood_ratio=likelihood_ratio,
        ratio_is_corrected=corrected,
        p_value=p_value,
    )


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Return Holm's adjusted p-values, in the same order. None stays None and is not counted."""
    tested = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, position) in enumerate(tested):
        largest = max(largest, min(1.0, p * (len(tested) - rank)))
        adjusted[position] = largest
    return adjusted


def _lift(
    covered: NDArray[np.bool_], has_label: NDArray[np.bool_], sample: Sample, seed: int
) -> Estimate:
    def lift(weighting: Weighting) -> dict[str, Floats]:
        table = weighting.table(covered, has_label, np.full((2, 2), 0.5))
        chance_hits = table[1].sum(axis=0) * table[:, 1].sum(axis=0)
        return {"lift": ratio(table[1, 1] * table.sum(axis=(0, 1)), chance_hits)}

    return bootstrap(lift, sample, seed)["lift"]


def _likelihood_ratio(of_label: Proportion, of_others: Proportion) -> Estimate:
    low = _lowest_ratio(of_label, of_others)
    if of_others.value == 0:
        # Sharing the person out by class size never turns the ratio round, as adding 0.5 can.
        added = 1 / (of_label.size + of_others.size)
        of_label, of_others = (
            Proportion((share.value + added) / (1 + 2 * added), share.size * (1 + 2 * added))
            for share in (of_label, of_others)
        )
    return Estimate(of_label.value / of_others.value, low, 1 / _lowest_ratio(of_others, of_label))


def _lowest_ratio(top: Proportion, bottom: Proportion) -> float:
    """Return the lower limit of a ratio from its two Wilson intervals (Donner and Zou's MOVER)."""
    if top.value == 0:
        return 0.0
    top_term = top.value**2 - (top.value - top.limits[0]) ** 2
    bottom_term = bottom.value**2 - (bottom.limits[1] - bottom.value) ** 2
    product = top.value * bottom.value
    return top_term / (product + math.sqrt(max(0.0, product**2 - top_term * bottom_term)))


def _enrichment(of_label: Proportion, of_others: Proportion) -> float:
    """Return Fisher's exact test, on effective counts where rows are weighted or repeat."""
    from scipy.stats import hypergeom

    hits, false_alarms = (round(share.value * share.size) for share in (of_label, of_others))
    labelled, others = round(of_label.size), round(of_others.size)
    return float(hypergeom.sf(hits - 1, labelled + others, labelled, hits + false_alarms))


FEWEST = 10
OVERLAP_CAVEAT = (
    "Some people may be enrolled in both cohorts. Their identifiers cannot be linked, "
    "so independence cannot be verified."
)


@dataclass(frozen=True)
class Verdict:
    """The finding, and a sentence that gives its grounds."""

    name: Literal["replicated", "weaker", "failed", "too few", "not measurable"]
    reason: str


def verdict(
    held_out: RuleEvidence | None,
    external: RuleEvidence | None,
    people: tuple[int, int, int] | None = None,
) -> Verdict:
    """Judge a rule's external evidence against its held-out evidence.

    Args:
        held_out: From the development cohort's test people; None if there are none.
        external: None if the external cohort lacks one of the rule's variables.
        people: Where rows repeat, the people who are covered, have the label, and lack it.
    """
    if external is None:
        return Verdict("not measurable", "The external cohort lacks a variable of this rule.")
    with_label = external.hits + external.misses
    covered, *in_classes = people or (external.covered, with_label, external.n - with_label)
    if min(in_classes) < FEWEST:
        return Verdict("too few", f"Under {FEWEST} external people have the label, or lack it.")
    ratio, low = external.likelihood_ratio.value, external.likelihood_ratio.low
    if covered < FEWEST or ratio is None or low is None:
        return Verdict("too few", f"The rule covers under {FEWEST} external people.")
    if low <= 1:
        return Verdict("failed", "The external likelihood ratio's interval reaches down to 1.")
    return _against_held_out(held_out, ratio, external.ratio_is_corrected)


def _against_held_out(held_out: RuleEvidence | None, ratio: float, is_infinite: bool) -> Verdict:
    holds = "The external likelihood ratio is clearly above 1"
    # An infinite held-out ratio enters by its corrected value, or one false alarm would beat it.
    expected = held_out.likelihood_ratio.value if held_out else None
    if expected is None:
        return Verdict("replicated", f"{holds}; there is no held-out ratio to compare it with.")
    if expected <= 1:
        return Verdict("replicated", f"{holds}, although the held-out one was not above 1.")
    if is_infinite or ratio**2 >= expected:
        return Verdict("replicated", f"{holds}, and its log is at least half the held-out one.")
    return Verdict("weaker", f"{holds}, but its log is under half the held-out one.")
