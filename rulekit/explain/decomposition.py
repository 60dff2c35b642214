"""How much a prediction falls when a variable, or a whole modality, is made unknown.

This is the decomposition of Tekkesinoglu and Pudas (2024), equations 4 and 5. It costs one
prediction a variable. Unlike SHAP values, the parts need not add up to the prediction.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import as_frame
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError
from rulekit.explain.attributions import Attributions
from rulekit.explain.queries import CELLS_AT_ONCE, classes_of, in_chunks, predict_assembled


@dataclass(frozen=True)
class ClassEffects:
    """What speaks for (positive) and against one class in one person, strongest first."""

    label: Hashable
    probability: float
    variables: dict[str, float]
    groups: dict[str, float]


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Per person: private. ``by_group`` has shape (people, groups, classes)."""

    by_variable: Attributions
    groups: tuple[str, ...]
    by_group: NDArray[np.float64]

    @property
    def of_groups(self) -> Attributions:
        """``by_group``, as attributions to each modality."""
        whole = self.by_variable
        rows = pd.DataFrame(index=whole.rows.index, columns=self.groups)
        rest = whole.probabilities - self.by_group.sum(axis=1)
        return Attributions(
            whole.method, rows, whole.classes, self.by_group, rest, whole.probabilities
        )

    def top_two(self, person: int = 0) -> list[ClassEffects]:
        """Return the predicted class and the runner-up, for the person at this position."""
        explained = self.by_variable
        probabilities = explained.probabilities[person]
        return [
            ClassEffects(
                explained.classes[place],
                float(probabilities[place]),
                _strongest_first(explained.variables, explained.values[person, :, place]),
                _strongest_first(self.groups, self.by_group[person, :, place]),
            )
            for place in leading_classes(explained.probabilities)[person]
        ]


class CountedModel:
    """Stands in for a fitted classifier, and counts the rows that it is asked to predict."""

    def __init__(self, model: Any) -> None:
        self.classes_, self._model = model.classes_, model
        self._batches: list[int] = []  # appending is safe across threads, and adding is not

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        self._batches.append(len(X))
        return self._model.predict_proba(X)

    @property
    def n_predictions(self) -> int:
        return sum(self._batches)


def leading_classes(probabilities: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return (people, 2): the places of the predicted class and of the runner-up."""
    return np.argsort(-probabilities, axis=1, kind="stable")[:, :2]


def on_leading(effects: NDArray[np.float64], probabilities: NDArray[np.float64]) -> NDArray[Any]:
    """Cut ``effects`` (people, things, classes) down to those two classes."""
    return np.take_along_axis(effects, leading_classes(probabilities)[:, None, :], axis=2)


def decompose(
    pipeline: Any, X: Any, codebook: Codebook | None = None, *, n_jobs: int | None = None
) -> Decomposition:
    """Return ``p(class | person) - p(class | person, with a variable or a group missing)``.

    The pipeline deals with the gap as with any missing value, so it must accept them, and an
    answer equal to the imputed one gets 0. A variable that the codebook lacks is in "other".
    """
    classes, people = classes_of(pipeline), as_frame(X)
    known = codebook or {}
    memberships = [known[name].group if name in known else "other" for name in people]
    groups = tuple(dict.fromkeys(memberships))
    n_variables = people.shape[1]
    alone = np.eye(1 + n_variables, n_variables, k=-1, dtype=bool)  # the first row hides nothing
    hidden = np.vstack([alone, np.equal.outer(groups, memberships)])

    def predictions(chunk: slice) -> NDArray[np.float64]:
        persons = np.arange(chunk.start, chunk.stop)[:, None, None]
        donors = np.where(hidden, -1, persons).reshape(-1, n_variables)
        return predict_assembled(pipeline, people, donors).reshape(len(persons), len(hidden), -1)

    outputs = np.concatenate(
        in_chunks(predictions, len(people), CELLS_AT_ONCE // hidden.size, n_jobs)
    )
    probabilities = outputs[:, 0]
    values, by_group = np.split(outputs[:, :1] - outputs[:, 1:], [n_variables], axis=1)
    rest = probabilities - values.sum(axis=1)
    by_variable = Attributions("decomposition", people, classes, values, rest, probabilities)
    return Decomposition(by_variable, groups, by_group)


def correlation(first: Attributions, second: Attributions) -> dict[Hashable, float | None]:
    """Return Pearson's r for each class over all people and variables, or None if one is flat."""
    if first.variables != second.variables or not first.rows.index.equals(second.rows.index):
        raise InputError("To compare two methods, explain the same people and variables with each.")
    result: dict[Hashable, float | None] = {}
    for label in first.classes:
        both = np.array([method.to_frame(label).to_numpy().ravel() for method in (first, second)])
        result[label] = float(np.corrcoef(both)[0, 1]) if np.ptp(both, axis=1).all() else None
    return result


def _strongest_first(names: tuple[str, ...], values: NDArray[np.float64]) -> dict[str, float]:
    return dict(sorted(zip(names, values.tolist(), strict=True), key=lambda item: -abs(item[1])))
