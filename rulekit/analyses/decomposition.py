"""How far a prediction falls without each variable and modality, and whether SHAP agrees.

This is the decomposition of Tekkesinoglu and Pudas (2024), equations 4 and 5. It costs one
prediction a variable. Unlike SHAP values, the parts need not add up to the prediction.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._text import in_series
from rulekit._validation import as_frame
from rulekit.analyses._shared import by_modality, model_and_people
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.evaluate.sample import FEWEST
from rulekit.explain.attributions import Attributions
from rulekit.explain.peers import deviations, matched_peers
from rulekit.explain.queries import CELLS_AT_ONCE, classes_of, in_chunks, predict_assembled
from rulekit.explain.sentences import answers, conflict_sentences, reason_sentences
from rulekit.explain.shapley import shap_values
from rulekit.models.registry import find_model
from rulekit.study.fitted import Analysis
from rulekit.study.table import Cell, Table

LEADING = ("prediction", "runner-up")
_MOST_DEVIATIONS = 5
_ROUNDING = 1e-9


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
    pipeline: Any,
    X: Any,
    modalities: Mapping[str, Sequence[str]] | None = None,
    *,
    n_jobs: int | None = None,
) -> Decomposition:
    """Return ``p(class | person) - p(class | person, with a variable or a group missing)``.

    The pipeline deals with the gap as with any missing value, so it must accept them, and an
    answer equal to the imputed one gets 0. A variable in none of the ``modalities`` is in "other".
    """
    classes, people = classes_of(pipeline), as_frame(X)
    known = {name: group for group, names in (modalities or {}).items() for name in names}
    memberships = [known.get(name, "other") for name in people]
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


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings, train = analysis.settings, analysis.train
    if len(analysis.test.y) < FEWEST:
        raise NotEnoughData(f"Mean effects need {FEWEST} test people.")
    model, people = model_and_people(analysis, settings.explained_model)
    # Behind a counter even a forest is a black box, so both methods are paid for in predictions.
    ours, theirs = CountedModel(model), CountedModel(model)
    parts = decompose(ours, people, by_modality(analysis, list(people)), n_jobs=analysis.n_jobs)
    background = train.X[people.columns]
    shap = shap_values(theirs, people, background, seed=settings.seed, n_jobs=analysis.n_jobs)
    explained, title = parts.by_variable, find_model(settings.explained_model).title
    labels = [train.codebook[name].label for name in explained.variables]
    return [
        _mean_effects("variable", labels, explained.values, explained, title),
        _mean_effects("modality", parts.groups, parts.by_group, explained, title),
        _against_shap(explained, shap, train.classes, ours.n_predictions, theirs.n_predictions),
        _each_person(parts),
    ]


def sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Decompose one person's two leading classes, and set their values against healthy peers'."""
    model, people = model_and_people(analysis, analysis.settings.explained_model)
    person, codebook = person[people.columns], analysis.train.codebook
    parts = decompose(model, person, by_modality(analysis, list(person)))
    shap = shap_values(model, person, analysis.train.X[list(person)], seed=analysis.settings.seed)
    worded = answers(model, person, codebook)
    peers, peers_name = _healthy_peers(cohort, analysis, person)
    said = ["Decomposition is what a probability loses when an answer is made unknown."]
    # Of two classes, one mirrors the other.
    for effects in parts.top_two()[: len(analysis.train.classes) - 1]:
        modalities = in_series(f"{name} {push:+z.1%}" for name, push in effects.groups.items())
        said += [
            *reason_sentences(parts.by_variable, effects.label, codebook, worded),
            *conflict_sentences(shap, parts.by_variable, effects.label, codebook),
            f"By modality, the decomposition of {effects.label} is {modalities}.",
        ]
    apart = {name: far.z for name, far in deviations(person, peers).items() if far.z}
    furthest = sorted(apart, key=lambda name: -abs(apart[name]))[:_MOST_DEVIATIONS]
    listed = "; ".join(f"{codebook[name].label} {apart[name]:+z.1f}" for name in furthest)
    if listed:
        said.append(f"Furthest from {peers_name}, in standard deviations: {listed}.")
    return said


def _healthy_peers(
    cohort: Cohort, analysis: Analysis, person: pd.DataFrame
) -> tuple[pd.DataFrame, str]:
    """Return training people of the mildest class, of the person's sex and nearest in age."""
    marks = {str(mark): name for mark, name in cohort.landmarks.items()}
    healthy, name = analysis.mildest_peers(person)
    if "age" not in marks:
        return healthy, name
    traits = [trait for trait in ("age", "sex") if trait in marks]
    first = cohort.visits.drop_duplicates("person").set_index("person")
    first = first[[marks[trait] for trait in traits]].set_axis(traits, axis="columns")
    own = first.loc[person.index].dropna(axis="columns")
    like = matched_peers(
        first.loc[person.index], first.loc[healthy.index.unique()], same=traits[1:], near="age"
    )
    matching = f" of like {' and '.join(own)}" if own.size else ""
    return healthy[healthy.index.isin(like.index)], name + matching


def _mean_effects(
    level: str,
    names: Sequence[str],
    effects: NDArray[np.float64],
    explained: Attributions,
    model: str,
) -> Table:
    leading = on_leading(effects, explained.probabilities)
    sizes, means = np.abs(leading[:, :, 0]).mean(axis=0), leading.mean(axis=0)
    rows: list[dict[str, Cell]] = [
        {
            level: names[place],
            "size": float(sizes[place]),
            **{f"on the {role}": float(means[place, k]) for k, role in enumerate(LEADING)},
            **_support(leading[:, place, 0]),
        }
        for place in np.argsort(-sizes, kind="stable")
    ]
    note = (
        f"An effect is the fall in a class's probability when the {level} is made unknown, here "
        f"averaged over {len(effects):,} test people; size ignores its sign. Effects need not add "
        "up to the prediction. Moves is the share of people on whose prediction it has any effect, "
        "and supports the share of those for whom it speaks in favour."
    )
    title = f"Decomposition of the {model} by {level}"
    return Table(f"decomposition_{level}", title, tuple(rows), ("moves", "supports"), (note,))


def _support(effects: NDArray[np.float64]) -> dict[str, Cell]:
    """A missing answer, or the one that would be filled in, has no effect, and so no side."""
    moved = effects[np.abs(effects) > _ROUNDING]
    supports = float((moved > 0).mean()) if len(moved) >= FEWEST else None
    return {"moves": len(moved) / len(effects), "supports": supports}


def _against_shap(
    explained: Attributions, shap: Attributions, classes: Sequence[str], ours: int, theirs: int
) -> Table:
    agreement, n = correlation(explained, shap), len(explained.rows)
    row: dict[str, Cell] = {f"correlation, {label}": agreement[label] for label in classes}
    row["own predictions"] = round(ours / n)
    row["SHAP predictions"] = round(theirs / n)
    row["times fewer"] = round(theirs / ours)
    note = (
        f"Pearson's r is over {n:,} test people and all variables. Predictions are those asked "
        "of the model for each person. SHAP is sampled on a fixed budget, which sets the saving."
    )
    return Table("decomposition_shap", "Decomposition against SHAP", (row,), notes=(note,))


def _each_person(parts: Decomposition) -> Table:
    explained = parts.by_variable
    things = [("variable", name) for name in explained.variables]
    things += [("modality", name) for name in parts.groups]
    effects = on_leading(np.hstack([explained.values, parts.by_group]), explained.probabilities)
    rows = tuple(
        {
            "person": str(person),
            "level": level,
            "name": name,
            **{role: str(explained.classes[k]) for role, k in zip(LEADING, places, strict=True)},
            **{f"on the {role}": effect for role, effect in zip(LEADING, pair, strict=True)},
        }
        for person, places, own in zip(
            explained.rows.index, leading_classes(explained.probabilities), effects, strict=True
        )
        for (level, name), pair in zip(things, own.tolist(), strict=True)
    )
    return Table("decomposition", "Each person's decomposition", rows, private=True)
