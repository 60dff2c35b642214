"""The one search behind every point score: from a table to rules with whole points."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import isfinite

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import Floats, check_count
from rulekit.errors import InputError, unknown_name
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.score.curves import fit_curves
from rulekit.rules.score.grid import N_BINS, Grid
from rulekit.rules.score.likelihood import Likelihood
from rulekit.rules.score.points import whole_points

_BLANK, _UNNAMED = 0, N_BINS
"""The bins of a missing value, and of a level too rare to be named, which earns nothing."""


@dataclass(frozen=True)
class LearnedPoints:
    """Steps with their points, and what the training people make of them.

    Attributes
    ----------
    counts : (steps, 2, tallies)
        The sum of each tally where the step is true, and where it is false.
    totals : (people,)
        A blank item adds its mean points.
    ridge : float
        The penalty under which a slope on the totals is right for new people.
    """

    steps: dict[Rule, int]
    counts: Floats
    totals: Floats
    ridge: float


def learn_score(
    X: pd.DataFrame,
    likelihood: Likelihood,
    label: Hashable,
    tallies: Sequence[Floats],
    *,
    max_variables: int,
    keep: str | Sequence[str],
    n_rules: int | None = None,
    shares: Floats | None = None,
) -> LearnedPoints:
    """Return the steps that raise the risk of ``label``, with the widest variable first.

    ``tallies`` are each person's weight in each class, or in all, to be counted with the heads.
    ``shares`` is how much of a person each row is, where some have several.
    """
    check_count("max_variables", max_variables)
    if n_rules is not None:
        check_count("n_rules", n_rules)
    most = min(max_variables, n_rules or max_variables)
    grid = Grid.of(X, shares)
    kept = _kept_columns(grid, keep, most)
    steps, counts, totals, ridge = {}, [], np.zeros(len(X)), 0.0
    if curves := fit_curves(grid, likelihood, kept, most):
        points = whole_points(grid, curves, kept, n_rules)
        shapes = np.zeros(points.shape)
        for place in np.argsort(-points.max(axis=1), kind="stable"):
            column, worths = curves.columns[place], np.append(points[place], 0.0)
            bins = _bins(X, grid, column)
            sums = np.array([np.bincount(bins, each, N_BINS + 1) for each in (None, *tallies)])
            for held, worth in Counter(_layers(grid, column, points[place])).items():
                steps[Rule(_conditions(grid, column, held), label)] = worth
                true = sums[:, held].sum(axis=1)
                counts.append([true, np.maximum(sums[:, 1:].sum(axis=1) - true, 0)])
            worths[_BLANK] = np.average(worths[1:], weights=sums[1:, 1:].sum(axis=0))
            totals += worths[bins]
            shapes[place] = worths[:N_BINS]
        ridge = curves.optimism * float(shapes.ravel() @ curves.information @ shapes.ravel())
        if kept and likelihood.at(np.full(len(X), likelihood.start)).residuals @ totals <= 0:
            ridge = 1e30  # points that were only kept must not come to lower the risk
    return LearnedPoints(
        steps, np.reshape(counts, (len(steps), 2, 1 + len(tallies))), totals, ridge
    )


def _kept_columns(grid: Grid, keep: str | Sequence[str], most: int) -> list[int]:
    names = sorted({keep} if isinstance(keep, str) else set(map(str, keep)))
    if len(names) > most:
        raise InputError(f"`keep` names {len(names)} variables, but the card has room for {most}.")
    for name in names:
        if name not in grid.variables:
            raise unknown_name("variable in `keep`", name, grid.variables)
        if not grid.can_be_cut()[grid.variables.index(name)]:
            raise InputError(
                f"{name!r} cannot make two bands of {grid.smallest_band} people or more. "
                "Take it out of `keep`."
            )
    return [grid.variables.index(name) for name in names]


def _bins(X: pd.DataFrame, grid: Grid, column: int) -> NDArray[np.intp]:
    bins = grid.codes[column].astype(np.intp)
    if column in grid.levels:
        bins[(bins == _BLANK) & X.iloc[:, column].notna().to_numpy()] = _UNNAMED
    return bins


def _layers(grid: Grid, column: int, points: NDArray[np.int64]) -> Iterator[tuple[int, ...]]:
    """Yield the bins that reach one point, then two, and so on. Each arm of a U comes alone."""
    bins, worths = np.flatnonzero(grid.counts[column]).tolist(), points.tolist()
    for lower, height in pairwise(sorted(set(worths))):
        reached = {place for place in bins if worths[place] >= height}
        if column in grid.levels:
            layer = [tuple(sorted(reached))]
        else:
            layer = [tuple(run) for is_in, run in groupby(bins, reached.__contains__) if is_in]
        yield from layer * (height - lower)


def _conditions(grid: Grid, column: int, bins: tuple[int, ...]) -> tuple[Condition, ...]:
    name = grid.variables[column]
    if column in grid.levels:
        return (Condition(name, "in", [x for place in bins for x in grid.levels[column][place]]),)
    cuts = [*grid.cuts[column].tolist(), np.inf]
    bounds = Condition(name, ">=", cuts[bins[0]]), Condition(name, "<", cuts[bins[-1] + 1])
    return tuple(bound for bound in bounds if isfinite(bound.value))
