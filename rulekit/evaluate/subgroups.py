"""A model's performance within groups of people, such as by sex or age band."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rulekit.errors import InputError
from rulekit.evaluate.metrics import Performance, measure
from rulekit.evaluate.sample import Sample, checked_predictions

SMALLEST_GROUP = 30
NOT_RECORDED = "not recorded"


@dataclass(frozen=True)
class Subgroup:
    """The ``n`` rows at one level of a grouping. ``performance`` is None if they are too few."""

    grouping: str
    level: str
    n: int
    too_small: bool
    performance: Performance | None


def by_subgroup(
    y: ArrayLike,
    proba: ArrayLike,
    classes: Sequence[Hashable],
    groups: pd.DataFrame,
    *,
    weights: ArrayLike | None = None,
    people: ArrayLike | None = None,
    seed: int = 0,
) -> tuple[Subgroup, ...]:
    """Measure within each level of each column of ``groups``, whose rows match ``y`` by position.

    Levels come in a categorical column's own order, or else sorted, and then the rows with no
    level. One with under 30 people is listed without figures.
    """
    codes, chances = checked_predictions(y, proba, classes)
    if len(groups) != len(codes):
        raise InputError(f"There are {len(codes)} labels but {len(groups)} rows of groups.")
    labels, sample = np.asarray(y, dtype=object), Sample.of(len(codes), weights, people)
    subgroups = []
    for grouping, values in groups.items():
        for level, rows in levels(values):
            members, performance = sample.where(rows), None
            if members.n_people >= SMALLEST_GROUP:
                performance = measure(
                    labels[rows],
                    chances[rows],
                    classes,
                    weights=members.weight,
                    people=members.person,
                    seed=seed,
                )
            n = int(rows.sum())
            subgroups.append(Subgroup(str(grouping), level, n, performance is None, performance))
    return tuple(subgroups)


def levels(values: pd.Series) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Yield each level's name and rows, and last the rows with no level."""
    positions, names = pd.factorize(values, sort=True)
    for position, level in enumerate(names):
        yield str(level), positions == position
    if (positions < 0).any():
        yield NOT_RECORDED, positions < 0
