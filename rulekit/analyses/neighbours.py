"""What the graph network takes from a person's neighbours, and how alike their reasons are."""

from typing import Any

import numpy as np
import pandas as pd

from rulekit._text import percent
from rulekit.analyses._decomposed import LEADING, model_and_people, points
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.estimate import defined, ratio
from rulekit.explain.binned import SMALLEST_BIN
from rulekit.explain.decomposition import decompose, leading_classes, on_leading
from rulekit.explain.neighbours import effect_ranges
from rulekit.study.fitted import Analysis
from rulekit.study.steps.scoring import Scorer
from rulekit.study.table import Cell, Exhibit

_NEIGHBOURS = 5
_LINKS = "share of links"


def exhibits(cohort: Cohort, analysis: Analysis, scorer: Scorer) -> list[Exhibit]:
    model, people = model_and_people(analysis, "gcn")
    return [_by_class(analysis, model, people), _stability(analysis, model, people)]


def sentences(cohort: Cohort, analysis: Analysis, person: pd.DataFrame) -> list[str]:
    """Say which classes one person is linked to, and what each does to the network's call."""
    model, people = model_and_people(analysis, "gcn")
    shares, effects, leading = _effects(model, person[people.columns])
    call, runner_up = model.classes_[leading[0]]
    return [
        "\nIn the graph network, by what is lost when links are cut:",
        *(
            f"Neighbours who are {label} hold {percent(share)} of the links. In percentage points "
            f"they move {call} by {points(first)} and {runner_up} by {points(second)}."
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


def _by_class(analysis: Analysis, model: Any, people: pd.DataFrame) -> Exhibit:
    shares, effects, leading = _effects(model, people)
    places = {label: list(model.classes_).index(label) for label in analysis.train.classes}
    groups = {label: leading[:, 0] == place for label, place in places.items()}
    rows: list[dict[str, Cell]] = [
        {
            "call": call,
            "people": int(called.sum()),
            "neighbours": label,
            _LINKS: _mean(shares[called, place]),
            **{
                f"on the {role}": _mean(effects[called, place, k]) for k, role in enumerate(LEADING)
            },
        }
        for call, called in groups.items()
        for label, place in places.items()
        if called.any()
    ]
    linking = model[-1].linked_by_
    is_all = len(linking) == model[-1].n_features_in_
    notes = (
        "The mean fall in a class's probability when a test person's links to one class of "
        "training people are cut. Their other neighbours then count for more. No mean is given "
        f"of under {SMALLEST_BIN} people.",
        f"People are linked by {'all variables' if is_all else ', '.join(linking)}.",
    )
    title = "Decomposition of the graph network by neighbouring class"
    return Exhibit("neighbour_classes", title, tuple(rows), (_LINKS,), notes)


def _mean(values: np.ndarray) -> float | None:
    """Return None for a group so small that its mean would be all but one person's own."""
    return float(values.mean()) if len(values) >= SMALLEST_BIN else None


def _stability(analysis: Analysis, model: Any, people: pd.DataFrame) -> Exhibit:
    explained = decompose(model, people, n_jobs=analysis.n_jobs).by_variable
    effects = on_leading(explained.values, explained.probabilities)[:, :, 0]
    calls = leading_classes(explained.probabilities)[:, 0]
    alike = model[-1].positions(model[:-1].transform(people))
    anywhere = np.random.default_rng(analysis.settings.seed).random(alike.shape)
    near, far = (
        pd.DataFrame(effect_ranges(effects, placed, calls, _NEIGHBOURS)).dropna()
        for placed in (alike, anywhere)
    )
    rows: list[dict[str, Cell]] = [
        {
            "variable": analysis.train.codebook[name].label,
            "range among neighbours": defined(close),
            "range among anyone": defined(distant),
            "ratio": defined(ratio(close, distant).item()),
        }
        for name, close, distant in zip(explained.variables, near.mean(), far.mean(), strict=True)
    ]
    note = (
        f"A range is the highest less the lowest effect on the call, over a test person and "
        f"{_NEIGHBOURS} others with the same call: the most alike, or any at random. Under 1, the "
        f"ratio means that like people get like reasons. The mean is over the {len(near):,} of "
        f"{len(people):,} people who have that many others."
    )
    title = "Stability of the graph network's decomposition across neighbours"
    return Exhibit("neighbour_stability", title, tuple(rows), notes=(note,))
