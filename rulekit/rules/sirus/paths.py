"""SIRUS's steps on numbered splits: count the trees' paths, and drop the dependent ones."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import NDArray
from scipy.special import ndtr

from rulekit.forest.bit_table import LEAF, Integers
from rulekit.forest.shallow import Bootstraps, grow_trees

BATCH = 1000
MOST_TREES = 100_000
TARGET_OVERLAP = 0.95
_TRIAL_THRESHOLDS = 50
_TIE_ERRORS = 2.5
_SHIFT = 32


class Step(NamedTuple):
    """One side of a split: the bins from ``cut`` up if ``above``, otherwise those below it."""

    column: int
    cut: int
    above: bool


Path = tuple[Step, ...]
_Monomial = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class PathCounts:
    """How many of ``n_trees`` trees hold each path. ``codes`` ascend as their paths do.

    A code holds a path's lower side, then its higher one or zero. A side is twice its split's
    number, plus one if above; no split has the number zero.
    """

    codes: Integers
    counts: NDArray[np.float64]
    n_trees: int

    @classmethod
    def of(cls, splits: Integers, *, settle_ties: bool = False) -> "PathCounts":
        """Count the paths in trees as ``grow_trees`` returns them. See ``_evened`` for ties."""
        votes = _evened(splits) if settle_ties else np.ones(splits.shape)
        codes, counts = [], []
        for above in (0, 1):
            sides, children = 2 * splits[:, 0] + above, splits[:, 1 + above]
            has_root, has_child = splits[:, 0] != LEAF, children != LEAF
            codes.append(sides[has_root] << _SHIFT)
            counts.append(votes[has_root, 0])
            for second in (2 * children[has_child], 2 * children[has_child] + 1):
                first = sides[has_child]
                codes.append(np.minimum(first, second) << _SHIFT | np.maximum(first, second))
                counts.append(votes[has_child, 1 + above])
        return cls._summed(np.concatenate(codes), np.concatenate(counts), len(splits))

    def __add__(self, other: "PathCounts") -> "PathCounts":
        codes, counts = np.r_[self.codes, other.codes], np.r_[self.counts, other.counts]
        return self._summed(codes, counts, self.n_trees + other.n_trees)

    @classmethod
    def _summed(cls, codes: Integers, counts: NDArray[np.float64], n_trees: int) -> "PathCounts":
        order = np.argsort(codes, kind="stable")  # merges two sorted runs in one pass
        starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
        return cls(codes[order[starts]], np.add.reduceat(counts[order], starts).round(2), n_trees)

    def overlap(self) -> float:
        """Estimate the share of frequent paths that another forest of this size would also pick."""
        paths_with_count = np.bincount(self.counts[self.counts < self.n_trees].astype(int))
        distinct = np.flatnonzero(paths_with_count)
        if not len(distinct):
            return 1.0
        frequencies = distinct / self.n_trees
        top = np.r_[frequencies, 1.0][-_TRIAL_THRESHOLDS - 1 :]
        thresholds = (top[1:] + top[:-1])[:, None] / 2
        errors = np.sqrt(frequencies * (1 - frequencies) / self.n_trees)
        chances = ndtr((frequencies - thresholds) / errors)
        certain = 1 + np.count_nonzero(self.counts == self.n_trees)  # the root is in every tree
        paths = paths_with_count[distinct]
        return float(np.mean((certain + chances**2 @ paths) / (certain + chances @ paths)))

    def ranked(self, first_set: Integers) -> Iterator[tuple[Path, float]]:
        """Yield paths with their frequencies, most frequent first and in path order on a tie."""
        for place in np.argsort(-self.counts, kind="stable"):
            sides = divmod(int(self.codes[place]), 1 << _SHIFT)
            path = tuple(_step(side, first_set) for side in sides if side)
            yield path, float(self.counts[place]) / self.n_trees


def grow_forest(
    drawn: Bootstraps, n_trees: int | None, mtry: int, seed: int, n_jobs: int | None
) -> Integers:
    """Grow ``n_trees``, or if None as many as reach ``TARGET_OVERLAP``, up to ``MOST_TREES``."""
    limit = n_trees or MOST_TREES
    starts = range(0, limit, BATCH)

    def grow(start: int) -> Integers:
        rng = np.random.default_rng((seed, start + 1))
        return grow_trees(drawn, min(BATCH, limit - start), mtry, rng)

    with Parallel(n_jobs, require="sharedmem") as parallel:
        if n_trees:
            return np.vstack(parallel(map(delayed(grow), starts)))
        # Batches are judged in order, so those that spare threads grew in vain change nothing.
        wave, batches = effective_n_jobs(n_jobs), []
        counts = PathCounts.of(np.empty((0, 3), dtype=np.int64))
        for first in range(0, len(starts), wave):
            for splits in parallel(map(delayed(grow), starts[first : first + wave])):
                batches.append(splits)
                counts += PathCounts.of(splits)
                if counts.overlap() >= TARGET_OVERLAP:
                    return np.vstack(batches)
    return np.vstack(batches)


class Basis:
    """The linear combinations of the constant and the paths added, over the whole feature space.

    A path is an exact polynomial in z(column, cut), which is 1 from that cut upwards.
    """

    def __init__(self) -> None:
        self._by_leading_term: dict[_Monomial, dict[_Monomial, Fraction]] = {(): {(): Fraction(1)}}

    def __contains__(self, path: Path) -> bool:
        return not self._remainder(path)

    def add(self, path: Path) -> None:
        if rest := self._remainder(path):
            self._by_leading_term[max(rest)] = rest

    def _remainder(self, path: Path) -> dict[_Monomial, Fraction]:
        """Return what Gaussian elimination leaves of the path's polynomial."""
        rest = _polynomial(path)
        while rest := {monomial: factor for monomial, factor in rest.items() if factor}:
            leading = max(rest)
            if (known := self._by_leading_term.get(leading)) is None:
                break
            multiple = rest[leading] / known[leading]
            for monomial, factor in known.items():
                rest[monomial] = rest.get(monomial, 0) - multiple * factor
        return rest


def _polynomial(path: Path) -> dict[_Monomial, Fraction]:
    product: dict[_Monomial, Fraction] = {(): Fraction(1)}
    for column, cut, above in path:
        terms, product = product, defaultdict(Fraction)
        for monomial, factor in terms.items():
            cuts = dict(monomial)
            cuts[column] = max(cut, cuts.get(column, cut))
            product[tuple(sorted(cuts.items()))] += factor if above else -factor
            if not above:
                product[monomial] += factor
    return product


def _evened(splits: Integers) -> NDArray[np.float64]:
    """Return each node's vote: one, unless that would let chance pick among sibling paths.

    "A and B" and "A and not B" differ only by how often each side of B was then split on A. Where
    those two counts are within chance of each other both become their mean, so the siblings tie
    and the ``<`` form is kept whatever the seed.
    """
    pairs = splits[:, :1] << _SHIFT | np.maximum(splits[:, 1:], 0)
    distinct, places = np.unique(pairs, return_inverse=True)
    left, right = (np.bincount(side, minlength=len(distinct))[places] for side in places.T)
    is_tie = (left * right > 0) & (np.abs(left - right) <= _TIE_ERRORS * np.sqrt(left + right))
    own = np.column_stack([left[:, 0], right[:, 1]])
    return np.column_stack([np.ones(len(splits)), np.where(is_tie, (left + right) / 2 / own, 1)])


def _step(side: int, first_set: Integers) -> Step:
    split, above = divmod(side, 2)
    column = int(np.searchsorted(first_set, split, side="right")) - 1
    return Step(column, split - int(first_set[column]), bool(above))
