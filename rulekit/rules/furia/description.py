"""RIPPER's description length: the bits needed to state some rules and name their errors.

A pair is the weight of (negatives, positives).
"""

from math import log2

from rulekit._compile import kernel
from rulekit._validation import Floats

_TINY = 1e-12


def rule_bits(length: int, n_tests: int) -> float:
    """Return the cost of a rule that takes ``length`` of the ``n_tests`` possible tests."""
    length_bits = log2(length) + 2 * log2(log2(length)) if length > 1 else 0.0
    return 0.5 * (length_bits + _subset_bits(float(n_tests), float(length), length / n_tests))


@kernel
def data_bits(everyone: Floats, negatives: float, positives: float) -> float:
    """Return the cost of naming the errors of rules that cover so much of the pair ``everyone``."""
    total, inside = everyone[0] + everyone[1], negatives + positives
    outside, share = total - inside, everyone[1] / total
    misses = everyone[1] - positives
    if inside > outside:
        expected_inside, expected_outside = share * (negatives + misses), misses
    else:
        expected_inside, expected_outside = negatives, (1 - share) * (negatives + misses)
    bits = 0.0
    if inside > _TINY:
        bits += _subset_bits(inside, negatives, expected_inside / inside)
    if outside > _TINY:
        bits += _subset_bits(outside, misses, expected_outside / outside)
    return log2(total + 1) + bits


@kernel
def is_profitable(
    everyone: Floats, negatives: float, positives: float, added: Floats, cost: float
) -> bool:
    """Tell whether a rule that ``added`` a pair to all that is covered saves over its ``cost``."""
    without = data_bits(everyone, negatives - added[0], positives - added[1])
    return added[0] < added[1] and without - data_bits(everyone, negatives, positives) > cost


@kernel
def bits_if_thinned(
    everyone: Floats, negatives: float, positives: float, added: Floats, costs: Floats
) -> float:
    """Return the cost of some rules and of the errors, once each unprofitable one is dropped.

    ``added`` has a pair for each of the rules, which is part of all that is covered.
    """
    bits = 0.0
    for rule in range(len(costs)):
        if is_profitable(everyone, negatives, positives, added[rule], costs[rule]):
            bits += costs[rule]
        else:
            negatives, positives = negatives - added[rule, 0], positives - added[rule, 1]
    return bits + data_bits(everyone, negatives, positives)


@kernel
def _subset_bits(n: float, chosen: float, rate: float) -> float:
    rate = min(max(rate, _TINY), 1 - _TINY)
    return -chosen * log2(rate) - (n - chosen) * log2(1 - rate)
