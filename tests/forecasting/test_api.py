import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif
from sklearn.metrics import recall_score, roc_auc_score
from typer.testing import CliRunner

from rulekit.cohort.synthetic.adni import draw_adni
from rulekit.cohort.synthetic.adnimerge import tadpole_tables
from rulekit.cohort.synthetic.demo import synthetic_cohort, synthetic_outcomes
from rulekit.commands.app import app
from rulekit.errors import InputError
from rulekit.forecasting.api import forecast
from rulekit.forecasting.benchmarks import benchmarks
from rulekit.forecasting.models import Learner, separation, steady
from rulekit.forecasting.scores import score_forecast
from rulekit.study.config import load_settings
from rulekit.study.fitted import make_task, split_task
from rulekit.study.inputs import external_cohort

QUICK = {"rf": {"n_trees": 10}, "jobs": 1}
HEADINGS = [f"{label} relative probability" for label in ("CN", "MCI", "AD")]


@pytest.fixture(scope="module")
def tadpole():
    return synthetic_cohort("tadpole", people=1200)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("tadpole")
    for name, table in tadpole_tables(draw_adni(450, 0), 0, wide=False).items():
        table.write(made / name)
    return made


def run(*arguments):
    return CliRunner().invoke(app, ["forecast", "--jobs", "1", *map(str, arguments)])


def scrambled(cohort, rows):
    """Give these visits other values and diagnoses, but the same times."""
    visits, rng = cohort.visits.copy(), np.random.default_rng(0)
    donors = rng.integers(len(visits), size=rows.sum())
    for name in visits.columns.drop(["person", "years"]):
        visits.loc[rows, name] = visits[name].to_numpy()[donors]
    return replace(cohort, visits=visits)


@pytest.mark.parametrize("split", ["person", "centre"])
def test_people_are_on_the_same_side_as_in_the_study(tadpole, split):
    settings = load_settings(split=split, seed=3, subset="nc_mci_ad")
    learner, test = Learner.held_out(tadpole, settings)
    trained, tested = split_task(make_task(tadpole, settings), settings)
    assert set(trained.y.index) <= set(learner.people)
    assert set(learner.people).isdisjoint([*tested.y.index, *test.people])


def test_no_test_person_and_no_later_visit_reaches_a_forecast(tadpole):
    chosen = {"history": True, "max_variables": 8, "max_pairs": 800}
    settings = load_settings(**QUICK, with_=["mri"], forecast=chosen)
    learner, test = Learner.held_out(tadpole, settings)
    pairs = test.rows[test.rows["visit"] == test.rows["visit"].iloc[len(test.rows) // 2]]
    visits = tadpole.visits
    is_past = (visits["person"] == pairs.index[0]) & (visits.index <= pairs["visit"].iloc[0])
    altered = scrambled(tadpole, ~visits["person"].isin(learner.people) & ~is_past)
    other = Learner(type(learner.question)(altered, settings), learner.people)
    first, second = (
        {"rf": each.fit("rf").predict(pairs), **benchmarks(each, pairs)[0]}
        for each in (learner, other)
    )
    assert list(first) == ["rf", "last_visit", "mixed", "linear"]
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def test_screening_is_a_transform_of_the_anova_f_ratio():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=90)
    values = pd.DataFrame(rng.normal(size=(90, 4)) + np.outer(y, [0, 0.2, 0.5, 1]))
    F = f_classif(values, y)[0]
    assert separation(values, y).to_numpy() == pytest.approx(90 * 2 * F / (2 * F + 87))
    assert separation(values.assign(flat=0.1, empty=np.nan), y).tolist()[-2:] == [0, 0]


def test_the_saved_file_rescored_by_the_challenges_rules_gives_the_saved_scores(folder, tmp_path):
    result = run("--data", folder, "--out", tmp_path, "--json", "--months", 24)
    saved = json.loads(result.stdout)
    rows = pd.read_csv(next((tmp_path / "private").glob("*.csv")))
    assert list(rows) == ["RID", "Forecast Month", "Forecast Date", *HEADINGS, "SYNTHETIC"]
    training = pd.read_csv(folder / "TADPOLE_D1_D2.csv", usecols=["RID", "D2"])
    assert set(rows["RID"]) == set(training.loc[training["D2"] == 1, "RID"])
    assert rows["Forecast Date"].iloc[[0, 23]].tolist() == ["2018-01", "2019-12"]

    both = pd.read_csv(folder / "TADPOLE_D4.csv").dropna(subset="Diagnosis").merge(rows, on="RID")
    apart = pd.to_datetime(both["CognitiveAssessmentDate"]) - pd.to_datetime(both["Forecast Date"])
    both = both.loc[apart.abs().groupby([both["RID"], both["CognitiveAssessmentDate"]]).idxmin()]
    truth, chances = both["Diagnosis"].map({"CN": 0, "MCI": 1, "AD": 2}), both[HEADINGS].to_numpy()
    predicted = chances.argmax(axis=1)
    bca = np.mean([recall_score(truth == k, predicted == k, average="macro") for k in range(3)])
    own, last = saved["scores"]
    assert (saved["synthetic"], own["n"], last["model"]) == (True, len(both), "last_visit")
    assert own["mauc"]["value"] == pytest.approx(roc_auc_score(truth, chances, multi_class="ovo"))
    assert own["bca"]["value"] == pytest.approx(bca)
    assert own["mauc_gain"]["value"] == pytest.approx(own["mauc"]["value"] - last["mauc"]["value"])


def test_outcomes_only_score_the_forecast(tadpole):
    settings = load_settings(**QUICK, forecast={"months": 24})
    scored = forecast(settings, tadpole, synthetic_outcomes(people=1200))
    alone = forecast(settings, tadpole)
    pd.testing.assert_frame_equal(scored.people, alone.people)
    assert (len(scored.scores), len(alone.scores)) == (2, 0)


def test_each_month_is_the_models_answer_for_the_time_since_the_last_visit(tadpole):
    settings = load_settings(forecast={"model": "logistic", "months": 3}, without=["diagnosis"])
    result = forecast(settings, tadpole)
    assert "diagnosis" not in result.features
    question = Learner.held_out(tadpole, settings)[0].question
    row = result.people.iloc[-1]
    visit = np.flatnonzero(tadpole.visits["person"] == row["RID"])[-1]
    seen = tadpole.people.at[row["RID"], "entry_year"] + tadpole.visits["years"].iloc[visit]
    pair = question.history.origins([visit]).assign(ahead=2018 + 59 / 365 - seen)
    expected = Learner(question, question.people).fit("logistic").predict(pair)[0]
    assert row[HEADINGS].tolist() == pytest.approx(expected, abs=1e-3)  # to within a day


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_another_cohort_is_forecast_for_its_living_people_after_its_last_visit(nacc):
    result = forecast(
        load_settings(**QUICK, forecast={"months": 2, "max_pairs": 1000, "history": True}), nacc
    )
    assert set(result.people["RID"]) == set(nacc.people.index[nacc.people["death_years"].isna()])
    dates = nacc.visits["person"].map(nacc.people["entry_year"]) + nacc.visits["years"]
    start = pd.Timestamp(result.first_month)
    assert 0 < start.year + start.day_of_year / 365.25 - dates.max() < 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--start", "2012-01"], "would know the future"),
        (["--start", "2018-13"], "forecast.start"),
        (["--model", "xgbb"], "Did you mean 'xgb'"),
        (["--where", "age > 200"], "Nobody in"),
    ],
)
def test_bad_options_exit_with_one_message(folder, tmp_path, arguments, message):
    result = run("--data", folder, "--out", tmp_path / "out", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_single_visits_cannot_be_learned_from(folder, tmp_path):
    result = run("--data", folder / "TADPOLE_D3.csv", "--out", tmp_path)
    assert (result.exit_code, "several dated visits" in result.stderr) == (2, True)


def test_real_outcomes_never_score_a_synthetic_forecast(tadpole):
    with pytest.raises(InputError, match="never paired"):
        forecast(load_settings(), tadpole, replace(tadpole, synthetic=False))


def test_adni_is_not_external_to_tadpole(tadpole, adni):
    assert external_cohort(load_settings(), tadpole, None) is None
    with pytest.raises(InputError, match="own people"):
        external_cohort(load_settings(), tadpole, adni)


def test_nobodys_course_turns_back_however_many_months_are_asked_for(tadpole):
    whole, short = (
        forecast(load_settings(**QUICK, forecast={"months": months}), tadpole).people
        for months in (60, 12)
    )
    steps = whole.groupby("RID")[HEADINGS].diff().dropna()
    assert steps[HEADINGS[0]].max() < 1e-12 > -steps[HEADINGS[2]].min()
    assert steps[HEADINGS[2]].max() > 0.01
    np.testing.assert_allclose(whole[HEADINGS].sum(axis=1), 1)
    np.testing.assert_allclose(whole[whole["Forecast Month"] <= 12][HEADINGS], short[HEADINGS])


def test_a_swing_is_pooled_by_hand():
    ill = np.array([[0.14, 0.45, 0.14, 0.68], [0.9, 0.5, 0.7, 0.1]])
    courses, weights = np.stack([1 - ill, ill], axis=2), np.array([1.0, 3, 1, 1])
    rising, free = (steady(courses, weights, progressive=flag)[..., 1] for flag in (True, False))
    np.testing.assert_allclose([rising[0], free[0]], [[0.14, 0.3725, 0.3725, 0.68]] * 2)
    np.testing.assert_allclose(free[1], [0.9, 0.55, 0.55, 0.1])


def test_changes_are_foreseen_only_by_knowing_who_will_change():
    rng, classes = np.random.default_rng(0), ["NC", "MCI", "AD"]
    latest = np.repeat([0, 1], 1000)
    outcome = latest + (np.tile(np.arange(1000), 2) < np.where(latest, 400, 100))
    pairs = pd.DataFrame({"latest": latest, "outcome": outcome}).map(classes.__getitem__)
    half_right = np.where(np.arange(2000) % 2, outcome, latest)
    guesses = [outcome, half_right, latest, latest + 1, rng.integers(3, size=2000)]
    *known, noise = (
        score_forecast("rf", np.eye(3)[guess], pairs, classes, 0).changes_foreseen
        for guess in guesses
    )
    assert [score.value for score in known] == pytest.approx([1, 0.5, 0, 0])
    assert noise.high < 0


def test_later_visits_of_under_ten_people_are_not_scored(tadpole):
    later = synthetic_outcomes(people=1200)
    few = later.visits[later.visits["person"].isin(later.visits["person"].unique()[:9])]
    settings = load_settings(**QUICK, forecast={"months": 24})
    made = forecast(settings, tadpole, replace(later, visits=few))
    assert made.scores == ()
    assert any("under 10 people" in note for note in made.notes)
    assert not any("Scored on" in note for note in made.notes)
