"""What one group of people says about one rule, and whether another cohort bears it out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.evaluate.bootstrap import N_REPLICATES, Weighting, bootstrap, middle_95
from rulekit.evaluate.estimate import Estimate, Proportion, rate, ratio
from rulekit.evaluate.sample import Sample
from rulekit.rules.rule import Counts

OVERLAP_CAVEAT = (
    "Some people may be enrolled in both cohorts. Their identifiers cannot be linked, "
    "so independence cannot be verified."
)


@dataclass(frozen=True, kw_only=True)
class RuleEvidence:
    """One rule in one group of people.

    The two-by-two table counts the rows for which the rule is decided and the outcome is known.
    Sensitivity, specificity, the likelihood ratio and the p-value leave out the undecided too.

    Attributes:
        otherwise: The label's rate where the rule is false.
        ratio_is_corrected: There was no false alarm, so the observed ratio is infinite. Its value
            and upper limit come from a pseudo-count of one, shared by class size, on each side.
        p_corrected: Fisher's one-sided ``p_value``, by Holm's method over one learner's rules.
        at_risk: With follow-up, everyone covered, the lost included. ``confidence`` is about
            them, and ``events`` of them were seen to have the event by the horizon.
        hazard_ratio: With follow-up, of the event where the rule is true against where it is false.
    """

    counts: Counts
    hits: int
    false_alarms: int
    misses: int
    rejections: int
    confidence: Estimate
    otherwise: Estimate = field(default_factory=Estimate)
    lift: Estimate
    sensitivity: Estimate
    specificity: Estimate
    likelihood_ratio: Estimate
    ratio_is_corrected: bool
    p_value: float | None
    p_corrected: float | None = None
    at_risk: int | None = None
    events: int | None = None
    hazard_ratio: Estimate | None = None

    @property
    def covered(self) -> int:
        return self.hits + self.false_alarms

    @property
    def n(self) -> int:
        """The rows for which the rule is decided."""
        return self.covered + self.misses + self.rejections

    def json_view(self) -> dict[str, Any]:
        """Return the fields but ``counts``, which has a key of its own beside them."""
        return {name: value for name, value in vars(self).items() if name != "counts"}


def rule_evidence(
    truth: ArrayLike,
    has_label: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    people: ArrayLike | None = None,
    seed: int = 0,
) -> RuleEvidence:
    """Weigh a rule from its ``truth`` (1, 0, or NaN if undecided) and a mask of its label."""
    truths, labelled = np.asarray(truth, dtype=np.float64), np.asarray(has_label)
    if labelled.dtype != bool or truths.shape != labelled.shape:
        raise InputError("Give `has_label` as a boolean mask with the length of `truth`.")
    sample = Sample.of(len(truths), weights, people)
    inside, outside = truths == 1, truths == 0
    cases, others = labelled & (inside | outside), ~labelled & (inside | outside)
    of_label = Proportion.of(inside[cases], sample.where(cases))
    of_others = Proportion.of(inside[others], sample.where(others))
    likelihood_ratio, corrected, p_value = Estimate(), False, None
    if of_label and of_others and (of_label.value or of_others.value):
        likelihood_ratio = _likelihood_ratio(of_label, of_others)
        # A few people's rows can seem worth more than those people, which makes small p too small.
        capped = (
            Proportion(share.value, min(share.size, sample.where(rows).n_people))
            for share, rows in ((of_label, cases), (of_others, others))
        )
        corrected, p_value = of_others.value == 0, _fisher(*capped)
    confidence = rate(labelled[inside], sample.where(inside))
    lift = _lift(inside, labelled, sample, seed)
    support = rate(inside & labelled, sample).value
    return RuleEvidence(
        counts=head_counts(truths, labelled, support, confidence.value, lift.value),
        **_table(truths, labelled),
        confidence=confidence,
        otherwise=rate(labelled[outside], sample.where(outside)),
        lift=lift,
        sensitivity=rate(inside[cases], sample.where(cases)),
        specificity=rate(outside[others], sample.where(others)),
        likelihood_ratio=likelihood_ratio,
        ratio_is_corrected=corrected,
        p_value=p_value,
    )


@dataclass(frozen=True)
class GroupRisk:
    """``n`` people at risk, and their own rate of a rule's label; None if it is unknown."""

    n: int
    rate: Proportion | None

    def draws(self, rng: np.random.Generator) -> Floats:
        """Return the people with the label and without: as observed, then in each replicate.

        The replicates come from Jeffreys' posteriors of the group's size and of its rate, so a
        group in which nobody was seen may still hold somebody.
        """
        if self.n and self.rate is None:
            return np.full((2, 1 + N_REPLICATES), np.nan)
        share, size = (self.rate.value, self.rate.size) if self.rate else (0, 0)
        rates = rng.beta(share * size + 0.5, (1 - share) * size + 0.5, N_REPLICATES)
        sizes = np.r_[self.n, rng.standard_gamma(self.n + 1, N_REPLICATES)]
        return sizes * np.array([np.r_[share, rates], np.r_[1 - share, 1 - rates]])


def censored_evidence(
    truth: Floats,
    has_label: NDArray[np.bool_],
    counts: Counts,
    groups: Sequence[GroupRisk],
    seed: int,
) -> RuleEvidence:
    """Weigh a rule from the ``groups`` in which it is true, false and undecided, by Bayes' rule.

    ``truth`` and ``has_label``, of the people whose outcome is known, give only the head counts.
    """
    rng, (inside, outside, _) = np.random.default_rng(seed), groups
    (hits, false_alarms), (misses, rejections), undecided = (group.draws(rng) for group in groups)
    cases, others = hits + misses, false_alarms + rejections
    sensitivity, false_rate = ratio(hits, cases), ratio(false_alarms, others)
    ratios, corrected = ratio(sensitivity, false_rate), false_rate[0] == 0 and sensitivity[0] > 0
    if corrected:
        ratios[0] = 1 + sensitivity[0] * (cases[0] + others[0])  # as in `_likelihood_ratio`
    unknown = np.nan_to_num(undecided)
    overall = ratio(cases + unknown[0], cases + others + unknown.sum(axis=0))
    lifts = ratio(ratio(hits, hits + false_alarms), overall)
    lifts[0] = np.nan if counts.lift is None else counts.lift
    return RuleEvidence(
        counts=counts,
        **_table(truth, has_label),
        confidence=inside.rate.estimate if inside.rate else Estimate(),
        otherwise=outside.rate.estimate if outside.rate else Estimate(),
        lift=middle_95(lifts[0], lifts[1:]),
        sensitivity=middle_95(sensitivity[0], sensitivity[1:]),
        specificity=middle_95(1 - false_rate[0], 1 - false_rate[1:]),
        likelihood_ratio=middle_95(ratios[0], ratios[1:]),
        ratio_is_corrected=bool(corrected),
        p_value=_fisher(inside.rate, outside.rate) if inside.rate and outside.rate else None,
    )


def head_counts(truth: Floats, has_label: NDArray[np.bool_], *rates: float | None) -> Counts:
    """Return a rule's counts of rows, with its support, confidence and lift."""
    covered, undecided = truth == 1, np.isnan(truth)
    hits = covered & has_label
    return Counts(len(truth), int(covered.sum()), int(hits.sum()), int(undecided.sum()), *rates)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Return Holm's adjusted p-values, in the same order. None stays None and is not counted."""
    tested = sorted((p, position) for position, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, position) in enumerate(tested):
        largest = max(largest, min(1.0, p * (len(tested) - rank)))
        adjusted[position] = largest
    return adjusted


def _table(truth: Floats, has_label: NDArray[np.bool_]) -> dict[str, Any]:
    return {
        "hits": int((truth[has_label] == 1).sum()),
        "false_alarms": int((truth[~has_label] == 1).sum()),
        "misses": int((truth[has_label] == 0).sum()),
        "rejections": int((truth[~has_label] == 0).sum()),
    }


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
        # Sharing the pseudo-count by class size never turns the ratio round, as adding 0.5 can.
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


def _fisher(first: Proportion, second: Proportion) -> float:
    """Return Fisher's exact test that the first share is the larger, on effective counts."""
    from scipy.stats import hypergeom

    in_first, in_second = (round(share.value * share.size) for share in (first, second))
    n_first, n_second = round(first.size), round(second.size)
    return float(hypergeom.sf(in_first - 1, n_first + n_second, n_first, in_first + in_second))


Verdict = Literal[
    "not measurable", "too few", "failed", "inconclusive", "external only", "replicated", "weaker"
]


@dataclass(frozen=True)
class Replication:
    """A rule in the external cohort: the ``evidence``, if it can be measured, and the verdict."""

    evidence: RuleEvidence | None
    verdict: Verdict
    reason: str


def replication(
    held_out: RuleEvidence | None,
    external: RuleEvidence,
    people: tuple[int, int, int] | None = None,
) -> Replication:
    """Judge a rule's external effect against its held-out one, which may be unknown.

    Where rows repeat, ``people`` counts those who are covered, have the label, and lack it.
    """
    with_label = external.hits + external.misses
    covered, *in_classes = people or (external.covered, with_label, external.n - with_label)
    few = f"under {FEWEST_PEOPLE} external people"
    if min(in_classes) < FEWEST_PEOPLE:
        return Replication(external, "too few", f"It is decided for {few} in one of the classes.")
    if covered < FEWEST_PEOPLE:
        return Replication(external, "too few", f"The rule covers {few}.")
    # An infinite held-out ratio enters by its corrected value, or one false alarm would beat it.
    expected = held_out.likelihood_ratio.value if held_out else None
    return Replication(external, *_ruling(expected, external))


def _ruling(expected: float | None, external: RuleEvidence) -> tuple[Verdict, str]:
    effect, is_infinite = external.likelihood_ratio, external.ratio_is_corrected
    if effect.value is None or effect.low is None or effect.high is None:
        return "too few", "Too few external people were followed to the horizon."
    value, high = (math.inf, math.inf) if is_infinite else (effect.value, effect.high)
    interval, holds = "The external ratio's interval", "The external ratio is clearly above 1"
    if high < 1:
        return "failed", f"{interval} lies below 1: there the rule points the other way."
    if effect.low <= 1:
        if expected is not None and high**2 < expected:
            return "failed", f"{interval} reaches 1, and rules out half the held-out log ratio."
        return "inconclusive", f"{interval} reaches 1, but is too wide to rule the effect out."
    if expected is None:
        return "external only", f"{holds}, but there is no held-out ratio to compare it with."
    if expected <= 1:
        return "external only", f"{holds}, but the held-out one was not above 1."
    if value**2 >= expected:
        return "replicated", f"{holds}, and its log is at least half the held-out one."
    return "weaker", f"{holds}, but its log is under half the held-out one."
