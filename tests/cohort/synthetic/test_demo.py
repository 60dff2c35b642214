import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.cohort.crosswalk import mapped_variables
from rulekit.cohort.read import read_cohort
from rulekit.cohort.synthetic.csv_tables import parameter_rows
from rulekit.cohort.synthetic.demo import synthetic_cohort, write_demo_data
from rulekit.cohort.synthetic.instruments import FAQ_ITEMS, GDS_ITEMS
from rulekit.errors import InputError

NACC_FILE = "investigator_nacc_synthetic.csv"
KEPT_WHOLE = ["NACCAGE", "EDUC", "CDRSUM", "BILLS", "HRATE", "TRAILB", "NACCMMSE", "NACCBMI"]
"""Most of these have real values, such as 8, 9 and 88, that are missing codes elsewhere."""
SOURCES = {
    "nacc": "",
    "adni": "adni",
    "adnimerge": "adnimerge/ADNIMERGE_12Nov2025.csv",
    "tadpole": "tadpole/TADPOLE_D1_D2.csv",
}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_every_row_of_every_table_is_marked(demo):
    paths = list(demo.rglob("*.csv"))
    assert len(paths) == 27
    for path in paths:
        header, *rows = path.read_text(encoding="utf-8").replace('"', "").splitlines()
        assert header.endswith(",SYNTHETIC")
        assert {row[-2:] for row in rows} == {",1"}
    assert "Nobody in these files exists" in (demo / "README.txt").read_text()


def test_synthetic_files_are_replaced_and_a_seed_repeats_byte_for_byte(tmp_path):
    write_demo_data(tmp_path, people=100)
    first = contents(tmp_path)
    paths = write_demo_data(tmp_path, people=100, seed=1, layout="new")
    assert {path.relative_to(tmp_path) for path in paths} == set(first)
    assert all(
        first[name] != now for name, now in contents(tmp_path).items() if name.suffix == ".csv"
    )
    write_demo_data(tmp_path, people=100)
    assert contents(tmp_path) == first


@pytest.mark.parametrize("name", [NACC_FILE, "README.txt", "adni/CDR_12Nov2025.csv"])
def test_a_file_that_is_not_synthetic_stops_all_writing(tmp_path, name):
    (tmp_path / "adni").mkdir()
    (tmp_path / name).write_text("RID,SYNTHETIC,CDMEMORY\n1,0,0.5\n")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not synthetic"):
        write_demo_data(tmp_path, people=100)
    assert contents(tmp_path) == before


def test_a_file_named_as_the_folder_is_refused(tmp_path):
    (tmp_path / "taken").write_text("mine")
    with pytest.raises(InputError, match="Cannot write"):
        write_demo_data(tmp_path / "taken", people=100)


@pytest.mark.parametrize(
    "settings", [{"people": 0}, {"people": 10**7}, {"seed": -1}, {"layout": "x"}]
)
def test_bad_settings_are_refused(tmp_path, settings):
    with pytest.raises(InputError):
        write_demo_data(tmp_path, **settings)


def test_a_mistyped_cohort_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'adni'"):
        synthetic_cohort("adnii")


@pytest.mark.parametrize("name", SOURCES)
def test_built_in_cohort_equals_the_demo_files(demo, name):
    built_in, read = synthetic_cohort(name, people=800, seed=1), read_cohort(demo / SOURCES[name])
    assert built_in.synthetic
    assert read.synthetic
    columns = built_in.visits.columns if name == "tadpole" else read.visits.columns
    pd.testing.assert_frame_equal(built_in.visits, read.visits[columns])
    pd.testing.assert_frame_equal(built_in.people, read.people)


def misread(visits, truth, names, tolerances):
    """Return the variables with a value that is not the one drawn."""
    errors = (visits[names] - truth[names].astype(float)).abs().max()
    return {name: error for name, error in errors.items() if error > tolerances.get(name, 1e-6)}


def as_the_codebook_has_it(truth, visits):
    """Make skips 0, pool the languages that the layouts code differently, omit prorated totals."""
    skips = {row["name"]: int(row["skip"]) for row in parameter_rows("traits") if row["skip"]}
    skips |= {"SMOKYRS": 88, "RACESEC": 88, "RACETER": 88}
    return truth.assign(
        **{name: truth[name].replace(code, 0) for name, code in skips.items()},
        PRIMLANG=truth.PRIMLANG.replace({4: 3, 5: 8, 6: 8}),
        NACCGDS=truth.NACCGDS.where(visits[list(GDS_ITEMS)].notna().all(axis=1)),
        FAQTOTAL=truth.FAQTOTAL.where(visits[list(FAQ_ITEMS)].notna().all(axis=1)),
    )


@pytest.mark.parametrize("layout", ["legacy", "new"])
def test_nacc_reader_recovers_what_the_model_drew(tmp_path, nacc_truth, layout):
    write_demo_data(tmp_path, people=800, seed=1, layout=layout)
    cohort = read_cohort(tmp_path / NACC_FILE)
    visits, truth = cohort.visits, nacc_truth.sort_values(["NACCID", "NACCVNUM"], ignore_index=True)
    assert list(visits.person) == [f"NACC{number:06}" for number in truth.NACCID]
    np.testing.assert_allclose(visits.years, truth.NACCFDYS / 365.25)
    status = truth.NACCUDSD.map({1: "NC", 2: "impaired", 3: "MCI", 4: "dementia"})
    assert list(visits.cognitive_status) == list(status)
    assert list(visits.diagnosis == "AD") == list((truth.NACCUDSD == 4) & (truth.NACCALZD == 1))
    assert cohort.people.death_years.notna().sum() == truth.query("NACCVNUM == 1").NACCDIED.sum()
    truth = as_the_codebook_has_it(truth, visits)
    shared = [name for name in cohort.codebook if name in truth]
    assert len(shared) > 150
    assert misread(visits, truth, shared, {}) == {}
    cells = pd.read_csv(tmp_path / NACC_FILE, usecols=["NACCID", "NACCVNUM", *KEPT_WHOLE])
    cells = cells.sort_values(["NACCID", "NACCVNUM"], ignore_index=True)[KEPT_WHOLE]
    assert visits[KEPT_WHOLE].notna().equals(cells == truth[KEPT_WHOLE])


@pytest.mark.parametrize("name", ["adni", "adnimerge", "tadpole"])
def test_adni_reader_recovers_what_the_model_drew(demo, adni_truth, name):
    cohort = read_cohort(demo / SOURCES[name])
    truth = adni_truth[adni_truth.phase < {"adni": 5, "adnimerge": 4, "tadpole": 3}[name]]
    truth = truth.assign(person=truth.RID.astype(str), SMOKYRS=truth.SMOKYRS.replace(88, 0))
    truth = truth.sort_values(["person", "month"], ignore_index=True)
    visits = cohort.visits
    assert list(visits.person) == list(truth.person)
    status = truth.status.map({0: "NC", 2: "MCI", 3: "dementia"})
    assert list(visits.cognitive_status.astype(object).fillna("")) == list(status.fillna(""))
    shared = [name for name in cohort.codebook if name in truth]
    assert len(shared) > (90 if name == "adni" else 30)
    truth["ABETA"] = truth.ABETA.clip(200, 1700)
    truth = truth.assign(TAU=truth.TAU.clip(80, 1300), PTAU=truth.PTAU.clip(8, 120))
    # Weight is rounded in kilograms, and height is carried on from screening.
    assert misread(visits, truth, shared, {"WEIGHT": 0.2, "HEIGHT": 2, "NACCBMI": 2}) == {}
    lost = (visits[shared].isna() & truth[shared].notna()).mean()
    assert lost[lost > 0.01].to_dict() == {}


@pytest.mark.parametrize("name", ["nacc", "adni"])
def test_both_cohorts_have_amyloid_that_rises_with_ad(demo, name):
    first = read_cohort(demo / SOURCES[name]).visits.query("years == 0")
    means = first.groupby("diagnosis")["CENTILOIDS"].mean()
    assert means["NC"] < 40 < 50 < means["AD"]
    assert 0.3 < first["CENTILOIDS"].notna().mean() < 0.7


def test_visits_with_a_moca_have_the_rest_of_its_battery_and_no_mmse(demo):
    visits = read_cohort(demo / NACC_FILE).visits.query("diagnosis == 'MCI' and MOCATOTS >= 0")
    battery = ["NACCMOCA", "CRAFTURS", "CRAFTDRE", "MINTTOTS", "DIGFORCT", "DIGBACLS"]
    assert visits[battery].notna().mean().min() > 0.95
    assert visits["NACCMMSE"].isna().all()


def test_a_card_on_variables_that_adni_shares_scores_97_percent_of_entrants_since_the_moca():
    nacc = synthetic_cohort("nacc")
    task = nacc.task("mci_progression")
    X, outcome = task.follow_up.X.filter(sorted(mapped_variables())), task.outcome
    y = pd.DataFrame({"time": outcome.years, "event": outcome.status})
    card = rulekit.RuleScoreSurvival().fit(X, y).model_
    recent = nacc.people.loc[X.index, "entry_year"] > 2015.2
    assert recent.sum() > 300
    assert {"NACCMMSE", "MEMUNITS", "LOGIMEM"} & set(card.variables)
    assert card.withheld(X[recent]).mean() <= 0.03
