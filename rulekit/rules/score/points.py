"""From smooth curves to a few bands with whole points.

The card is fitted to the curves, not to the outcomes, so it inherits their smoothing. Its
distance from them is the log likelihood that it is expected to lose.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.rules.score.curves import Curves
from rulekit.rules.score.grid import N_BINS, Grid

MOST_BANDS, MOST_POINTS = 5, 10
_CUT_COST, _CUT_SHARE = 0.05, 0.0005
"""The log likelihood that a cut must earn: this much, and this share of the whole model's."""
_UNROUND_SHARE = 0.02
"""The share of a curve's log likelihood that a cut must gain over one e times as round."""
_POINT_COST = 0.2
"""What one more point at the top of the scale must earn, in cuts."""
_TURN_COST = 4.0
"""The log likelihood that a U or a hump must gain over bands that only rise or only fall."""


@dataclass(frozen=True)
class _Steps:
    """Steps toward higher risk. Each has the place of its curve, and the bins that it raises."""

    owners: NDArray[np.intp]
    raised: NDArray[np.bool_]


def whole_points(
    grid: Grid, curves: Curves, keep: Collection[int], most_steps: int | None
) -> NDArray[np.int64]:
    """Return (curves, bins): points from zero up. Bins that hold nobody have zero."""
    heights = curves.heights.ravel()
    cut_cost = _CUT_COST + _CUT_SHARE * float(heights @ curves.information @ heights) / 2
    is_kept = np.array([column in keep for column in curves.columns])
    allowed = np.full(len(curves.columns), MOST_BANDS - 1)
    # Under a cap, the first pass shares out the steps and the second places them.
    for _ in range(1 if most_steps is None else 2):
        steps = _choose_cuts(grid, curves, allowed, cut_cost)
        steps, sizes, information = _fit_steps(grid, curves, steps, is_kept, most_steps, cut_cost)
        allowed = np.bincount(steps.owners, minlength=len(allowed))
    by_owner = steps.owners == np.arange(len(allowed))[:, None]
    worths = _round(steps, sizes, information, is_kept, cut_cost)
    points = (by_owner * worths) @ steps.raised
    is_held = grid.counts[curves.columns] > 0
    return (points - np.where(is_held, points, points.max()).min(axis=1, keepdims=True)) * is_held


def _choose_cuts(grid: Grid, curves: Curves, allowed: NDArray[np.intp], cut_cost: float) -> _Steps:
    """Band each curve on its own, with at most its ``allowed`` number of cuts."""
    owners, raised = [], []
    for place in np.flatnonzero(allowed):
        column = curves.columns[place]
        bins = np.flatnonzero(grid.counts[column])
        if column in grid.levels:
            bins = bins[np.argsort(curves.heights[place, bins], kind="stable")]
        heights, masses = curves.heights[place, bins], curves.masses[place, bins] + 1e-12
        signal = masses @ (heights - masses @ heights / masses.sum()) ** 2 / 2
        costs = cut_cost + _UNROUND_SHARE * signal * grid.unroundness[column, bins]
        counts, most = grid.people[column, bins], allowed[place] + 1
        edges, means = _best_bands(heights, masses, counts, costs, most, grid.smallest_band)
        for edge, rise in zip(edges[1:-1], np.diff(means), strict=True):
            owners.append(place)
            raised.append(np.zeros(N_BINS, bool))
            raised[-1][bins[edge:] if rise >= 0 else bins[:edge]] = True
    return _Steps(np.array(owners, np.intp), np.array(raised, bool).reshape(-1, N_BINS))


def _best_bands(
    heights: Floats, masses: Floats, counts: Floats, costs: Floats, most: int, fewest: int
) -> tuple[NDArray[np.intp], Floats]:
    """Try every way to join the bins into two or more bands. Return their edges and means."""
    edges, bands = _partitions(len(heights), most)
    running = np.zeros((3, len(heights) + 1))
    np.cumsum([masses, masses * heights, counts], axis=1, out=running[:, 1:])
    mass, total, people = running[:, None] - running[:, :, None]  # of each run of bins
    means = total / np.where(mass > 0, mass, np.nan)
    gains = np.where(people >= fewest, total * means / 2 - np.append(costs, 0)[:, None], -np.inf)
    gains[-1, -1] = 0  # the empty bands that pad a partition
    gain = gains.take(bands).sum(axis=0)
    rises = np.diff(means.take(bands), axis=0)
    turns = (rises[1:] * rises[:-1] < 0).sum(axis=0)
    best = np.where(turns > 1, -np.inf, gain - _TURN_COST * turns).round(9).argmax()
    n_bands = np.count_nonzero(edges[:, best] < len(heights))
    return edges[: n_bands + 1, best], means.take(bands[:n_bands, best])


@cache
def _partitions(n_bins: int, most: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return as columns each partition's edges, and its bands' places in a (start, end) table."""
    rows = [
        (0, *cuts, *[n_bins] * (most - n_cuts))
        for n_cuts in range(1, most)
        for cuts in combinations(range(1, n_bins), n_cuts)
    ]
    edges = np.array(rows).T.copy()
    return edges, edges[:-1] * (n_bins + 1) + edges[1:]


def _fit_steps(
    grid: Grid,
    curves: Curves,
    steps: _Steps,
    is_kept: NDArray[np.bool_],
    most: int | None,
    cut_cost: float,
) -> tuple[_Steps, Floats, Floats]:
    """Size all the steps together, dropping the idle. Return them, their sizes and information."""
    counts = grid.counts[curves.columns][steps.owners]
    shares = (counts * steps.raised).sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
    shapes = np.zeros((len(counts), *curves.heights.shape))
    shapes[np.arange(len(counts)), steps.owners] = (steps.raised - shares) * (counts > 0)
    shapes = shapes.reshape(len(counts), curves.heights.size)
    weighted = shapes @ curves.information
    information, pull = weighted @ shapes.T, weighted @ curves.heights.ravel()
    information += np.diag(1e-6 * information.diagonal() + 1e-12)  # two steps may be the same
    left = np.arange(len(counts))
    while True:
        inverse = np.linalg.inv(information[left][:, left])
        sizes, owners = inverse @ pull[left], steps.owners[left]
        worths = (sizes * np.abs(sizes) / inverse.diagonal() / 2).round(9)
        worths[is_kept[owners] & (np.bincount(owners)[owners] == 1)] = np.inf
        if not len(left) or (worths.min() >= cut_cost / 10 and len(left) <= (most or len(left))):
            return _Steps(owners, steps.raised[left]), sizes, information[left][:, left]
        left = np.delete(left, len(left) - 1 - worths[::-1].argmin())


def _round(
    steps: _Steps, sizes: Floats, information: Floats, is_kept: NDArray[np.bool_], cut_cost: float
) -> NDArray[np.int64]:
    """Round each band's height at many scales. Of two that fit alike, the smaller points win."""
    if not len(sizes):
        return np.zeros(0, np.int64)
    sizes = np.maximum(sizes, 1e-9)
    is_sibling = steps.owners == steps.owners[:, None]
    # Rounding the running sums of nested steps keeps small ones from all vanishing.
    is_nested = (steps.raised <= steps.raised[:, None]).all(axis=2).T & is_sibling
    heights = is_nested @ sizes
    tops = np.arange(1, MOST_POINTS + 0.5, 0.2)
    rounded = np.floor(tops[:, None] * heights / heights.max() + 0.5 + 1e-9)
    rounded = np.maximum(
        rounded, is_kept[steps.owners] & (heights >= (is_sibling * heights).max(1))
    )
    options = np.rint(np.linalg.solve(is_nested.astype(float), rounded.T).T)
    weighted = options @ information
    gains = (weighted @ sizes) ** 2 / (weighted * options).sum(axis=1) / 2
    best = (gains - _POINT_COST * cut_cost * rounded.max(axis=1)).round(9).argmax()
    worths = options[best].astype(np.int64)
    return worths // np.gcd.reduce(worths)
