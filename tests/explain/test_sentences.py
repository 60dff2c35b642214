from dataclasses import replace

import numpy as np
import pandas as pd

from rulekit.cohort.codebook import Variable
from rulekit.explain.counterfactual import Change, Counterfactual
from rulekit.explain.sentences import counterfactual_sentence, prediction_sentences
from tests.explain.planted import attributions_of

CODEBOOK = {
    "memory": Variable("memory", "CDR memory", "ordinal", levels={0.0: "none", 1.0: "mild"}),
    "apathy": Variable("apathy", "Apathy", "binary", levels={0.0: "no", 1.0: "yes"}),
    "mmse": Variable("mmse", "MMSE", "continuous"),
}
PERSON = pd.DataFrame([{"memory": 1.0, "apathy": 0.0, "mmse": 22.0, "tau": np.nan}])
PEERS = pd.DataFrame({"memory": 0.0, "apathy": 0.0, "mmse": [28, 29, 29, 30, 30], "tau": 1.0})


def sentences(pushes, label="AD", risk=0.87, **changes):
    found = replace(attributions_of(PERSON, pd.DataFrame([pushes]), risk), **changes)
    return prediction_sentences(found, label, CODEBOOK, PEERS, "healthy peers")


def test_reasons_come_strongest_first_in_the_codebooks_words():
    assert sentences({"memory": 0.3, "apathy": -0.02, "mmse": 0.125, "tau": 0.01}) == [
        "The model puts the probability of AD at 87%.",
        "CDR memory: mild, which is high for healthy peers. "
        "This raises the probability of AD by 30.0 percentage points.",
        "MMSE is 22, which is low for healthy peers (their mean is 29.2). "
        "This raises the probability of AD by 12.5 percentage points.",
        "Apathy: no. This lowers the probability of AD by 2.0 percentage points.",
        "tau is missing, so the model uses a stand-in. "
        "This raises the probability of AD by 1.0 percentage points.",
    ]


def test_certainty_is_never_claimed_and_specks_are_not_reasons():
    assert sentences(dict.fromkeys(PERSON, 0.001), "NC", risk=0.999) == [
        "The model puts the probability of NC at under 1%.",
        "No single answer moves it much.",
    ]


def test_log_odds_are_not_called_points():
    found = sentences(dict.fromkeys(PERSON, 0) | {"apathy": 1.5}, scale="log-odds")
    assert found[1] == "Apathy: no. This raises the log-odds of AD by 1.50."


def test_a_counterfactual_names_its_changes_or_its_limit():
    changes = (Change("memory", 1.0, 0.0, 1), Change("mmse", 22.0, 24.0, 1))
    assert counterfactual_sentence(Counterfactual("AD", 3, changes, "NC", 0.6), CODEBOOK) == (
        'The rules would say NC, not AD, if CDR memory were "none" instead of "mild" '
        "and MMSE were 24 instead of 22."
    )
    assert "up to 3" in counterfactual_sentence(Counterfactual("AD", 3), CODEBOOK)
    assert "no call" in counterfactual_sentence(Counterfactual(None, 3), CODEBOOK)


def test_the_answer_that_most_peers_give_is_typical():
    found = sentences(dict.fromkeys(PERSON, 0) | {"memory": -0.1}, rows=PERSON.assign(memory=0.0))
    assert found[1].startswith("CDR memory: none, which is typical for healthy peers.")
