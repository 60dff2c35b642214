"""The answers behind a tree's or a fuzzy rule's call, as low, medium or high."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from rulekit.explain.peers import deviations
from rulekit.rules.furia.model import FuriaModel
from rulekit.rules.wording import answer_text
from rulekit.task.task import Task


def path_variables(tree: Pipeline, person: pd.DataFrame) -> list[str]:
    """Return the variables tested on the way to the person's leaf, from the root down."""
    encoded = tree[:-1].transform(person[list(tree.feature_names_in_)])
    *splits, _ = tree[-1].decision_path(encoded).indices
    sources = tree["encode"].sources_
    return list(dict.fromkeys(sources[tree[-1].tree_.feature[node]] for node in splits))


def rule_variables(model: FuriaModel, person: pd.DataFrame, label: str) -> list[str]:
    """Return the variables of the rule with the strongest vote for ``label``, if any fires."""
    votes = np.nan_to_num(model.memberships(person)[0]) * [
        sum(term.then) * (term.rule.label == label) for term in model.terms
    ]
    return list(model.rules[votes.argmax()].variables) if votes.any() else []


def in_words(variables: Sequence[str], person: pd.DataFrame, train: Task) -> str:
    """Place each answer among the training people's. Empty if the person gave none of them."""
    if not variables or person[list(variables)].isna().all(axis=None):
        return ""
    standing = deviations(person[list(variables)], train.X[list(variables)])
    phrases = []
    for name in variables:
        variable, value = train.codebook[name], person[name].iloc[0]
        if pd.isna(value):
            phrases.append(f"{variable.label} is missing, so a stand-in was used")
        elif name in standing and variable.kind != "binary":
            band = standing[name].band
            phrases.append(f"{variable.label} is {band} ({answer_text(variable, value)})")
        else:
            phrases.append(f"{variable.label}: {answer_text(variable, value)}")
    return "; ".join(phrases)
