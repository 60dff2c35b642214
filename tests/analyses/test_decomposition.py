import numpy as np
import pytest

from rulekit.analyses import decomposition, neighbours
from rulekit.analyses._shared import model_and_people
from rulekit.explain.shapley import shap_values
from rulekit.study.config import load_settings
from rulekit.study.fitted import held_out_analysis, make_task


@pytest.fixture(scope="module")
def analysis(adni):
    settings = load_settings(recipe="population-graph", explained_people=50, jobs=1)
    return held_out_analysis(make_task(adni, settings), settings, None)


@pytest.fixture(scope="module")
def tables(adni, analysis):
    found = [e for part in (decomposition, neighbours) for e in part.exhibits(adni, analysis, None)]
    assert [e.name for e in found if e.private] == ["decomposition"]
    return {exhibit.name: exhibit.to_frame() for exhibit in found}


def test_effects_are_the_fall_in_probability_when_cells_are_blanked(analysis, tables):
    model, people = model_and_people(analysis, "gcn")
    whole, everyone = model.predict_proba(people), np.arange(len(people))
    falls = whole - model.predict_proba(people.assign(ABETA=np.nan, PTAU=np.nan))
    own = tables["decomposition"].query("name == 'csf'")
    means = tables["decomposition_modality"].set_index("modality").loc["csf"]
    assert set(own["person"]) <= set(analysis.test.y.index)
    for role, places in (
        ("prediction", whole.argmax(axis=1)),
        ("runner-up", whole.argsort()[:, 1]),
    ):
        assert own[role].tolist() == model.classes_[places].tolist()
        assert own[f"on the {role}"].to_numpy() == pytest.approx(falls[everyone, places])
        assert means[f"on the {role}"] == pytest.approx(falls[everyone, places].mean())


def test_support_is_counted_among_the_people_whom_a_variable_moves(analysis, tables):
    own = tables["decomposition"].query("name == 'ABETA'")["on the prediction"]
    moved = own[own.abs() > 1e-9]
    row = tables["decomposition_variable"].set_index("variable")
    row = row.loc[analysis.train.codebook["ABETA"].label]
    assert row["moves"] == len(moved) / len(own) < 0.9
    assert row["supports"] == pytest.approx((moved > 0).mean())


def test_composites_and_tests_are_separate_modalities(tables):
    assert {"composites", "tests"} <= set(tables["decomposition_modality"]["modality"])


def test_agreement_and_cost_are_recounted(analysis, tables):
    model, people = model_and_people(analysis, "gcn")
    shap = shap_values(model, people, analysis.train.X[people.columns]).to_frame("AD")
    blanked = [model.predict_proba(people.assign(**{name: np.nan}))[:, 0] for name in people]
    falls = model.predict_proba(people)[:, :1] - np.transpose(blanked)
    row = tables["decomposition_shap"].iloc[0]
    assert row["correlation, AD"] == pytest.approx(np.corrcoef(falls.ravel(), np.ravel(shap))[0, 1])
    assert row["own predictions"] == 1 + people.shape[1] + len(tables["decomposition_modality"])
    assert (
        500 < row["SHAP predictions"] < 1050
    )  # a budget of 1,000, less the steps between equal values


def test_people_are_mostly_linked_to_their_own_class_and_explained_alike(tables):
    shown = tables["neighbour_classes"].query("people >= 10")
    links = shown.pivot(index="prediction", columns="neighbours", values="share of links")
    assert len(links) == 2
    assert links.sum(axis=1).to_numpy() == pytest.approx(1)
    assert (links.idxmax(axis=1) == links.index).all()
    assert tables["neighbour_stability"].set_index("variable").at["MMSE (0-30)", "ratio"] < 0.9


def test_sentences_compare_with_healthy_training_people_of_like_age_and_sex(adni, analysis):
    person = analysis.test.X[analysis.test.y == "AD"].dropna(subset="NACCMMSE").head(1)
    train, own = analysis.train.X[analysis.train.y == "NC"], person.iloc[0]
    peers = train[train["SEX"] == own["SEX"]]
    gaps = (peers["NACCAGE"] - own["NACCAGE"]).abs()
    scores = peers.loc[gaps <= gaps.nsmallest(50).max(), "NACCMMSE"]
    text = " ".join(decomposition.sentences(adni, analysis, person))
    assert f"MMSE (0-30) {(own['NACCMMSE'] - scores.mean()) / scores.std():+.1f}" in text
    assert text.count("By modality") == 2
    assert "of the links" in neighbours.sentences(adni, analysis, person)[1]


def test_sentences_call_a_comparison_of_groups_a_score_and_not_a_probability(nacc):
    settings = load_settings(subset="nc_mci", horizon=2, rf={"n_trees": 10}, jobs=1)
    analysis = held_out_analysis(make_task(nacc, settings), settings, None)
    text = " ".join(decomposition.sentences(nacc, analysis, analysis.test.X.head(1)))
    assert "the score of" in text
    assert "probability" not in text


def test_a_prediction_that_a_handful_of_people_get_shows_none_of_their_values(tables):
    table = tables["neighbour_classes"]
    assert (table["people"] < 10).any()
    for column in ("share of links", "on the prediction", "on the runner-up"):
        assert table[column].isna().tolist() == (table["people"] < 10).tolist()
