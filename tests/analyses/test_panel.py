import numpy as np
import pandas as pd
import pytest

from rulekit.analyses.panel import explainers, sentences
from rulekit.rules.furia.classifier import FuriaClassifier
from rulekit.study.fitted import probabilities
from tests.study.planted import (
    analysis_of,
    by_name,
    cohort_of,
    exhibits_of,
    planted_cohort,
    with_other_test_people,
)


def test_accuracy_and_agreement_are_plain_counts_of_test_people():
    analysis = analysis_of(planted_cohort())
    (exhibit,) = exhibits_of("panel", analysis)
    rows, train, test = by_name(exhibit), analysis.train, analysis.test
    forest = analysis.classifier("rf", list(train.X)).predict(test.X)
    predicted = FuriaClassifier().fit(train.X[["volume"]], train.y).predict(test.X[["volume"]])
    assert rows["scan: FURIA"]["accuracy"].value == pytest.approx(np.mean(predicted == test.y))
    assert rows["scan: FURIA"]["agreement"].value == pytest.approx(np.mean(predicted == forest))
    assert rows["The random forest"]["accuracy"].value == pytest.approx(np.mean(forest == test.y))
    assert len(rows) == 3 * 2 + 2


def test_test_people_change_no_explainer():
    first = analysis_of(planted_cohort(), tune=True)
    for pair in zip(explainers(first), explainers(with_other_test_people(first)), strict=True):
        assert np.array_equal(*(probabilities(explainer.model, first.test) for explainer in pair))


@pytest.fixture(scope="module")
def stepped():
    """Ill means a score under 40. Most of the ill also have a marker over 60, and few others."""
    rng = np.random.default_rng(0)
    score = rng.uniform(0, 100, 600)
    is_marked = (score < 40) ^ (rng.random(600) < 0.1)
    table = pd.DataFrame(
        {
            "score": score,
            "marker": np.where(is_marked, rng.uniform(60, 100, 600), rng.uniform(0, 60, 600)),
            "state": np.where(score < 40, "ill", "well"),
        }
    )
    cohort = cohort_of(table, {"score": "tests", "marker": "blood"})
    return analysis_of(cohort, explained_model="tree")


def said(analysis, score, marker):
    return sentences(None, analysis, pd.DataFrame({"score": [score], "marker": [marker]}))


def test_explainers_that_agree_speak_in_order_of_accuracy(stepped):
    opening, *reasons = said(stepped, 5.0, 90.0)
    assert opening.startswith("Of 4 explainers, 4 do better than guessing")
    expected = ["score is low (5)."] * 2 + ["marker is high (90)."] * 2
    assert [reason.rpartition(": ")[2] for reason in reasons] == expected


def test_explainers_that_disagree_are_counted_and_silent(stepped):
    opening, *reasons = said(stepped, 55.0, 90.0)
    assert "2 also say well" in opening
    assert [reason.rpartition(": ")[2] for reason in reasons] == ["score is medium (55)."] * 2


def test_a_modality_that_was_never_measured_gives_no_reason(stepped):
    opening, *reasons = said(stepped, 90.0, np.nan)
    assert "4 also say well, and 2 can point" in opening
    assert not any("marker" in reason for reason in reasons)


def test_counts_are_not_banded_and_explainers_no_better_than_guessing_are_silent():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"alleles": rng.choice(3, 600, p=[0.6, 0.3, 0.1]), "noise": rng.random(600)}
    )
    table["state"] = np.where(table["alleles"] > 0, "ill", "well")
    analysis = analysis_of(cohort_of(table, {"alleles": "genes"}), explained_model="tree")
    opening, *reasons = sentences(None, analysis, pd.DataFrame({"alleles": [0.0], "noise": [0.5]}))
    assert opening.startswith("Of 4 explainers, 2 do better than guessing")
    assert [reason.partition("): ")[2] for reason in reasons] == ["alleles: 0."] * 2
