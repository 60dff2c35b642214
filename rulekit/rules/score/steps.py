"""The one search behind every point score: from a table to rules with whole points."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import Floats, check_count
from rulekit.errors import InputError, unknown_name
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.score.curves import fit_curves
from rulekit.rules.score.grid import Grid
from rulekit.rules.score.likelihood import Likelihood
from rulekit.rules.score.points import whole_points


@dataclass(frozen=True)
class Score:
    """Steps with their points, and each training person's total. A blank item adds its mean."""

    steps: dict[Rule, int]
    totals: Floats


def learn_score(
    X: pd.DataFrame,
    likelihood: Likelihood,
    label: Hashable,
    *,
    max_variables: int,
    keep: str | Sequence[str],
    n_rules: int | None = None,
) -> Score:
    """Return the steps that raise the risk of ``label``, with the widest variable first."""
    check_count("max_variables", max_variables)
    if n_rules is not None:
        check_count("n_rules", n_rules)
    most = min(max_variables, n_rules or max_variables)
    grid = Grid.of(X)
    kept = _kept_columns(grid, keep, most)
    score = Score({}, np.zeros(len(X)))
    if (curves := fit_curves(grid, likelihood, kept, most)) is None:
        return score
    points = whole_points(grid, curves, kept, n_rules)
    for place in np.argsort(-points.max(axis=1), kind="stable"):
        column, worths = curves.columns[place], points[place]
        for conditions, worth in Counter(_layers(grid, column, worths)).items():
            score.steps[Rule(conditions, label)] = worth
        score.totals[:] += _item_points(X, grid, column, worths, likelihood.weights)
    return score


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


def _layers(grid: Grid, column: int, points: NDArray[np.int64]) -> Iterator[tuple[Condition, ...]]:
    """Yield the conditions for reaching one point, then two, and so on. A U has two for each."""
    name, bins = grid.variables[column], np.flatnonzero(grid.counts[column]).tolist()
    cuts, worths = grid.cuts[column].tolist(), points.tolist()
    for lower, height in pairwise(sorted(set(worths))):
        layer: list[tuple[Condition, ...]] = []
        if column in grid.levels:
            reached = [x for b in bins if worths[b] >= height for x in grid.levels[column][b]]
            layer.append((Condition(name, "in", reached),))
        else:
            for is_reached, run in groupby(bins, key=lambda b: worths[b] >= height):
                first, *_, last = [*run] * 2
                if is_reached:
                    bounds = [Condition(name, ">=", cuts[first])] if first > bins[0] else []
                    if last < bins[-1]:
                        bounds.append(Condition(name, "<", cuts[last + 1]))
                    layer.append(tuple(bounds))
        yield from layer * (height - lower)


def _item_points(
    X: pd.DataFrame, grid: Grid, column: int, points: NDArray[np.int64], weights: Floats
) -> Floats:
    earned = points.astype(float).take(grid.codes[column])
    is_blank = grid.codes[column] == 0
    if column in grid.levels:  # a level too rare to name earns nothing, and is no blank
        is_blank = X.iloc[:, column].isna().to_numpy()
    if is_blank.any():
        earned[is_blank] = weights @ earned / (weights @ ~is_blank)
    return earned
