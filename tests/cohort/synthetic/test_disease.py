import numpy as np
import pytest

from rulekit.cohort.synthetic.disease import DEMENTIA, MCI, draw_people, follow


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    people = draw_people(rng, "NACC", 20_000)
    years = np.tile(np.arange(5.0), (len(people), 1))
    return follow(rng, people, years, np.ones(years.shape, dtype=bool), np.full(5, 0.15))


def test_nobody_is_seen_after_death(visits):
    assert np.isfinite(visits.death_years).mean() > 0.05
    assert (visits.years < visits.death_years[visits.person]).all()


def test_everyone_has_a_first_visit_with_their_entry_status(visits):
    assert np.array_equal(visits.status[visits.first], visits.people.status)


@pytest.mark.parametrize("trait", ["age", "severity"])
def test_older_and_more_impaired_survivors_drop_out_more(visits, trait):
    values, alive = getattr(visits.people, trait), np.isinf(visits.death_years)
    left = np.bincount(visits.person) < 5
    high = values > np.median(values)
    assert left[alive & high].mean() > left[alive & ~high].mean() + 0.03


@pytest.mark.parametrize("trait", ["age", "severity", "e4"])
def test_risk_factors_raise_progression_from_mci(visits, trait):
    last = (visits.slot == 3) & (visits.people.status[visits.person] == MCI)
    values = getattr(visits.people, trait)[visits.person[last]]
    demented, high = visits.status[last] == DEMENTIA, values > np.median(values)
    assert demented[high].mean() > demented[~high].mean() + 0.05
