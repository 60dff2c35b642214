import numpy as np
import pandas as pd
import polars as pl
import pytest

from rulekit.cohort.infer.identifiers import RUNNING_NUMBERS, SERIAL_DATE, why_not_a_variable
from rulekit.cohort.read import read_cohort


def weekdays(random, n, first):
    return first + 7 * random.integers(0, 900, n) + random.integers(0, 5, n)


GIVEN_OUT = {
    "with gaps": lambda r, n: 200 + r.geometric(0.4, n).cumsum(),
    "in tens": lambda r, n: 10 * r.geometric(0.6, n).cumsum(),
    "a block for each class": lambda r, n: np.r_[1001 : 1001 + n // 2, 5001 : 5001 + n // 2],
    "a laboratory's": lambda r, n: 7_300_000 + r.integers(1, 900, n).cumsum(),
    "barcodes": lambda r, n: r.integers(10**11, 10**12, n),
    "padded": lambda r, n: [f"{k:06}" for k in r.choice(90_000, n, replace=False)],
}
DAYS = {
    "Excel": lambda r, n: r.integers(38_000, 45_500, n),
    "Excel with the time": lambda r, n: r.uniform(43_000, 45_000, n).round(4),
    "SAS": lambda r, n: weekdays(r, n, 16_500),
}
MEASURED = {
    "age": lambda r, n: r.normal(74, 8, n),
    "trail making": lambda r, n: r.lognormal(4.6, 0.5, n).clip(max=300),
    "amyloid": lambda r, n: r.normal(900, 300, n),
    "hippocampus": lambda r, n: r.normal(6800, 1100, n),
    "temporal lobe": lambda r, n: r.normal(19_500, 2900, n),
    "ventricles": lambda r, n: r.lognormal(10.5, 0.5, n),
    "skull": lambda r, n: r.normal(1_530_000, 130_000, n),
    "year of birth": lambda r, n: r.normal(1942, 9, n),
    "days of follow-up": lambda r, n: r.uniform(1, 4000, n),
    "income": lambda r, n: 500 * r.integers(70, 100, n),
}


def reason(values, name="x"):
    return why_not_a_variable(pl.Series(name, values).cast(pl.String))


@pytest.mark.parametrize("n", [80, 600])
@pytest.mark.parametrize("kind", [*GIVEN_OUT, *DAYS])
def test_running_numbers_and_serial_dates_are_set_aside_whatever_their_name(kind, n):
    random = np.random.default_rng(0)
    values = random.permutation((GIVEN_OUT | DAYS)[kind](random, n))
    assert reason(values) == (SERIAL_DATE if kind in DAYS else RUNNING_NUMBERS)


@pytest.mark.parametrize("kind", MEASURED)
def test_measurements_in_whole_numbers_are_kept(kind):
    random = np.random.default_rng(0)
    for n in [15, 30, 60, 150, 400, 2000] * 5:
        assert reason(MEASURED[kind](random, n).astype(int)) is None


def test_a_few_scattered_numbers_are_known_by_their_name():
    numbers = [12, 340, 77, 9051, 410, 2288, 6, 731, 150]
    assert reason(numbers, "Lab-Nr.") == RUNNING_NUMBERS
    assert reason(numbers, "Tau") is None


def test_a_second_number_for_each_person_is_seen_through_repeated_visits():
    random = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(90), "Akte": 200 + random.geometric(0.5, 90).cumsum()})
    visits = people.loc[people.index.repeat(random.integers(1, 5, 90))].reset_index(drop=True)
    visits = visits.assign(y=visits["id"] > 44, tau=random.normal(size=len(visits)))
    assert read_cohort(visits, target="y", id="id").set_aside["Akte"] == RUNNING_NUMBERS
