"""The disease model that both synthetic cohorts share.

Each person has one latent severity, which drifts upward at their own pace and wanders from visit
to visit. It is below 0 in normal cognition, from 0 to 1 in MCI and from 1 up in dementia.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from rulekit.cohort.synthetic.csv_tables import parameter_rows

Columns = dict[str, np.ndarray]

NORMAL, IMPAIRED, MCI, DEMENTIA = range(4)
_STATUS_NAMES = ("normal", "impaired", "MCI", "dementia")
_BORDERLINE = (-0.3, 0.45)
"""The severities at which some people are called impaired but not MCI."""
_WORST = 5.5


@dataclass(frozen=True)
class People:
    """What is fixed when people enter, one element each."""

    status: np.ndarray
    age: np.ndarray
    male: np.ndarray
    education: np.ndarray
    race: np.ndarray  # NACCNIHR's codes
    e4: np.ndarray
    e2: np.ndarray
    alzheimers: np.ndarray  # they have the pathology, and so AD as the cause of any impairment
    severity: np.ndarray
    pace: np.ndarray  # severity gained in a year around the onset of MCI
    wander: np.ndarray  # the scale of a year's random change in severity

    def __len__(self) -> int:
        return len(self.status)


@dataclass(frozen=True)
class Visits:
    """The visits that took place, sorted by person and time. Everyone has a first one."""

    people: People
    person: np.ndarray  # each visit's position in ``people``
    slot: np.ndarray  # and in the schedule
    years: np.ndarray
    severity: np.ndarray
    status: np.ndarray
    death_years: np.ndarray  # for each person; infinite if they outlive the schedule

    def __len__(self) -> int:
        return len(self.person)

    @cached_property
    def age(self) -> np.ndarray:
        return self.people.age[self.person] + self.years

    @cached_property
    def first(self) -> np.ndarray:
        """Each person's first visit, as a position among the visits."""
        return np.flatnonzero(self.slot == 0)

    def noise(self, rng: Generator, lasting: float) -> np.ndarray:
        """Return standard normal noise, of which a share of the variance stays with the person."""
        own = rng.standard_normal(len(self.people), dtype=np.float32) * lasting**0.5
        passing = rng.standard_normal(len(self), dtype=np.float32) * (1 - lasting) ** 0.5
        return own[self.person] + passing

    def chance(self, rng: Generator, probability: float | np.ndarray) -> np.ndarray:
        """Return a mask that holds at each visit with the given probability."""
        return rng.random(len(self), dtype=np.float32) < probability

    def lasting_chance(self, rng: Generator, probability: float) -> np.ndarray:
        """Return a mask that holds at all of a person's visits with the given probability."""
        return (rng.random(len(self.people)) < probability)[self.person]


def choose(rng: Generator, shares: np.ndarray) -> np.ndarray:
    """Return a column for each row of ``shares``, drawn in proportion to that row."""
    bounds = np.cumsum(shares, axis=1)
    return (rng.random((len(shares), 1)) * bounds[:, -1:] > bounds).sum(axis=1)


def draw_people(rng: Generator, cohort: str, count: int) -> People:
    """Draw the people who come to "NACC" or "ADNI", by that cohort's entry table."""
    rows = [row for row in parameter_rows("entry") if row["cohort"] == cohort]
    group = choose(rng, np.tile([float(row["share"]) for row in rows], (count, 1)))
    status = np.array([_STATUS_NAMES.index(row["status"]) for row in rows])[group]
    entry = {
        name: np.array([float(row[name]) for row in rows])[group]
        for name in rows[0].keys() - {"cohort", "status"}
    }
    one, two = entry["e4_one"], entry["e4_two"]
    e4 = choose(rng, np.column_stack([1 - one - two, one, two]))
    share = entry["alzheimers"]
    alzheimers = rng.random(count) < share + 1.2 * share * (1 - share) * (e4 - one - 2 * two)
    age = np.clip(rng.normal(entry["age"], entry["age_sd"]), 30, 102)
    education = rng.normal(entry["education"], entry["education_sd"])
    rest = np.outer(1 - entry["white"] - entry["black"], [0.1, 0.02, 0.43, 0.45])
    risk = 1.15 * alzheimers + 0.15 * e4 + 0.04 * (age - 72) + rng.normal(0, 0.55, count)
    return People(
        status=status,
        age=age,
        male=rng.random(count) < entry["male"],
        education=np.clip(np.rint(education), 0, 20 if cohort == "ADNI" else 28),
        race=1 + choose(rng, np.column_stack([entry["white"], entry["black"], rest])),
        e4=e4,
        e2=rng.binomial(2 - e4, 0.085),
        alzheimers=alzheimers,
        severity=_entry_severity(rng, status, entry["depth"], risk),
        pace=0.058 * entry["pace"] * np.exp(risk),
        wander=entry["wander"],
    )


def _entry_severity(
    rng: Generator, status: np.ndarray, depth: np.ndarray, risk: np.ndarray
) -> np.ndarray:
    """Place people within their status. Those at more risk are already further along."""
    count = len(status)
    tilt = np.exp(0.27 * (risk - risk.mean()))
    by_status = [
        -depth * rng.gamma(2.6, 1 / 2.6, count) / tilt**1.3,
        rng.uniform(*_BORDERLINE, count),
        rng.beta(1.3 * tilt, 1.4 / tilt),
        1 + depth * rng.gamma(1.3, 1 / 1.3, count),
    ]
    return np.clip(np.choose(status, by_status), -3.5, _WORST)


def follow(
    rng: Generator, people: People, years: np.ndarray, invited: np.ndarray, leaving: np.ndarray
) -> Visits:
    """Run the disease, dropout and death over a schedule of people by slots.

    ``leaving`` is the yearly dropout hazard of a typical person on the way to each slot.
    """
    count, slots = years.shape
    severity = np.tile(people.severity[:, None], slots)
    attends = invited.copy()
    stays = np.ones(count, dtype=bool)
    death_years = np.full(count, np.inf)
    for slot in range(1, slots):
        before, start = severity[:, slot - 1], years[:, slot - 1]
        gap = years[:, slot] - start
        older, impaired = people.age + start - 75, np.maximum(before, 0)
        lives_for = rng.exponential(size=count) / (0.017 * np.exp(0.085 * older + 0.6 * impaired))
        dies = (lives_for < gap) & np.isinf(death_years)
        death_years[dies] = (start + lives_for)[dies]
        hazard = leaving[slot] * np.exp(0.012 * older + 0.27 * impaired)
        stays &= ~dies & (rng.exponential(size=count) > hazard * gap)
        attends[:, slot] &= stays
        severity[:, slot] = _advance(rng, people, before, gap)
    person, slot_of = np.nonzero(attends)
    reached = severity[attends]
    status = _diagnose(rng, people, person, slot_of, reached)
    return Visits(people, person, slot_of, years[attends], reached, status, death_years)


def _advance(rng: Generator, people: People, severity: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Return severity after ``gap`` years. Decline quickens, and any dementia progresses."""
    drift = people.pace * np.interp(severity, [-2, 0, 1, 2], [0.6, 1, 1.3, 1.1])
    drift += np.interp(severity, [-3, -1, -0.1, 0.4, 1, 1.3], [0.1, 0, -0.08, -0.04, 0.02, 0.2])
    wander = people.wander * np.clip(rng.standard_t(4, len(people)), -5, 5)
    return np.minimum(severity + drift * gap + wander * np.sqrt(gap), _WORST)


def _diagnose(
    rng: Generator, people: People, person: np.ndarray, slot: np.ndarray, severity: np.ndarray
) -> np.ndarray:
    """Return each visit's status. Only a cohort that admits impaired-not-MCI ever gives it."""
    status = np.array([NORMAL, MCI, DEMENTIA])[np.digitize(severity, [0, 1])]
    entered_so = people.status == IMPAIRED
    prone = entered_so | (rng.random(len(people)) < 4 * entered_so.mean())
    borderline = prone[person] & (severity > _BORDERLINE[0]) & (severity < _BORDERLINE[1])
    return np.where(slot == 0, people.status[person], np.where(borderline, IMPAIRED, status))


def as_dates(decimal_years: np.ndarray) -> np.ndarray:
    """Return the days on which decimal years, such as 2010.5, fall."""
    return np.rint((decimal_years - 1970) * 365.25).astype(int).astype("datetime64[D]")


def birth_months(first_dates: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Return the month of birth of people who are of these ages on these dates."""
    return first_dates.astype("datetime64[M]") - np.rint(ages * 12).astype("timedelta64[M]")


def in_parts(dates: np.ndarray, *names: str) -> Columns:
    """Return the year, the month from 1 to 12 and, given a third name, the day of the month."""
    months = dates.astype("datetime64[M]")
    years, month = np.divmod(months.astype(int), 12)
    parts = years + 1970, month + 1, (dates - months).astype(int) + 1
    return dict(zip(names, parts, strict=False))
