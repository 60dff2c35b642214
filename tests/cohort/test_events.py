"""Tables with a time and an event code."""

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.read import read_cohort
from rulekit.errors import InputError

TABLE = pd.DataFrame(
    {
        "who": list("abcd"),
        "t": [1.5, 3.0, 0.5, 6.0],
        "end": [1, 0, 2, 0],
        "age": [70.5, 81.2, 66.1, 75.0],
    }
)


def read(table=TABLE, **options):
    return read_cohort(table, **{"id": "who", "time": "t", "event": "end"} | options)


def test_time_and_event_describe_people_and_are_never_predictors():
    cohort = read(TABLE[::-1])
    assert cohort.event == "end"
    assert cohort.people["event_years"].tolist() == [1.5, 3, 0.5, 6]
    assert cohort.people["event_status"].tolist() == [1, 0, 2, 0]
    assert list(cohort.codebook) == ["age"]


def test_a_map_gives_the_unit_the_codes_and_the_site():
    table = TABLE.assign(end=["dem", "alive", "died", "Alive"], centre=list("xxyy"))
    codes = {"censored": ["alive"], "event": ["dem"], "competing": ["died"]}
    event = {"status": "end", "time": "t", "unit": "months", **codes}
    people = read_cohort(table, map={"person": "who", "site": "centre", "event": event}).people
    assert people["event_years"].tolist() == [0.125, 0.25, 0.5 / 12, 0.5]
    assert people["event_status"].tolist() == [1, 0, 2, 0]
    assert people["site"].tolist() == list("xxyy")


def test_a_time_named_for_its_unit_is_converted_and_noted():
    cohort = read(TABLE.rename(columns={"t": "months_followed"}), time="months_followed")
    assert cohort.people["event_years"].max() == 0.5
    assert any("read as months" in note.text for note in cohort.notes)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"t": [1, -2, 3, 4]}, "1 times are negative"),
        ({"t": [1, None, 3, 4]}, "'t' is missing in 1 of 4"),
        ({"t": ["1", "soon", "3", "4"]}, "not numbers"),
        ({"t": [400, 800, 90, 1200]}, "over 120 years"),
        ({"end": [1, 0, 3, 0]}, "1 rows have an unknown event code"),
        ({"end": [1, 2, 2, 1]}, "only the event codes 1 and 2"),
        ({"who": list("aabc")}, "1 people have several rows"),
    ],
)
def test_bad_follow_up_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        read(TABLE.assign(**change))


def test_time_needs_event():
    with pytest.raises(InputError, match="go together"):
        read(event=None)


def test_one_column_cannot_be_both_time_and_event():
    with pytest.raises(InputError, match="two columns"):
        read(time="end")


def test_people_to_predict_for_may_lack_follow_up():
    assert len(read(TABLE.drop(columns=["t", "end"]), unlabelled=True).people) == 4
    blank = read(TABLE.assign(t=np.nan, end=np.nan), unlabelled=True)
    assert blank.people["event_status"].isna().all()


def test_a_second_clock_is_no_default_predictor():
    rng = np.random.default_rng(0)
    years = rng.exponential(4, 60)
    table = pd.DataFrame({"t": years, "end": rng.integers(0, 2, 60), "age": rng.normal(70, 5, 60)})
    codebook = read(table.assign(months_to_death=12 * years + 1), id=None).codebook
    assert (codebook["months_to_death"].role, codebook["age"].role) == ("optional", "predictor")


def followed(n=300):
    rng = np.random.default_rng(0)
    table = {"t": rng.uniform(0.1, 4, n).round(3), "end": rng.integers(3, size=n)}
    return pd.DataFrame(table | {"who": range(n), "age": rng.integers(60, 90, n)})


@pytest.mark.parametrize("name", ["fu_mo", "time_mos", "survmonths", "Zeit_Monate"])
def test_months_are_known_by_their_usual_names(name):
    table = followed().assign(**{name: lambda table: table.pop("t") * 12})
    assert read(table, time=name).people["event_years"].max() == pytest.approx(
        followed()["t"].max()
    )


def test_times_too_long_for_years_are_refused_unless_so_named():
    table = followed().assign(t=lambda table: table["t"] * 12)
    with pytest.raises(InputError, match="past the age of 115"):
        read(table)
    with pytest.raises(InputError, match="past 50 years"):
        read(table.assign(t=table["t"] * 2).drop(columns="age"))
    assert read(table.rename(columns={"t": "years"}), time="years").people["event_years"].max() > 47


def test_two_years_in_months_are_refused_by_the_ages_reached_or_else_noted():
    table = followed().assign(t=lambda table: (table["t"] * 12).clip(upper=24))
    with pytest.raises(InputError, match="past the age of 105"):
        read(table)
    (note,) = read(table.drop(columns="age")).notes
    assert (note.subject, note.count) == ("t", 300)
    assert "read as years" in note.text
    assert not read(table, map={"event": {"unit": "years"}}).notes


def test_centenarians_may_be_followed_for_years_of_no_stated_unit():
    assert not read(followed().assign(age=lambda table: 100 + table["age"] / 20)).notes


def test_columns_that_give_the_outcome_away_are_optional_and_strong_markers_are_not():
    table, rng = followed(), np.random.default_rng(1)
    relapse = np.where(rng.random(300) < 0.5, table["t"], table["t"] * rng.random(300))
    table = table.assign(
        dementia=table["end"] == 1,
        died=table["end"] == 2,
        n_visits=np.ceil(table["t"]),
        age_last=table["age"] + table["t"],
        relapse=relapse * 365.25,
        marker=table["t"] + rng.normal(size=300),
    )
    codebook = read(table).codebook
    assert {name for name in codebook if codebook[name].role == "predictor"} == {"age", "marker"}


def test_a_scale_that_equals_whole_years_by_chance_is_a_predictor():
    rng = np.random.default_rng(0)
    table = followed().assign(t=rng.integers(1, 3, 300), grade=rng.integers(1, 3, 300))
    assert read(table).codebook["grade"].role == "predictor"


def test_a_hospital_is_the_centre_unless_it_may_say_who_was_admitted():
    assert read(TABLE.assign(hospital=list("xxyz"))).people["site"].tolist() == list("xxyz")
    assert "hospital" in read(TABLE.assign(hospital=[0, 1, 1, 0])).codebook


def test_a_column_named_centre_is_the_centre_and_no_predictor():
    cohort = read(TABLE.assign(Centre=list("xxyy")))
    assert cohort.people["site"].tolist() == list("xxyy")
    assert list(cohort.codebook) == ["age"]


def test_a_code_cannot_have_two_meanings():
    with pytest.raises(InputError, match="both censored and event"):
        read(map={"event": {"censored": [0, 2], "event": [1, 2]}})


@pytest.mark.parametrize(
    ("name", "longest"), [("fu_3yr_months", 0.5), ("time_72mo", 6), ("time2_months", 0.5)]
)
def test_a_horizon_in_a_name_is_not_its_unit(name, longest):
    assert read(TABLE.rename(columns={"t": name}), time=name).people["event_years"].max() == longest


def test_a_name_with_two_units_is_not_taken_for_years():
    with pytest.raises(InputError, match="both months and years"):
        read(TABLE.rename(columns={"t": "months_3_year"}), time="months_3_year")
