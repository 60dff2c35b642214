"""One person's explanation in a few plain sentences. Per person: private."""

from collections.abc import Hashable, Iterable

import pandas as pd

from rulekit.cohort.codebook import Codebook, Variable
from rulekit.explain.attributions import Attributions
from rulekit.explain.counterfactual import Change, Counterfactual
from rulekit.explain.peers import deviations
from rulekit.explain.queries import one_person
from rulekit.rules.rule import exact_text
from rulekit.rules.wording import answer_text, outcome_name

_MOST_REASONS = 4
_WORTH_SAYING = {"probability": 0.005, "log-odds": 0.02}


def reason_sentences(attributions: Attributions, label: Hashable, codebook: Codebook) -> list[str]:
    """Say which of the one explained person's answers raise ``label`` most, and which lower it."""
    person, pushes = one_person(attributions.rows), attributions.to_frame(label).iloc[0]
    reasons: dict[str, list[str]] = {}
    for name in _main_reasons(attributions, label):
        variable, value, push = _variable(name, codebook), person[name].iloc[0], pushes[name]
        answer = "missing, so filled in" if pd.isna(value) else answer_text(variable, value)
        size = f"{push:+.2f}" if attributions.scale == "log-odds" else f"{100 * push:+.1f} points"
        verb = "raised" if push > 0 else "lowered"
        reasons.setdefault(verb, []).append(f"{variable.label} ({answer}; {size})")
    risk = f"{attributions.scale} of {outcome_name(label)}"
    subjects = (f"The {risk}", "It")
    return [
        f"{subject} is {verb} by {in_series(phrases)}."
        for subject, (verb, phrases) in zip(subjects, reasons.items(), strict=False)
    ] or [f"No single answer moves the {risk} much."]


def peer_sentences(
    attributions: Attributions,
    label: Hashable,
    codebook: Codebook,
    peers: pd.DataFrame,
    peers_name: str,
) -> list[str]:
    """Say which of those answers are high or low among ``peers``, if any is.

    ``peers_name`` follows "Compared with": "healthy people of this age".
    """
    standing, phrases = deviations(attributions.rows, peers), []
    for name in _main_reasons(attributions, label):
        variable, found = _variable(name, codebook), standing.get(name)
        # Yes and no are neither high nor low, and a mean of codes would tell a reader nothing.
        if found and found.band != "medium" and variable.kind != "binary":
            mean = exact_text(float(f"{found.peer_mean:.3g}"))
            aside = "" if variable.levels else f" (their mean is {mean})"
            phrases.append(f"{variable.label} is {found.band}{aside}")
    return [f"Compared with {peers_name}, {in_series(phrases)}."] if phrases else []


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


def in_series(phrases: Iterable[str]) -> str:
    """Return "a, b and c", with no phrase twice."""
    *most, last = dict.fromkeys(phrases)
    return f"{', '.join(most)} and {last}" if most else last


def _main_reasons(attributions: Attributions, label: Hashable) -> list[str]:
    sizes = list(attributions.importance(label).items())[:_MOST_REASONS]
    return [name for name, size in sizes if size >= _WORTH_SAYING[attributions.scale]]


def _change(change: Change, codebook: Codebook) -> str:
    variable = _variable(change.variable, codebook)
    old, new = (
        f'"{variable.levels[value]}"' if value in variable.levels else exact_text(value)
        for value in (change.old, change.new)
    )
    return f"{variable.label} were {new} instead of {old}"


def _variable(name: str, codebook: Codebook) -> Variable:
    return codebook.get(name) or Variable(name, name, "continuous")
