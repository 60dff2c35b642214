"""How far a prediction falls without each variable and modality, and whether SHAP agrees."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._text import in_series
from rulekit._validation import Floats
from rulekit.analyses._shared import by_modality, explained_title, model_and_people
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.explain.attributions import Attributions, Scale
from rulekit.explain.decomposition import (
    CountedModel,
    Decomposition,
    correlation,
    decompose,
    leading_classes,
    on_leading,
)
from rulekit.explain.peers import deviations, matched_peers
from rulekit.explain.sentences import answers, conflict_sentences, reason_sentences
from rulekit.explain.shapley import shap_values
from rulekit.study.fitted import Analysis
from rulekit.study.table import Row, Table

LEADING = ("prediction", "runner-up")
ON_LEADING = tuple(f"on the {role}" for role in LEADING)
_MOST_DEVIATIONS = 5
_ROUNDING = 1e-9


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings, train = analysis.settings, analysis.train
    if analysis.test.y.index.nunique() < FEWEST_PEOPLE:
        raise NotEnoughData(f"Mean effects need {FEWEST_PEOPLE} test people.")
    model, people = model_and_people(analysis, settings.explained_model)
    # Behind a counter even a forest is a black box, so both methods are paid for in predictions.
    ours, theirs = CountedModel(model), CountedModel(model)
    parts = decompose(ours, people, _regrouped(analysis, list(people)), n_jobs=analysis.n_jobs)
    background = train.X[people.columns]
    shap = shap_values(theirs, people, background, seed=settings.seed, n_jobs=analysis.n_jobs)
    labels, title = [train.codebook[name].label for name in people], explained_title(analysis)
    return [
        _mean_effects("variable", labels, parts.by_variable, title),
        _mean_effects("modality", parts.groups, parts.of_groups, title),
        _against_shap(
            parts.by_variable, shap, train.classes, ours.n_predictions, theirs.n_predictions
        ),
        _each_person(parts),
    ]


def sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Decompose one person's two leading classes, and set their values against healthy peers'."""
    model, people = model_and_people(analysis, analysis.settings.explained_model)
    person, codebook = person[people.columns], analysis.train.codebook
    parts = decompose(model, person, _regrouped(analysis, list(person)))
    shap = shap_values(model, person, analysis.train.X[list(person)], seed=analysis.settings.seed)
    worded = answers(model, person, codebook)
    peers, peers_name = _healthy_peers(cohort, analysis, person)
    scale: Scale = "probability" if analysis.train.is_risk else "score"
    by_variable = replace(parts.by_variable, scale=scale)
    said = [f"Decomposition is what a {scale} loses when an answer is made unknown."]
    # Of two classes, one mirrors the other.
    for place in leading_classes(parts.by_variable.probabilities)[0, : len(shap.classes) - 1]:
        label = shap.classes[place]
        pushes = parts.of_groups.to_frame(label).iloc[0][list(parts.of_groups.importance(label))]
        modalities = in_series(f"{name} {push:+z.1%}" for name, push in pushes.items())
        said += [
            *reason_sentences(by_variable, label, codebook, worded),
            *conflict_sentences(shap, parts.by_variable, label, codebook),
            f"By modality, the decomposition of {label} is {modalities}.",
        ]
    apart = {name: far.z for name, far in deviations(person, peers).items() if far.z}
    furthest = sorted(apart, key=lambda name: -abs(apart[name]))[:_MOST_DEVIATIONS]
    listed = "; ".join(f"{codebook[name].label} {apart[name]:+z.1f}" for name in furthest)
    if listed:
        said.append(f"Furthest from {peers_name}, in standard deviations: {listed}.")
    return said


def _regrouped(analysis: Analysis, names: Sequence[str]) -> Codebook:
    """Return the variables, each with its modality as its group."""
    return {
        name: replace(analysis.train.codebook[name], group=modality)
        for modality, members in by_modality(analysis, names).items()
        for name in members
    }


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
    supports = float((moved > 0).mean()) if len(moved) >= FEWEST_PEOPLE else None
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
        for level, part in zip(
            ("variable", "modality"), (parts.by_variable, parts.of_groups), strict=True
        ):
            labels = dict(zip(LEADING, (str(part.classes[k]) for k in places), strict=True))
            about = {"person": str(part.rows.index[person]), "level": level}
            for name, pair in zip(part.variables, part.values[person][:, places], strict=True):
                effects = dict(zip(ON_LEADING, pair.tolist(), strict=True))
                rows.append({**about, "name": name, **labels, **effects})
    return Table("decomposition", "Each person's decomposition", rows, private=True)
