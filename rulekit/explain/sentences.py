"""One person's explanation in a few plain sentences. Per person: private."""

from collections.abc import Hashable

import pandas as pd

from rulekit.cohort.codebook import Codebook, Level, Variable
from rulekit.explain.attributions import Attributions
from rulekit.explain.counterfactual import Change, Counterfactual
from rulekit.explain.peers import Deviation, deviations
from rulekit.explain.queries import one_person
from rulekit.rules.rule import Condition
from rulekit.rules.wording import describe, exact_text

_WORTH_SAYING = {"probability": 0.005, "log-odds": 0.02}


def prediction_sentences(
    attributions: Attributions,
    label: Hashable,
    codebook: Codebook,
    peers: pd.DataFrame,
    peers_name: str,
    *,
    n_reasons: int = 4,
) -> list[str]:
    """Say how likely ``label`` is for the one person explained, and the main reasons.

    ``peers_name`` names the reference group, to follow "high for": "healthy people of this age".
    """
    person = one_person(attributions.rows)
    standing, pushes = deviations(person, peers), attributions.to_frame(label).iloc[0]
    probability = attributions.probabilities[0, attributions.place_of(label)]
    sentences = [f"The model puts the probability of {label} at {_percent(probability)}."]
    sizes = list(attributions.importance(label).items())[:n_reasons]
    for name in (name for name, size in sizes if size >= _WORTH_SAYING[attributions.scale]):
        fact = _answer(name, person[name].tolist()[0], codebook)
        if name in standing:
            fact += _comparison(standing[name], peers_name, codebook.get(name))
        sentences.append(f"{fact}. This {_effect(pushes[name], label, attributions)}.")
    if len(sentences) == 1:
        sentences.append("No single answer moves it much.")
    return sentences


def counterfactual_sentence(counterfactual: Counterfactual, codebook: Codebook) -> str:
    """Say what would alter the rules' call, or how far the search went without finding it."""
    if counterfactual.call is None:
        return "The rules make no call, because too many of their answers are missing."
    if not counterfactual.changes:
        return (
            f"The rules' call of {counterfactual.call} stands whatever is changed in up to "
            f"{counterfactual.max_changes} of the answers that can change."
        )
    changes = " and ".join(_change(change, codebook) for change in counterfactual.changes)
    return (
        f"The rules would say {counterfactual.new_call}, not {counterfactual.call}, if {changes}."
    )


def _answer(name: str, value: Level, codebook: Codebook) -> str:
    if pd.isna(value):
        return f"{_label(name, codebook)} is missing, so the model uses a stand-in"
    shown = float(f"{value:.6g}") if isinstance(value, float) and value % 1 else value
    return describe(Condition(name, "in", (shown,)), codebook)


def _comparison(deviation: Deviation, peers_name: str, variable: Variable | None) -> str:
    """Yes and no are neither high nor low, and a mean of codes would tell a reader nothing."""
    if variable and variable.kind == "binary":
        return ""
    if variable and variable.levels:
        return f", which is {deviation.band.replace('medium', 'typical')} for {peers_name}"
    mean = exact_text(float(f"{deviation.peer_mean:.3g}"))
    return f", which is {deviation.band} for {peers_name} (their mean is {mean})"


def _effect(push: float, label: Hashable, attributions: Attributions) -> str:
    verb = "raises" if push > 0 else "lowers"
    if attributions.scale == "log-odds":
        return f"{verb} the log-odds of {label} by {abs(push):.2f}"
    return f"{verb} the probability of {label} by {100 * abs(push):.1f} percentage points"


def _change(change: Change, codebook: Codebook) -> str:
    levels = codebook[change.variable].levels if change.variable in codebook else {}
    old, new = (
        f'"{levels[value]}"' if value in levels else exact_text(value)
        for value in (change.old, change.new)
    )
    return f"{_label(change.variable, codebook)} were {new} instead of {old}"


def _label(name: str, codebook: Codebook) -> str:
    return codebook[name].label if name in codebook else name


def _percent(probability: float) -> str:
    if 0.01 <= probability <= 0.99:
        return f"{probability:.0%}"
    return "under 1%" if probability < 0.5 else "over 99%"
