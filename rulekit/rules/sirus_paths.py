"""SIRUS's steps on numbered splits: count the trees' paths, and drop the dependent ones."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy.special import ndtr

from rulekit.forest.shallow import LEAF, BitTable, Integers, grow_trees

BATCH = 1000
MOST_TREES = 100_000
TARGET_OVERLAP = 0.95
_TRIAL_THRESHOLDS = 50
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
    """How many of ``n_trees`` trees hold each path. ``codes`` ascend as their paths do."""

    codes: Integers
    counts: Integers
    n_trees: int

    def adding(self, splits: Integers) -> "PathCounts":
        """Return these counts with those of more trees, given as ``grow_trees`` returns them."""
        found = np.sort(_path_codes(splits))
        codes, counts = np.r_[self.codes, found], np.r_[self.counts, np.ones_like(found)]
        order = np.argsort(codes, kind="stable")  # merges the two sorted runs in one pass
        starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
        summed = np.add.reduceat(counts[order], starts)
        return PathCounts(codes[order[starts]], summed, self.n_trees + len(splits))

    def overlap(self) -> float:
        """Estimate the share of frequent paths that another forest of this size would also pick."""
        paths_with_count = np.bincount(self.counts[self.counts < self.n_trees])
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

    def by_split(self) -> "PathCounts":
        """Return counts for both sides of each split, to which the paths holding it give alike.

        Sibling paths make one use of a split, and a path of two conditions gives half to each.
        """
        first, second = np.divmod(self.codes, 1 << _SHIFT)
        given = np.tile(np.where(second, self.counts / 4, self.counts / 2), 2)
        uses = np.ceil(np.bincount(np.r_[first, second] // 2, given)).astype(np.int64)
        splits = np.flatnonzero(uses[1:]) + 1
        sides = (2 * splits[:, None] + [0, 1]).ravel()
        return PathCounts(sides << _SHIFT, np.repeat(uses[splits], 2), self.n_trees)

    def ranked(self, first_set: Integers) -> Iterator[tuple[Path, float]]:
        """Yield paths with their frequencies, most frequent first and in path order on a tie."""
        for place in np.argsort(-self.counts, kind="stable"):
            sides = divmod(int(self.codes[place]), 1 << _SHIFT)
            path = tuple(_step(side, first_set) for side in sides if side)
            yield path, int(self.counts[place]) / self.n_trees


def count_paths(
    table: BitTable, n_trees: int | None, mtry: int, seed: int, n_jobs: int | None
) -> PathCounts:
    """Grow ``n_trees``, or if None as many as reach ``TARGET_OVERLAP``, up to ``MOST_TREES``."""
    limit = n_trees or MOST_TREES
    starts = range(0, limit, BATCH)

    def grow(start: int) -> Integers:
        rng = np.random.default_rng((seed, start + 1))
        return grow_trees(table, min(BATCH, limit - start), mtry, rng)

    # Batches are judged in order, so those that spare threads grew in vain change nothing.
    wave = len(starts) if n_trees else effective_n_jobs(n_jobs)
    counts = PathCounts(np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64), 0)
    with Parallel(n_jobs, prefer="threads") as parallel:
        for first in range(0, len(starts), wave):
            for splits in parallel(map(delayed(grow), starts[first : first + wave])):
                counts = counts.adding(splits)
                if n_trees is None and counts.overlap() >= TARGET_OVERLAP:
                    return counts
    return counts


class Span:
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


def _path_codes(splits: Integers) -> Integers:
    """Return a number for each node but the roots: its lower side, then its higher one or zero.

    A side is twice its split's number, plus one if above. No split has the number zero.
    """
    codes = []
    for above in (0, 1):
        sides, children = 2 * splits[:, 0] + above, splits[:, 1 + above]
        codes.append(sides[splits[:, 0] != LEAF] << _SHIFT)
        first = sides[children != LEAF]
        second = 2 * children[children != LEAF] + np.array([[0], [1]])
        codes.append((np.minimum(first, second) << _SHIFT | np.maximum(first, second)).ravel())
    return np.concatenate(codes)


def _step(side: int, first_set: Integers) -> Step:
    split, above = divmod(side, 2)
    column = int(np.searchsorted(first_set, split, side="right")) - 1
    return Step(column, split - int(first_set[column]), bool(above))
