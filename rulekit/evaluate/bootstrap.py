"""The bootstrap by person.

It is Rubin's Bayesian bootstrap: each replicate multiplies each person's weight by an exponential
draw, so no replicate loses a rare class. Each also holds a small pseudo-count for every
outcome (Jeffreys' prior), so an outcome that was never seen is not taken to be impossible.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulekit._compile import inner, kernel
from rulekit._validation import Floats
from rulekit.evaluate.estimate import Estimate, ratio
from rulekit.evaluate.sample import Sample

N_REPLICATES = 2000
_TAILS = (0.025, 0.975)
_SPARE_DRAWS = 2**16

Name = TypeVar("Name")


class Weighting:
    """A sample as observed. Results have a last axis of replicates, here of length one."""

    n_replicates = 1

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._draws = np.ones(1)
        self._starts = np.zeros(len(sample.person), dtype=np.intp)

    def totals(self, cell: ArrayLike, n_cells: int, amount: ArrayLike = 1.0) -> Floats:
        """Return the weighted sum of ``amount`` over the rows in each cell."""
        cells, amounts = np.array(cell, dtype=np.intp), self.sample.weight * np.asarray(amount)
        totals = np.zeros((n_cells, self.n_replicates))
        _add_totals(cells, amounts, self._starts, self._draws, totals)
        return totals

    def table(self, row: ArrayLike, column: ArrayLike, prior: Floats) -> Floats:
        """Return a weighted cross-table, with the pseudo-counts ``prior`` in its cells."""
        cells = np.asarray(row) * prior.shape[1] + np.asarray(column)
        return self.totals(cells, prior.size).reshape(*prior.shape, -1) + self.pseudo_counts(prior)

    def auc(self, score: Floats, is_case: NDArray[np.bool_]) -> Floats:
        """Return the chance that a case scores above another row. A tie counts one half."""
        order = np.argsort(score, kind="stable")
        blocks = _blocks(score[order], is_case[order])
        rows = blocks, is_case[order], self.sample.weight[order], self._starts[order]
        won, cases, others, *tied = np.zeros((5, self.n_replicates))
        _add_pairs(*rows, self._draws, won, cases, others, *tied)
        # A pseudo-count of a half: a case or not, ranked rightly or wrongly against all the rest.
        right, wrong = self.pseudo_counts(np.full((2, 2), 0.125))
        won = won + right[0] * others + right[1] * cases
        pairs = cases * others + (right[0] + wrong[0]) * others + (right[1] + wrong[1]) * cases
        return ratio(won, pairs)

    def pseudo_counts(self, counts: Floats) -> Floats:
        """Return the weight of these pseudo-counts. The observed sample has none."""
        return np.zeros((*counts.shape, 1))


class Replicates(Weighting):
    """A sample reweighted at random ``N_REPLICATES`` times. A person's rows move together."""

    n_replicates = N_REPLICATES

    def __init__(self, sample: Sample, seed: int) -> None:
        self.sample, self._seed, self._n_asked = sample, seed, 0
        self._draws, starts = _exponentials(seed, int(sample.person.max(initial=-1)) + 1)
        self._starts = starts[sample.person]

    def pseudo_counts(self, counts: Floats) -> Floats:
        self._n_asked += 1
        draws = _gammas(self._seed, self._n_asked, tuple(counts.ravel()))
        return draws.reshape(*counts.shape, -1) * self.sample.typical_weight


@lru_cache(maxsize=32)  # every model is measured on the same few groups
def _exponentials(seed: int, n_people: int) -> tuple[Floats, NDArray[np.intp]]:
    """Return one run of draws, and where each person starts to read it.

    Within a replicate all draws are distinct, and the run fits in cache where people x replicates
    would not.
    """
    rng, n_starts = np.random.default_rng(seed), n_people + _SPARE_DRAWS
    draws = rng.standard_exponential(n_starts + N_REPLICATES)
    return draws, rng.choice(n_starts, n_people, replace=False)


@lru_cache(maxsize=64)
def _gammas(seed: int, turn: int, shapes: tuple[float, ...]) -> Floats:
    rng = np.random.default_rng((seed, turn))
    return rng.standard_gamma(np.array(shapes)[:, None], (len(shapes), N_REPLICATES))


def bootstrap(
    figures: Callable[[Weighting], Mapping[Name, Floats]], sample: Sample, seed: int
) -> dict[Name, Estimate]:
    """Return each figure as observed, with the middle 95% of its replicates."""
    observed, replicated = figures(Weighting(sample)), figures(Replicates(sample, seed))
    limits = _tails(np.array([replicated[name] for name in observed])).tolist()
    return {
        name: _reaching(values.item(), *ends)
        for (name, values), ends in zip(observed.items(), limits, strict=True)
    }


def middle_95(value: float, replicates: Floats) -> Estimate:
    return _reaching(float(value), *_tails(replicates).tolist())


def _tails(replicates: Floats) -> Floats:
    """Return ``np.quantile``'s two limits along the last axis, by a sort, which is quicker."""
    ordered = np.sort(replicates)
    shares, below = np.modf(np.multiply(_TAILS, ordered.shape[-1] - 1))
    low, high = (ordered.take(below.astype(int) + step, -1, mode="clip") for step in (0, 1))
    return np.where(np.isnan(ordered[..., -1:]), np.nan, low + shares * (high - low))


def _reaching(value: float, low: float, high: float) -> Estimate:
    """Stretch an interval to reach its value, which matters at 0% and 100%. NaN is undefined."""
    return Estimate() if np.isnan(value) else Estimate(value, min(low, value), max(high, value))


def _blocks(ascending: Floats, is_case: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Label the rows so that neighbours with one label can be taken as tied, which is less work.

    They do tie, or they lie in a run of cases alone or of others alone, whose order is immaterial.
    """
    _, tie, sizes = np.unique(ascending, return_inverse=True, return_counts=True)
    is_mixed = np.bincount(tie, is_case) % sizes > 0
    return np.where(is_mixed[tie], tie + 2, is_case)


@inner
def _add_scaled(total: Floats, amount: float, draws: Floats) -> None:
    for replicate in range(len(total)):
        total[replicate] += amount * draws[replicate]


@kernel
def _add_totals(
    cells: NDArray[np.intp],
    amounts: Floats,
    starts: NDArray[np.intp],
    draws: Floats,
    totals: Floats,
) -> None:
    for row in range(len(cells)):
        _add_scaled(totals[cells[row]], amounts[row], draws[starts[row] :])


@kernel
def _add_pairs(
    blocks: NDArray[np.intp],
    is_case: NDArray[np.bool_],
    weights: Floats,
    starts: NDArray[np.intp],
    draws: Floats,
    won: Floats,
    cases: Floats,
    others: Floats,
    tied_cases: Floats,
    tied_others: Floats,
) -> None:
    """Sum the weight of pairs that the case wins, of cases and of others. Scores ascend."""
    last = len(blocks) - 1
    for row in range(len(blocks)):
        _add_scaled(tied_cases if is_case[row] else tied_others, weights[row], draws[starts[row] :])
        if row < last and blocks[row + 1] == blocks[row]:
            continue
        for replicate in range(len(won)):
            won[replicate] += tied_cases[replicate] * (
                others[replicate] + tied_others[replicate] / 2
            )
            cases[replicate] += tied_cases[replicate]
            others[replicate] += tied_others[replicate]
            tied_cases[replicate] = tied_others[replicate] = 0.0
