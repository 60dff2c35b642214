"""The cohorts, as they enter through the readers, against published aggregates.

Each tolerance covers sampling error at this size and the misfit shown in docs/synthetic.md.
"""

import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from sklearn.ensemble import RandomForestClassifier

from rulekit.cohort.synthetic.demo import synthetic_cohort

CLASSES = ["NC", "MCI", "dementia"]


@pytest.fixture(scope="module")
def nacc():
    return synthetic_cohort("nacc", people=12_000)


@pytest.fixture(scope="module")
def adni():
    return synthetic_cohort("adni", people=8000)


def first_visits(cohort):
    return cohort.visits.drop_duplicates("person")


def class_means(cohort, name):
    return list(first_visits(cohort).groupby("cognitive_status")[name].mean()[CLASSES])


def test_nacc_class_shares(nacc):
    order = ["NC", "impaired", "MCI", "dementia"]
    first = first_visits(nacc).cognitive_status.value_counts(normalize=True)[order]
    overall = nacc.visits.cognitive_status.value_counts(normalize=True)[order]
    assert list(first) == approx([0.414, 0.045, 0.225, 0.317], abs=0.015)
    assert list(overall) == approx([0.495, 0.045, 0.177, 0.283], abs=0.035)
    demented = first_visits(nacc).query("cognitive_status == 'dementia'")
    assert (demented.diagnosis == "AD").mean() == approx(0.73, abs=0.025)


def test_nacc_visits_per_person(nacc):
    counts = nacc.visits.person.value_counts()
    assert counts.mean() == approx(3.8, abs=0.2)
    assert (counts == 1).mean() == approx(0.30, abs=0.025)


def test_nacc_transitions(nacc):
    now = nacc.visits.cognitive_status
    following = now.groupby(nacc.visits.person).shift(-1)
    moves = pd.crosstab(now, following).loc[CLASSES, CLASSES]
    published = [0.932, 0.059, 0.009, 0.111, 0.702, 0.188, 0.005, 0.019, 0.977]
    assert list(moves.div(moves.sum(axis=1), axis=0).stack()) == approx(published, abs=0.03)


@pytest.mark.parametrize(
    ("name", "published", "tolerance"),
    [
        ("NACCAGE", [70.0, 72.9, 72.8], 1),
        ("EDUC", [15.9, 15.3, 14.5], 0.2),
        ("MEMORY", [0.05, 0.52, 1.29], 0.04),
        ("JUDGMENT", [0.03, 0.30, 1.23], 0.05),
        ("CDRSUM", [0.1, 1.4, 6.7], 0.25),
        ("BILLS", [0.04, 0.45, 1.96], 0.07),
        ("STOVE", [0.02, 0.13, 1.07], 0.07),
        ("MEMPROB", [0.14, 0.44, 0.42], 0.04),
        ("APA", [0.04, 0.18, 0.47], 0.03),
        ("NACCMMSE", [28.8, 26.9, 18.9], 1),
        ("MOCATOTS", [26.3, 22.6, 15.2], 0.7),
    ],
)
def test_nacc_first_visit_means(nacc, name, published, tolerance):
    assert class_means(nacc, name) == approx(published, abs=tolerance)


def test_nacc_missing_answers(nacc):
    assert nacc.visits.AGIT.isna().mean() == approx(0.075, abs=0.01)
    impaired = first_visits(nacc).query("cognitive_status in ['MCI', 'dementia']")
    assert list(impaired[["BILLS", "TAXES"]].isna().mean()) == approx([0.12, 0.17], abs=0.035)


@pytest.mark.parametrize(
    ("classes", "low", "high"),
    [(["NC", "AD"], 0.96, 0.985), (["NC", "MCI"], 0.86, 0.9), (["MCI", "AD"], 0.84, 0.9)],
)
def test_nacc_is_about_as_hard_as_the_real_thing(nacc, classes, low, high):
    rows = first_visits(nacc)
    rows = rows[rows.diagnosis.isin(classes)]
    names = [name for name, variable in nacc.codebook.items() if variable.role == "predictor"]
    forest = RandomForestClassifier(60, min_samples_leaf=2, oob_score=True, random_state=0)
    assert low < forest.fit(rows[names].fillna(-1), rows.diagnosis).oob_score_ < high


def test_adni_class_shares(adni):
    shares = first_visits(adni).cognitive_status.value_counts(normalize=True)[CLASSES]
    assert list(shares) == approx([1215 / 3030, 1338 / 3030, 477 / 3030], abs=0.025)


@pytest.mark.parametrize(
    ("name", "published", "tolerance"),
    [
        ("NACCAGE", [71.0, 72.4, 74.6], 1.5),
        ("NACCNE4S", [0.36, 0.59, 0.87], 0.09),
        ("CDRSUM", [0.0, 1.5, 4.4], 0.25),
        ("NACCMMSE", [29.0, 27.5, 23.1], 0.6),
        ("ADAS13", [8.9, 16.4, 29.8], 2),
        ("FAQTOTAL", [0.2, 3.2, 13.0], 1.3),
    ],
)
def test_adni_baseline_means(adni, name, published, tolerance):
    assert class_means(adni, name) == approx(published, abs=tolerance)


def test_global_cdr_all_but_gives_adnis_baseline_label(adni):
    rows = first_visits(adni)
    assert ((rows.CDRGLOB == 0) == (rows.cognitive_status == "NC")).mean() == approx(
        0.989, abs=0.009
    )
