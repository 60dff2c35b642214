"""A synthetic NACC study: every answer as it would be if nothing were ever missing."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from rulekit.cohort.synthetic import instruments
from rulekit.cohort.synthetic.csv_tables import parameter_rows
from rulekit.cohort.synthetic.disease import (
    DEMENTIA,
    IMPAIRED,
    MCI,
    NORMAL,
    Columns,
    Visits,
    as_dates,
    birth_months,
    choose,
    draw_people,
    follow,
    in_parts,
)

_FREEZE = 2025.5
_SLOTS = 20
_CENTRES = 36
_OTHER_CAUSES = {7: 0.33, 4: 0.05, 5: 0.06, 2: 0.22, 8: 0.08, 19: 0.05, 30: 0.11, 99: 0.1}
_EVENT_YEARS = {
    "HATTYEAR": "CVHATT",
    "NACCSTYR": "CBSTROKE",
    "NACCTIYR": "CBTIA",
    "PDYR": "PD",
    "PDOTHRYR": "PDOTHR",
    "TBIYEAR": "TBI",
}


@dataclass(frozen=True)
class NaccStudy:
    visits: Visits
    when: np.ndarray  # in decimal years
    values: Columns  # under NACC's names
    domains: Columns  # the latent amyloid, atrophy and so on, from which biomarkers are drawn


def draw_nacc(count: int, seed: int) -> NaccStudy:
    """Draw ``count`` people and follow them about yearly until they leave, die or time is up."""
    rng = np.random.default_rng([seed, 1])
    people = draw_people(rng, "NACC", count)
    # The centres enrolled their standing cohorts in the first few years.
    entry = np.interp(rng.random(count), [0, 0.28, 1], [2005.7, 2008.2, _FREEZE - 0.1])
    gaps = 0.75 + rng.gamma(4, 0.075, (count, _SLOTS))
    gaps[:, 0] = 0
    years = gaps.cumsum(axis=1)
    invited = (entry[:, None] + years < _FREEZE) & ((rng.random(years.shape) > 0.05) | (years == 0))
    leaving = np.where(np.arange(_SLOTS) == 1, 0.225, 0.118)
    visits = follow(rng, people, years, invited, leaving)
    when = entry[visits.person] + visits.years
    domains = instruments.draw_domains(rng, visits)
    by_person = _background(rng, visits, entry) | _milestones(rng, visits, entry)
    values = {name: column[visits.person] for name, column in by_person.items()}
    values |= _clock(visits, as_dates(when)) | _diagnosis(rng, visits)
    values |= instruments.draw_items(rng, visits, domains) | instruments.draw_physical(rng, visits)
    values |= _tests(rng, visits, domains) | _medicines(rng, visits)
    return NaccStudy(visits, when, values, domains)


def _background(rng: Generator, visits: Visits, entry: np.ndarray) -> Columns:
    """Return what is fixed for each person."""
    people, count = visits.people, len(visits.people)
    traits = instruments.draw_traits(rng, visits)
    centres = rng.choice(np.arange(100, 10_000), _CENTRES, replace=False)
    sizes = rng.gamma(4, size=_CENTRES)
    partnered, several = np.isin(traits["MARISTAT"], [1, 6]), people.race == 6
    for year, event in _EVENT_YEARS.items():
        happened = (entry - rng.uniform(0, 15, count)).astype(np.int16)
        traits[year] = np.where(traits[event] > 0, happened, 8888)
    injured = traits["TBI"] + traits["TRAUMBRF"] * (entry < 2015.2) > 0
    return traits | {
        "NACCID": rng.choice(1_000_000, count, replace=False),
        "NACCADC": rng.choice(centres, count, p=sizes / sizes.sum()),
        "SEX": 2 - people.male,
        "EDUC": people.education,
        "NACCNIHR": people.race,
        "RACE": np.where(several, rng.integers(1, 3, count), people.race),
        "RACESEC": np.where(several, 3, 88),
        "RACETER": np.where(several & (rng.random(count) < 0.15), 5, 88),
        "NACCLIVS": np.where(
            partnered, 2, rng.choice([1, 3, 4, 5], count, p=[0.66, 0.25, 0.05, 0.04])
        ),
        "NACCFAM": traits["NACCMOM"] | traits["NACCDAD"] | (rng.random(count) < 0.15),
        "NACCTBI": injured.astype(np.int16),
        "NACCNE4S": people.e4,
        "NACCAPOE": np.array([[1, 3, 6], [2, 5, 0], [4, 0, 0]])[people.e4, people.e2],
    }


def _milestones(rng: Generator, visits: Visits, entry: np.ndarray) -> Columns:
    """Return what only the whole follow-up can tell, for each person: the leak columns."""
    first, entered = visits.first, visits.people.status
    total = np.bincount(visits.person)
    last = np.maximum.reduceat(visits.years, first)
    worst = np.maximum.reduceat(visits.status, first)
    had_mci = np.logical_or.reduceat(visits.status == MCI, first)
    # A centre hears of most deaths soon after a visit, and of few once contact is lost.
    heard = rng.random(len(first)) < np.where(visits.death_years - last < 2.5, 0.95, 0.2)
    died = heard & (entry + visits.death_years < _FREEZE)
    death = in_parts(as_dates(entry + np.where(died, visits.death_years, 0)), "year", "month")
    no_mci_risk = (total == 1) | (entered >= MCI) | ((worst == DEMENTIA) & ~had_mci)
    return {
        "NACCAVST": total,
        "NACCDAYS": (as_dates(entry + last) - as_dates(entry)).astype(int),
        "NACCNORM": worst == NORMAL,
        "NACCIDEM": np.where((total == 1) | (entered == DEMENTIA), 8, worst == DEMENTIA),
        "NACCMCII": np.where(no_mci_risk, 8, had_mci),
        "NACCDIED": died,
        "NACCYOD": np.where(died, death["year"], 8888),
        "NACCMOD": np.where(died, death["month"], 88),
        "NACCACTV": ~died & (entry + last > _FREEZE - 1.5),
        "NACCNURP": np.maximum.reduceat(visits.severity, first) > 4,
    }


def _clock(visits: Visits, dates: np.ndarray) -> Columns:
    start = visits.first[visits.person]
    born = birth_months(dates[visits.first], visits.people.age)[visits.person]
    age = (dates.astype("datetime64[M]") - born).astype(int) // 12
    return {
        **in_parts(dates, "VISITYR", "VISITMO", "VISITDAY"),
        **in_parts(born, "BIRTHYR", "BIRTHMO"),
        "NACCVNUM": np.arange(len(visits)) - start + 1,
        "NACCFDYS": (dates - dates[start]).astype(int),
        "NACCAGE": age,
        "NACCAGEB": age[start],
    }


def _diagnosis(rng: Generator, visits: Visits) -> Columns:
    """Return form D1 and the clinician's judgements that restate it."""
    status, person, count = visits.status, visits.person, len(visits.people)
    normal, alzheimers = status == NORMAL, visits.people.alzheimers[person]
    other = rng.choice(list(_OTHER_CAUSES), count, p=list(_OTHER_CAUSES.values()))[person]
    only_contributes = alzheimers & (other != 99) & visits.lasting_chance(rng, 0.04)
    cause = np.where(alzheimers & ~only_contributes, 1, other)
    subtypes = np.where(visits.people.alzheimers[:, None], [40, 50, 7, 3], [28, 37, 23, 12])
    return {
        "NACCUDSD": status + 1,
        "NORMCOG": normal,
        "IMPNOMCI": status == IMPAIRED,
        "DEMENTED": status == DEMENTIA,
        "NACCTMCI": np.where(status == MCI, 1 + choose(rng, subtypes)[person], 8),
        "NACCALZD": np.where(normal, 8, alzheimers),
        "NACCALZP": np.select([normal, only_contributes, alzheimers], [8, 2, 1], 7),
        "NACCETPR": np.where(normal, 88, cause),
        "NACCLBDE": np.where(normal, 8, cause == 2),
        "DECCLCOG": ~normal,
        "COGSTAT": 1 + np.digitize(visits.severity + 0.4 * visits.noise(rng, 0.3), [-2, 0, 0.9]),
    }


def _tests(rng: Generator, visits: Visits, domains: Columns) -> Columns:
    names = {row["name"] for row in parameter_rows("nacc_forms")}
    tests = instruments.draw_scores(rng, visits, domains, names)
    bonus = visits.people.education[visits.person] <= 12
    by_telephone = np.rint(tests["MOCATOTS"] * 22 / 30)
    return tests | {
        "UDSVERTN": tests["UDSVERFC"] + tests["UDSVERLC"],
        "NACCMOCA": np.minimum(tests["MOCATOTS"] + bonus, 30),
        "MOCBTOTS": by_telephone,
        "NACCMOCB": np.minimum(by_telephone + bonus, 22),
    }


def _medicines(rng: Generator, visits: Visits) -> Columns:
    treated = visits.chance(rng, np.array([0.01, 0.06, 0.2, 0.65])[visits.status])
    others = np.clip(np.rint(5.5 + 3.5 * visits.noise(rng, 0.7)), 0, 39)
    return {"NACCADMD": treated, "NACCAMD": others + treated}
