"""Whether a rule holds in another cohort.

Confidence and lift move with prevalence, so the verdict rests on the likelihood ratio.
"""

from dataclasses import dataclass
from typing import Literal

from rulekit.evaluate.rule_evidence import RuleEvidence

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
