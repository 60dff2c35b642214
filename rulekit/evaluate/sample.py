"""The people that a figure is measured on: their labels, weights and identities, checked once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rulekit.errors import InputError


@dataclass(frozen=True)
class Sample:
    """Each row's weight, and its person as a number from zero."""

    weight: NDArray[np.float64]
    person: NDArray[np.intp]

    @classmethod
    def of(cls, n: int, weights: ArrayLike | None, people: ArrayLike | None) -> "Sample":
        """Without ``weights`` every row counts once; without ``people`` every row is a person."""
        weight = np.ones(n) if weights is None else np.array(weights, dtype=np.float64)
        person = np.arange(n) if people is None else pd.factorize(np.asarray(people), sort=True)[0]
        if weight.shape != (n,) or not (np.isfinite(weight) & (weight >= 0)).all():
            raise InputError(f"Give one finite weight, zero or more, for each of the {n} rows.")
        if person.shape != (n,) or (person < 0).any():
            raise InputError(f"Give a person for each of the {n} rows.")
        return cls(weight, person)

    def where(self, rows: NDArray[np.bool_]) -> "Sample":
        return Sample(self.weight[rows], self.person[rows])

    @property
    def n_people(self) -> int:
        return int(np.count_nonzero(np.bincount(self.person)))

    def by_person(self, values: ArrayLike) -> NDArray[np.float64]:
        """Return the weighted sum of ``values`` over each person's rows."""
        return np.bincount(self.person, self.weight * np.asarray(values)).astype(np.float64)

    @property
    def typical_weight(self) -> float:
        """The weight of one independent person: the total over Kish's effective sample size."""
        totals = self.by_person(1.0)
        return float((totals**2).sum() / totals.sum()) if totals.any() else 1.0


def class_codes(y: ArrayLike, classes: Sequence[Hashable]) -> NDArray[np.intp]:
    """Return each label's position in ``classes``."""
    places, labels = pd.factorize(pd.Series(y), use_na_sentinel=False)
    if others := [label for label in labels.tolist() if label not in classes]:
        raise InputError(f"The label {others[0]!r} is not one of {list(classes)}.")
    return np.array([list(classes).index(label) for label in labels], dtype=np.intp)[places]


def checked_predictions(
    y: ArrayLike, proba: ArrayLike, classes: Sequence[Hashable]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return class codes, and ``proba`` as an array with a row a label and a column a class."""
    codes, chances = class_codes(y, classes), np.asarray(proba, dtype=np.float64)
    if chances.shape != (len(codes), len(classes)):
        raise InputError(
            f"The probabilities have shape {chances.shape}, but there are {len(codes)} labels "
            f"and {len(classes)} classes. Give a row for each label and a column for each class."
        )
    if not ((chances > -1e-9).all() and np.allclose(chances.sum(axis=1), 1, atol=1e-4)):
        raise InputError("Each row of probabilities must be complete, not negative, and sum to 1.")
    return codes, chances


def checked_risks(
    y: ArrayLike, proba: ArrayLike, classes: Sequence[Hashable]
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Return who has the last class, and everyone's predicted risk of it."""
    codes, chances = checked_predictions(y, proba, classes)
    return codes == len(classes) - 1, chances[:, -1]


def class_shares(
    y: ArrayLike, classes: Sequence[Hashable], *, weights: ArrayLike | None = None
) -> tuple[float, ...]:
    """Return the weighted share of each class, in the order of ``classes``."""
    codes = class_codes(y, classes)
    totals = np.bincount(codes, Sample.of(len(codes), weights, None).weight, len(classes))
    return tuple((totals / totals.sum()).tolist())
