"""Whether chance alone could tie one condition of a rule to the rule's label."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, softmax

from rulekit.rules.rule import Condition, Rule


def noise_p_value(condition: Condition, rule: Rule, X: pd.DataFrame, y: ArrayLike) -> float:
    """Return an exact two-sided p-value for the condition, given the rest of its rule.

    One test is Fisher's, among the people who meet the other conditions. The other adds the
    remaining people as a second stratum (the exact Mantel-Haenszel test), which finds a weak effect
    that holds for everyone. The smaller p-value is doubled. A repeated person counts once.
    """
    others = [part for part in rule.conditions if part != condition]
    truth, has_label = condition.truth(X), np.asarray(y) == rule.label
    counted = ~np.isnan(truth) & ~X.index.duplicated()
    inside = Rule(tuple(others), None).covers(X) if others else np.ones(len(X), dtype=bool)
    hits, chances, tails = 0, np.ones(1), []
    for stratum in (counted & inside, counted & ~inside):
        place, more = _hits_by_chance(truth[stratum] == 1, has_label[stratum])
        hits, chances = hits + place, np.convolve(chances, more)
        tails += [chances[: hits + 1].sum(), chances[hits:].sum()]
    return float(min(len(tails) * min(tails), 1))


def _hits_by_chance(
    holds: NDArray[np.bool_], has_label: NDArray[np.bool_]
) -> tuple[int, NDArray[np.float64]]:
    """Return the hypergeometric law of people with both, and where the seen count lies in it."""
    n, n_holds, n_label = len(holds), holds.sum(), has_label.sum()
    both = np.arange(max(n_holds + n_label - n, 0), min(n_holds, n_label) + 1)
    cells = np.array([both, n_holds - both, n_label - both, n - n_holds - n_label + both])
    return int((holds & has_label).sum() - both[0]), softmax(-gammaln(cells + 1).sum(axis=0))
