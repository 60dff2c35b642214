from dataclasses import replace

import numpy as np
import pandas as pd

from rulekit.cohort.codebook import Variable
from rulekit.explain.counterfactual import Change, Counterfactual
from rulekit.explain.sentences import (
    answers,
    conflict_sentences,
    counterfactual_sentence,
    peer_sentences,
    reason_sentences,
)
from rulekit.models.registry import make_classifier
from tests.explain.planted import attributions_of

CODEBOOK = {
    "memory": Variable("memory", "CDR memory", "ordinal", levels={0.0: "none", 1.0: "mild"}),
    "apathy": Variable("apathy", "Apathy", "binary", levels={0.0: "no", 1.0: "yes"}),
    "mmse": Variable("mmse", "MMSE", "continuous"),
}
PERSON = pd.DataFrame([{"memory": 1.0, "apathy": 0.0, "mmse": 22.0, "tau": np.nan}])
PEERS = pd.DataFrame({"memory": 0.0, "apathy": 0.0, "mmse": [28, 29, 29, 30, 30] * 2, "tau": 1.0})


def sentences(pushes, label="AD", **changes):
    found = replace(attributions_of(PERSON, pd.DataFrame([pushes])), **changes)
    compared = peer_sentences(found, label, CODEBOOK, PEERS, "healthy peers")
    return reason_sentences(found, label, CODEBOOK, answers(None, found.rows, CODEBOOK)) + compared


def test_reasons_come_strongest_first_in_the_codebooks_words():
    assert sentences({"memory": 0.3, "apathy": -0.02, "mmse": 0.125, "tau": 0.01}) == [
        "By SHAP, the probability of AD is raised by CDR memory (mild; +30.0%), "
        "MMSE (22; +12.5%) and tau (missing; +1.0%), and lowered by Apathy (no; -2.0%).",
        "Compared with healthy peers, MMSE is low (their mean is 29.2).",
    ]


def test_specks_are_not_reasons():
    assert sentences(dict.fromkeys(PERSON, 0.001), "NC") == [
        "By SHAP, no single answer moves the probability of NC much."
    ]


def test_log_odds_are_not_percentages():
    found = sentences(dict.fromkeys(PERSON, 0) | {"apathy": 1.5}, scale="log-odds")
    assert found == ["By SHAP, the log-odds of AD is raised by Apathy (no; +1.50)."]


def test_a_counterfactual_names_its_changes_or_its_limit():
    changes = (Change("memory", 1.0, 0.0, 1), Change("mmse", 22.0, 24.0, 1))
    assert counterfactual_sentence(Counterfactual("AD", 3, changes, "NC", 0.6), CODEBOOK) == (
        'The rules would say NC, not AD, if CDR memory were "none" instead of "mild" '
        "and MMSE were 24 instead of 22."
    )
    assert "up to 3" in counterfactual_sentence(Counterfactual("AD", 3), CODEBOOK)
    assert "no prediction" in counterfactual_sentence(Counterfactual(None, 3), CODEBOOK)


def test_the_answer_that_most_peers_give_is_not_remarked_on():
    found = sentences(dict.fromkeys(PERSON, 0) | {"memory": -0.1}, rows=PERSON.assign(memory=0.0))
    assert found == ["By SHAP, the probability of AD is lowered by CDR memory (none; -10.0%)."]


def test_a_conflict_names_both_methods_and_only_the_answers_in_dispute():
    pushes = {"memory": 0.3, "apathy": 0.001, "mmse": 0.1, "tau": 0.0}
    shap = attributions_of(PERSON, pd.DataFrame([pushes]))
    other = attributions_of(PERSON, pd.DataFrame([pushes | {"mmse": -0.05, "apathy": -0.1}]))
    assert conflict_sentences(shap, replace(other, method="decomposition"), "AD", CODEBOOK) == [
        "SHAP and decomposition disagree on whether these speak for or against AD: MMSE."
    ]
    assert conflict_sentences(shap, shap, "AD", CODEBOOK) == []


def test_an_answer_that_was_replaced_or_filled_in_shows_what_the_model_read():
    X = pd.DataFrame({"memory": [0.0] * 99 + [1.0], "mmse": [20.0, 25.0] * 50})
    model = make_classifier("tree", CODEBOOK, outliers="mode").fit(X, ["AD", "NC"] * 50)
    person = pd.DataFrame({"memory": [1.0], "mmse": [np.nan]})
    assert answers(model, person, CODEBOOK) == {
        "memory": "mild, read as none",
        "mmse": "missing, read as 22.5",
    }
    assert answers(model, X[:1], CODEBOOK) == {"memory": "none", "mmse": "20"}
