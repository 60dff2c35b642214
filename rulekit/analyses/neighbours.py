"""What the graph network takes from a person's neighbours, and how alike their reasons are."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._text import percent
from rulekit._validation import Floats
from rulekit.analyses._shared import labels_of, model_and_people
from rulekit.analyses.decomposition import ON_LEADING
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.estimate import defined, ratio
from rulekit.evaluate.measures import Measures
from rulekit.explain.decomposition import decompose, leading_classes, on_leading
from rulekit.models.gcn.graph import PopulationGraph
from rulekit.study.fitted import Analysis
from rulekit.study.table import Row, Table

_NEIGHBOURS = 5
_LINKS = "share of links"


def effect_ranges(
    effects: Floats, points: Floats, predicted: NDArray[np.intp], n_neighbours: int
) -> Floats:
    """Return the highest less the lowest effect over each person's neighbourhood.

    ``effects`` is (people, variables). A neighbourhood is the person and the ``n_neighbours``
    with the same prediction who are nearest in city-block distance. It is NaN if there are too few.
    """
    ranges = np.full(effects.shape, np.nan)
    for prediction in np.unique(predicted):
        group = np.flatnonzero(predicted == prediction)
        if len(group) > n_neighbours:
            others, _ = PopulationGraph(points[group], n_neighbours).own_links()
            ranges[group] = np.ptp(effects[np.c_[group, group[others]]], axis=1)
    return ranges


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    model, people = model_and_people(analysis, "gcn")
    return [_by_class(analysis, model, people), _stability(analysis, model, people)]


def sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Say which classes one person is linked to, and what each does to the network's prediction."""
    model, people = model_and_people(analysis, "gcn")
    shares, effects, leading = _effects(model, person[people.columns])
    prediction, runner_up = model.classes_[leading[0]]
    return [
        "In the graph network, by what is lost when links are cut:",
        *(
            f"Neighbours who are {label} hold {percent(share)} of the links. They move "
            f"{prediction} by {first:+z.1%} and {runner_up} by {second:+z.1%}."
            for label, share, (first, second) in zip(
                model.classes_, shares[0], effects[0], strict=True
            )
            if share
        ),
    ]


def _effects(model: Any, people: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return shares of links, their effects on the two leading classes, and those classes."""
    shares, effects = model[-1].neighbour_effects(model[:-1].transform(people))
    probabilities = model.predict_proba(people)
    return shares, on_leading(effects, probabilities), leading_classes(probabilities)


def _by_class(analysis: Analysis, model: Any, people: pd.DataFrame) -> Table:
    shares, effects, leading = _effects(model, people)
    places = {label: list(model.classes_).index(label) for label in analysis.train.classes}
    groups = {label: leading[:, 0] == place for label, place in places.items()}
    rows: list[Row] = [
        {
            "prediction": prediction,
            "people": int(members.sum()),
            "neighbours": label,
            _LINKS: _mean(shares[members, place]),
            **{role: _mean(effects[members, place, k]) for k, role in enumerate(ON_LEADING)},
        }
        for prediction, members in groups.items()
        for label, place in places.items()
        if members.any()
    ]
    linking = model[-1].linked_by_
    is_all = len(linking) == model[-1].n_features_in_
    notes = (
        "The mean fall in a class's probability when a test person's links to one class of "
        "training people are cut. Their other neighbours then count for more. No mean is given "
        f"of under {FEWEST_PEOPLE} people.",
        f"People are linked by {'all variables' if is_all else labels_of(analysis, linking)}.",
    )
    title = "Decomposition of the graph network by neighbouring class"
    return Table("neighbour_classes", title, rows, (_LINKS,), notes)


def _mean(values: np.ndarray) -> float | None:
    """Return None for a group so small that its mean would be all but one person's own."""
    return float(values.mean()) if len(values) >= FEWEST_PEOPLE else None


def _stability(analysis: Analysis, model: Any, people: pd.DataFrame) -> Table:
    explained = decompose(model, people, n_jobs=analysis.n_jobs).by_variable
    effects = on_leading(explained.values, explained.probabilities)[:, :, 0]
    predicted = leading_classes(explained.probabilities)[:, 0]
    alike = model[-1].positions(model[:-1].transform(people))
    anywhere = np.random.default_rng(analysis.settings.seed).random(alike.shape)
    near, far = (
        pd.DataFrame(effect_ranges(effects, placed, predicted, _NEIGHBOURS)).dropna()
        for placed in (alike, anywhere)
    )
    means = (
        ranges.mean() * (1 if len(ranges) >= FEWEST_PEOPLE else np.nan) for ranges in (near, far)
    )
    rows: list[Row] = [
        {
            "variable": analysis.train.codebook[name].label,
            "range among neighbours": defined(close),
            "range among anyone": defined(distant),
            "ratio": defined(ratio(close, distant).item()),
        }
        for name, close, distant in zip(explained.variables, *means, strict=True)
    ]
    note = (
        f"A range is the highest less the lowest effect on the prediction, over a person "
        f"and {_NEIGHBOURS} others predicted alike: the nearest, or any at random. Under 1, the "
        f"ratio means that like people get like reasons. The mean is over the {len(near):,} of "
        f"{len(people):,} people who have that many others."
    )
    title = "Stability of the graph network's decomposition across neighbours"
    return Table("neighbour_stability", title, rows, notes=(note,))
