"""How far a prediction falls without each variable and modality, and whether SHAP agrees.

This is the decomposition of Tekkesinoglu and Pudas (2024), equations 4 and 5. It costs one
prediction a variable. Unlike SHAP values, the parts need not add up to the prediction.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._text import in_series
from rulekit._validation import Floats, as_frame
from rulekit.analyses._shared import Row, by_modality, explained_title, model_and_people
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.evaluate.sample import FEWEST
from rulekit.explain.attributions import Attributions
from rulekit.explain.peers import deviations, matched_peers
from rulekit.explain.queries import CELLS_AT_ONCE, classes_of, in_chunks, predict_assembled
from rulekit.explain.sentences import answers, conflict_sentences, reason_sentences
from rulekit.explain.shapley import shap_values
from rulekit.study.fitted import Analysis
from rulekit.study.table import Table

LEADING = ("prediction", "runner-up")
ON_LEADING = tuple(f"on the {role}" for role in LEADING)
_MOST_DEVIATIONS = 5
_ROUNDING = 1e-9


class Decomposition(NamedTuple):
    """Per person: private."""

    by_variable: Attributions
    by_group: Attributions


class CountedModel:
    """Stands in for a fitted classifier, and counts the rows that it is asked to predict."""

    def __init__(self, model: Any) -> None:
        self.classes_, self._model = model.classes_, model
        self.batches: list[int] = []  # appending is safe across threads, and adding is not

    def predict_proba(self, X: Any) -> Floats:
        self.batches.append(len(X))
        return self._model.predict_proba(X)


def leading_classes(probabilities: Floats) -> NDArray[np.intp]:
    """Return (people, 2): the places of the predicted class and of the runner-up."""
    return np.argsort(-probabilities, axis=1, kind="stable")[:, :2]


def on_leading(effects: Floats, probabilities: Floats) -> NDArray[Any]:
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

    def predictions(chunk: slice) -> Floats:
        persons = np.arange(chunk.start, chunk.stop)[:, None, None]
        donors = np.where(hidden, -1, persons).reshape(-1, n_variables)
        return predict_assembled(pipeline, people, donors).reshape(len(persons), len(hidden), -1)

    outputs = np.concatenate(
        in_chunks(predictions, len(people), CELLS_AT_ONCE // hidden.size, n_jobs)
    )
    whole = outputs[:, 0]

    def falls(rows: pd.DataFrame, without: Floats) -> Attributions:
        values = whole[:, None] - without
        return Attributions("decomposition", rows, classes, values, whole - values.sum(1), whole)

    by_group = falls(
        pd.DataFrame(index=people.index, columns=groups), outputs[:, 1 + n_variables :]
    )
    return Decomposition(falls(people, outputs[:, 1 : 1 + n_variables]), by_group)


def correlation(first: Attributions, second: Attributions) -> dict[Hashable, float | None]:
    """Return Pearson's r for each class over all people and variables. None if one is flat."""
    result: dict[Hashable, float | None] = {}
    for label in first.classes:
        both = np.array([method.to_frame(label).to_numpy().ravel() for method in (first, second)])
        result[label] = float(np.corrcoef(both)[0, 1]) if np.ptp(both, axis=1).all() else None
    return result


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
    labels, title = [train.codebook[name].label for name in people], explained_title(analysis)
    return [
        _mean_effects("variable", labels, parts.by_variable, title),
        _mean_effects("modality", parts.by_group.variables, parts.by_group, title),
        _against_shap(
            parts.by_variable, shap, train.classes, sum(ours.batches), sum(theirs.batches)
        ),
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
    for place in leading_classes(parts.by_variable.probabilities)[0, : len(shap.classes) - 1]:
        label = shap.classes[place]
        pushes = parts.by_group.to_frame(label).iloc[0][list(parts.by_group.importance(label))]
        modalities = in_series(f"{name} {push:+z.1%}" for name, push in pushes.items())
        said += [
            *reason_sentences(parts.by_variable, label, codebook, worded),
            *conflict_sentences(shap, parts.by_variable, label, codebook),
            f"By modality, the decomposition of {label} is {modalities}.",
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


def _mean_effects(level: str, names: Sequence[str], explained: Attributions, model: str) -> Table:
    leading = on_leading(explained.values, explained.probabilities)
    sizes, means = np.abs(leading[:, :, 0]).mean(axis=0), leading.mean(axis=0)
    rows: list[Row] = [
        {
            level: names[place],
            "size": float(sizes[place]),
            **dict(zip(ON_LEADING, means[place].tolist(), strict=True)),
            **_support(leading[:, place, 0]),
        }
        for place in np.argsort(-sizes, kind="stable")
    ]
    note = (
        f"An effect is the fall in a class's probability when the {level} is made unknown, here "
        f"averaged over {len(leading):,} test people; size ignores its sign. Effects need not add "
        "up to the prediction. Moves is the share of people on whose prediction it has any effect, "
        "and supports the share of those for whom it speaks in favour."
    )
    title = f"Decomposition of the {model} by {level}"
    return Table(f"decomposition_{level}", title, rows, ("moves", "supports"), (note,))


def _support(effects: Floats) -> Row:
    """A missing answer, or the one that would be filled in, has no effect, and so no side."""
    moved = effects[np.abs(effects) > _ROUNDING]
    supports = float((moved > 0).mean()) if len(moved) >= FEWEST else None
    return {"moves": len(moved) / len(effects), "supports": supports}


def _against_shap(
    explained: Attributions, shap: Attributions, classes: Sequence[str], ours: int, theirs: int
) -> Table:
    agreement, n = correlation(explained, shap), len(explained.rows)
    row: Row = {f"correlation, {label}": agreement[label] for label in classes}
    row["own predictions"] = round(ours / n)
    row["SHAP predictions"] = round(theirs / n)
    row["times fewer"] = round(theirs / ours)
    note = (
        f"Pearson's r is over {n:,} test people and all variables. Predictions are those asked "
        "of the model for each person. SHAP is sampled on a fixed budget, which sets the saving."
    )
    return Table("decomposition_shap", "Decomposition against SHAP", (row,), notes=(note,))


def _each_person(parts: Decomposition) -> Table:
    rows: list[Row] = []
    for person, places in enumerate(leading_classes(parts.by_variable.probabilities)):
        for level, part in zip(("variable", "modality"), parts, strict=True):
            labels = dict(zip(LEADING, (str(part.classes[k]) for k in places), strict=True))
            about = {"person": str(part.rows.index[person]), "level": level}
            for name, pair in zip(part.variables, part.values[person][:, places], strict=True):
                effects = dict(zip(ON_LEADING, pair.tolist(), strict=True))
                rows.append({**about, "name": name, **labels, **effects})
    return Table("decomposition", "Each person's decomposition", rows, private=True)
