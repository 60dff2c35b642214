"""One person's explanation in a few plain sentences. Per person: private."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from rulekit._text import in_series
from rulekit.cohort.codebook import Codebook, Level
from rulekit.explain.attributions import Attributions
from rulekit.explain.counterfactual import Change, Counterfactual
from rulekit.explain.peers import deviations
from rulekit.explain.queries import as_seen, one_person
from rulekit.rules.rule import exact_text
from rulekit.rules.wording import answer_text, has_words, outcome_name, variable_named

_MOST_REASONS = 4
_WORTH_SAYING = {"probability": 0.005, "score": 0.005, "log-odds": 0.02}


def answers(pipeline: Any, person: pd.DataFrame, codebook: Codebook) -> dict[str, str]:
    """Word each answer, with what the model read in its place if it was replaced or filled in."""
    seen, worded = as_seen(pipeline, one_person(person)), {}
    for name, values in person.items():
        variable = variable_named(name, codebook)
        given, read = values.iloc[0], seen[name].iloc[0]
        worded[name] = answer_text(variable, given)
        if answer_text(variable, read) != worded[name]:
            worded[name] += f", read as {answer_text(variable, _rounded(read))}"
    return worded


def reason_sentences(
    attributions: Attributions,
    label: Hashable,
    codebook: Codebook,
    worded: Mapping[str, str] | None = None,
) -> list[str]:
    """Say which of the one explained person's ``answers`` raise ``label`` most, or lower it."""
    pushes = one_person(attributions.to_frame(label)).iloc[0]
    reasons: dict[str, list[str]] = {}
    for name in _main_reasons(attributions, label):
        push = pushes[name]
        size = f"{push:+.1%}" if attributions.scale == "probability" else f"{push:+.2f}"
        variable = variable_named(name, codebook)
        given = worded[name] if worded else answer_text(variable, attributions.rows[name].iloc[0])
        phrase = f"{variable.label} ({given}; {size})"
        reasons.setdefault("raised" if push > 0 else "lowered", []).append(phrase)
    method, quantity = _method_name(attributions), f"{attributions.scale} of {outcome_name(label)}"
    if not reasons:
        return [f"By {method}, no single answer moves the {quantity} much."]
    moves = ", and ".join(f"{verb} by {in_series(phrases)}" for verb, phrases in reasons.items())
    return [f"By {method}, the {quantity} is {moves}."]


def conflict_sentences(
    first: Attributions, second: Attributions, label: Hashable, codebook: Codebook
) -> list[str]:
    """Name the main reasons of either method that the other pushes the opposite way."""
    methods = first, second
    pushes = [method.to_frame(label).iloc[0] for method in methods]
    opposed = [
        variable_named(name, codebook).label
        for name in dict.fromkeys(name for each in methods for name in _main_reasons(each, label))
        if pushes[0][name] * pushes[1][name] < 0
        and all(
            abs(p[name]) >= _WORTH_SAYING[m.scale] for p, m in zip(pushes, methods, strict=True)
        )
    ]
    if not opposed:
        return []
    return [
        f"{_method_name(first)} and {_method_name(second)} disagree on whether these speak for or "
        f"against {outcome_name(label)}: {'; '.join(opposed)}."
    ]


def peer_sentences(
    attributions: Attributions,
    label: Hashable,
    codebook: Codebook,
    peers: pd.DataFrame,
    peers_name: str,
) -> list[str]:
    """Say which of the main reasons are high or low among ``peers``, if any is.

    ``peers_name`` follows "Compared with": "healthy people of this age".
    """
    standing, phrases = deviations(attributions.rows, peers), []
    for name in _main_reasons(attributions, label):
        variable, place = variable_named(name, codebook), standing.get(name)
        # Named answers are neither high nor low, and a mean of codes would tell a reader nothing.
        if (
            place
            and place.band != "medium"
            and variable.kind != "binary"
            and not has_words(variable)
        ):
            mean = exact_text(_rounded(place.peer_mean))
            phrases.append(f"{variable.label} is {place.band} (their mean is {mean})")
    return [f"Compared with {peers_name}, {in_series(phrases)}."] if phrases else []


def counterfactual_sentence(counterfactual: Counterfactual, codebook: Codebook) -> str:
    """Say what would alter the rules' prediction, or how far the search went in vain."""
    if counterfactual.call is None:
        return "The rules make no prediction, because too many of their answers are missing."
    if not counterfactual.changes:
        return (
            f"No realistic change in up to {counterfactual.max_changes} answers alters the "
            f"prediction of {counterfactual.call}."
        )
    changes = " and ".join(_change(change, codebook) for change in counterfactual.changes)
    return (
        f"The rules would say {counterfactual.new_call}, not {counterfactual.call}, if {changes}."
    )


def _method_name(attributions: Attributions) -> str:
    """Return "SHAP" for "tree shap"."""
    word = attributions.method.split()[-1]
    return word.upper() if word in {"shap", "lime"} else word


def _main_reasons(attributions: Attributions, label: Hashable) -> list[str]:
    sizes = list(attributions.importance(label).items())[:_MOST_REASONS]
    return [name for name, size in sizes if size >= _WORTH_SAYING[attributions.scale]]


def _rounded(value: Level) -> Level:
    return value if isinstance(value, str) else float(f"{value:.3g}")


def _change(change: Change, codebook: Codebook) -> str:
    variable = variable_named(change.variable, codebook)
    old, new = (
        f'"{variable.levels[value]}"' if value in variable.levels else exact_text(value)
        for value in (change.old, change.new)
    )
    return f"{variable.label} were {new} instead of {old}"
