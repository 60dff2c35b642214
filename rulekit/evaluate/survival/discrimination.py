"""Whether people who have the event were given higher scores than those who do not.

Scores from different folds of a cross-validation come from different models, so with ``folds``
only people of one fold are compared. A tie in the score counts one half.
"""

from collections.abc import Iterator

import numpy as np

from rulekit._compile import kernel
from rulekit._validation import Floats
from rulekit.evaluate.influence import Statistic
from rulekit.evaluate.survival.censoring import Codes, Fates
from rulekit.task.censoring import Flags
from rulekit.task.outcome import COMPETING, EVENT


def concordance(
    years: Floats, status: Codes, score: Floats, folds: Codes | None = None
) -> Statistic:
    """Return Harrell's concordance, as Wolbers et al. (2009) adapt it to a competing event.

    Each person with the event is paired with everyone followed longer, everyone censored at the
    same time, and everyone with a competing event.
    """
    is_event = status == EVENT
    ends = np.unique(np.where(status == COMPETING, np.inf, years), return_inverse=True)[1]
    position = 2 * ends + ~is_event
    lead, pairs = np.zeros((2, len(score)))
    for members in _members(folds, len(score)):
        rows = members[np.argsort(position[members], kind="stable")]
        rank = np.unique(score[rows], return_inverse=True)[1]
        as_survivor = _earlier_pairs(position[rows], rank, is_event[rows])
        back = rows[::-1]
        as_case = _earlier_pairs(position[back], rank[::-1].copy(), np.ones(len(rows), dtype=bool))
        lead[rows] += as_survivor[0]
        pairs[rows] += as_survivor[1]
        lead[back] -= as_case[0] * is_event[back]
        pairs[back] += as_case[1] * is_event[back]
    if not (total := pairs.sum()):
        return Statistic.undefined(len(score))
    somers = lead.sum() / total  # each pair is counted at both of its ends
    size = min(is_event.sum(), len(score) // 2)
    return Statistic(0.5 + somers / 2, (lead - somers * pairs) / total, "share", size)


def auc(fates: Fates, score: Floats, folds: Codes | None = None) -> Statistic:
    """Return the chance that a case outscores someone who is free of the event, alive or dead.

    It is the weighted estimator of Blanche et al. (2013), with their second kind of control.
    """
    cases, others = fates.weights * fates.cases, fates.weights * ~fates.cases
    won, pairs = np.zeros((2, len(score)))
    for rows in _members(folds, len(score)):
        rank = np.unique(score[rows], return_inverse=True)[1]
        tied_cases, tied_others = np.bincount(rank, cases[rows]), np.bincount(rank, others[rows])
        above = tied_cases.sum() - tied_cases.cumsum() + tied_cases / 2
        below = tied_others.cumsum() - tied_others / 2
        won[rows] = np.where(fates.cases[rows], below[rank], above[rank])
        pairs[rows] = np.where(fates.cases[rows], tied_others.sum(), tied_cases.sum())
    if not (total := cases @ pairs):
        return Statistic.undefined(len(score))
    value = float(cases @ won / total)
    size = int(min(np.count_nonzero(cases), np.count_nonzero(others)))
    return Statistic(value, fates.influence((won - value * pairs) / total), "share", size)


def _members(folds: Codes | None, n: int) -> Iterator[Codes]:
    if folds is None:
        yield np.arange(n)
    else:
        yield from (np.flatnonzero(folds == fold) for fold in np.unique(folds))


def _earlier_pairs(position: Codes, rank: Codes, counted: Flags) -> Codes:
    """Among the counted rows of earlier positions: higher ranks less lower ones, and how many."""
    tree, sums = np.zeros(len(rank) + 1, dtype=np.intp), np.zeros((2, len(rank)), dtype=np.intp)
    _sweep(position, rank, counted, tree, sums)
    return sums


@kernel
def _sweep(position: Codes, rank: Codes, counted: Flags, tree: Codes, sums: Codes) -> None:
    """Go through the rows in order, keeping the ranks of those passed in a Fenwick tree."""
    passed, entered = 0, 0
    for row in range(len(rank)):
        while position[passed] != position[row]:
            node = rank[passed] + 1
            while counted[passed] and node < len(tree):
                tree[node] += 1
                node += node & -node
            entered += counted[passed]
            passed += 1
        sums[0, row] = sums[1, row] = entered
        for start in range(rank[row], rank[row] + 2):  # the lower ranks, then those not higher
            node = start
            while node:
                sums[0, row] -= tree[node]
                node -= node & -node
