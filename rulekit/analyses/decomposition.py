"""How far a prediction falls without each variable and modality, and whether SHAP agrees."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit.analyses._decomposed import LEADING, model_and_people, points
from rulekit.cohort.cohort import Cohort
from rulekit.explain.attributions import Attributions
from rulekit.explain.decomposition import (
    CountedModel,
    Decomposition,
    correlation,
    decompose,
    leading_classes,
    on_leading,
)
from rulekit.explain.peers import deviations, matched_peers
from rulekit.explain.sentences import reason_sentences
from rulekit.explain.shapley import shap_values
from rulekit.models.registry import find_model
from rulekit.study.fitted import Analysis
from rulekit.study.steps.scoring import Scorer
from rulekit.study.table import Cell, Exhibit

_MOST_DEVIATIONS = 5


def exhibits(cohort: Cohort, analysis: Analysis, scorer: Scorer) -> list[Exhibit]:
    settings, train = analysis.settings, analysis.train
    model, people = model_and_people(analysis, settings.explained_model)
    # Behind a counter even a forest is a black box, so both methods are paid for in predictions.
    ours, theirs = CountedModel(model), CountedModel(model)
    found = decompose(ours, people, train.codebook, n_jobs=analysis.n_jobs)
    background = train.X[people.columns]
    shap = shap_values(theirs, people, background, seed=settings.seed, n_jobs=analysis.n_jobs)
    explained, title = found.by_variable, find_model(settings.explained_model).title
    labels = [train.codebook[name].label for name in explained.variables]
    return [
        _mean_effects("variable", labels, explained.values, explained, title),
        _mean_effects("modality", found.groups, found.by_group, explained, title),
        _against_shap(explained, shap, train.classes, ours.n_predictions, theirs.n_predictions),
        _each_person(found),
    ]


def sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Decompose one person's call and runner-up, and set their values against healthy peers'."""
    model, people = model_and_people(analysis, analysis.settings.explained_model)
    person, codebook = person[people.columns], analysis.train.codebook
    found = decompose(model, person, codebook)
    peers, peers_name = _healthy_peers(cohort, analysis, person)
    said = []
    roles = LEADING[: len(analysis.train.classes) - 1]  # of two classes, one mirrors the other
    for role, effects in zip(roles, found.top_two(), strict=False):
        modalities = ", ".join(f"{name} {points(push)}" for name, push in effects.groups.items())
        said += [
            f"\nThe {role}, by what is lost when an answer is made unknown:",
            *reason_sentences(found.by_variable, effects.label, codebook),
            f"By modality, in percentage points of {effects.label}: {modalities}.",
        ]
    apart = {name: far.z for name, far in deviations(person, peers).items() if far.z}
    furthest = sorted(apart, key=lambda name: -abs(apart[name]))[:_MOST_DEVIATIONS]
    listed = "; ".join(f"{codebook[name].label} {apart[name]:+z.1f}" for name in furthest)
    if listed:
        said.append(f"\nFurthest from {peers_name}, in standard deviations: {listed}.")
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
) -> Exhibit:
    leading = on_leading(effects, explained.probabilities)
    sizes, means = np.abs(leading[:, :, 0]).mean(axis=0), leading.mean(axis=0)
    rows: list[dict[str, Cell]] = [
        {
            level: names[place],
            "size on the call": float(sizes[place]),
            **{f"on the {role}": float(means[place, k]) for k, role in enumerate(LEADING)},
            "supports the call in": float((leading[:, place, 0] > 0).mean()),
        }
        for place in np.argsort(-sizes, kind="stable")
    ]
    note = (
        f"An effect is the fall in a class's probability when the {level} is made unknown, here "
        f"averaged over {len(effects):,} test people; size ignores its sign. Effects need not add "
        "up to the prediction."
    )
    title = f"Decomposition of the {model} by {level}"
    return Exhibit(f"decomposition_{level}", title, tuple(rows), ("supports the call in",), (note,))


def _against_shap(
    explained: Attributions, shap: Attributions, classes: Sequence[str], ours: int, theirs: int
) -> Exhibit:
    agreement, n = correlation(explained, shap), len(explained.rows)
    row: dict[str, Cell] = {f"correlation, {label}": agreement[label] for label in classes}
    row["own calls"] = round(ours / n)
    row["SHAP calls"] = round(theirs / n)
    row["times fewer"] = round(theirs / ours)
    note = (
        f"Pearson's r is over {n:,} test people and all variables. Calls are the model's "
        "predictions for each person. SHAP is sampled on a fixed budget, which sets the saving."
    )
    return Exhibit("decomposition_shap", "Decomposition against SHAP", (row,), notes=(note,))


def _each_person(found: Decomposition) -> Exhibit:
    explained = found.by_variable
    things = [("variable", name) for name in explained.variables]
    things += [("modality", name) for name in found.groups]
    effects = on_leading(np.hstack([explained.values, found.by_group]), explained.probabilities)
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
    return Exhibit("decomposition", "Each person's decomposition", rows, private=True)
