"""A synthetic ADNI study: who was screened, who was enrolled, and what each visit measured."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from numpy.random import Generator

from rulekit.cohort.synthetic import instruments
from rulekit.cohort.synthetic.csv_tables import as_frame
from rulekit.cohort.synthetic.disease import (
    DEMENTIA,
    MCI,
    NORMAL,
    Columns,
    People,
    Visits,
    as_dates,
    birth_months,
    choose,
    draw_people,
    follow,
)

PHASES = ("ADNI1", "ADNIGO", "ADNI2", "ADNI3", "ADNI4")
ONE, GO, TWO, THREE, FOUR = range(5)
ECOG_PARTS = ("Mem", "Lang", "Visspat", "Plan", "Organ", "Divatt")
MRI_VOLUMES = ("Ventricles", "Hippocampus", "WholeBrain", "Entorhinal", "Fusiform", "MidTemp")

_PHASE_STARTS = (2005.0, 2009.7, 2011.2, 2016.7, 2023.3)
_ENROLS_FROM = np.array([2005.8, 2010.3, 2011.3, 2017.1, 2023.5])
_ENROLS_UNTIL = np.array([2007.7, 2011.1, 2013.7, 2021.5, 2025.5])
_ENTRANTS = np.array(
    [[229, 0, 294, 378, 314], [0] * 5, [397, 131, 346, 243, 221], [193, 0, 150, 75, 59]]
)
"""By status and phase."""
_FIRST_RID = (2, 2000, 3000, 6000, 10_000)
_FREEZE = 2025.85
_MONTHS = np.array([0, 6, 12, 18, *range(24, 229, 12)])
_SCREENED_PER_PLACE = 2.2

_Taken = dict[tuple[str, ...], np.ndarray]
"""Measures, with the visits that take them. A name that has no values becomes a flag."""


@dataclass(frozen=True)
class AdniStudy:
    """Rows of visits. A measure is null where it was not taken, and is otherwise the truth.

    A measure has NACC's name and coding where NACC has it, and ADNI's name otherwise. ``phase``
    and ``entry_phase`` index ``PHASES``; ``month`` is the planned month.
    """

    visits: pl.DataFrame  # of enrolled people, sorted by RID and time
    failures: pl.DataFrame  # a row for each person who failed screening


def draw_adni(count: int, seed: int) -> AdniStudy:
    """Screen people until ``count`` meet the entry criteria, and follow those."""
    rng = np.random.default_rng([seed, 3])
    people = draw_people(rng, "ADNI", round(count * _SCREENED_PER_PLACE) + 50)
    entry_phase = choose(rng, _ENTRANTS[people.status])
    entry = rng.uniform(_ENROLS_FROM[entry_phase], _ENROLS_UNTIL[entry_phase])
    visits = _follow_schedule(rng, people, entry_phase, entry)
    domains = instruments.draw_domains(rng, visits)
    values = _keys(rng, visits, entry_phase, entry) | _background(rng, visits)
    values |= instruments.draw_items(rng, visits, domains) | instruments.draw_physical(rng, visits)
    values |= instruments.draw_scores(rng, visits, domains)
    values |= _everyday_cognition(rng, visits, domains) | _head_sized(rng, visits, values)
    values |= {name: domains[name] for name in ("atrophy", "amyloid", "tau")}
    eligible = _meets_criteria(rng, visits, values)
    values |= _composites(values, visits.first[eligible & (people.status == NORMAL)])
    values["DX_bl"] = _entry_group(rng, visits, values)[visits.person]
    schedule = _tests_taken(rng, visits, values) | _biomarkers_taken(rng, visits, values)
    for names, taken in schedule.items():
        values |= {name: np.where(taken, values.get(name, 1), np.nan) for name in names}
    has_room = (np.cumsum(eligible) - eligible < count)[visits.person]
    passed = eligible[visits.person]
    rows = as_frame(values)
    return AdniStudy(
        visits=rows.filter(has_room & passed).sort("RID", "month"),
        failures=rows.filter(has_room & ~passed & (visits.slot == 0)),
    )


def _follow_schedule(
    rng: Generator, people: People, entry_phase: np.ndarray, entry: np.ndarray
) -> Visits:
    years = _MONTHS / 12 + rng.uniform(-0.06, 0.12, (len(people), len(_MONTHS))) * (_MONTHS > 0)
    when = entry[:, None] + years
    status, began = people.status[:, None], entry_phase[:, None]
    invited = (when < _FREEZE) & ((status != DEMENTIA) | (_MONTHS <= 24))
    invited &= (_MONTHS != 6) | (began < THREE)
    invited &= (_MONTHS != 18) | ((began == ONE) & (status == MCI))
    invited &= (status != NORMAL) | (when < _PHASE_STARTS[THREE]) | (_MONTHS % 24 == 0)
    invited &= (rng.random(years.shape) > 0.05) | (_MONTHS == 0)
    return follow(rng, people, years, invited, np.where(_MONTHS <= 36, 0.07, 0.12))


def _keys(rng: Generator, visits: Visits, entry_phase: np.ndarray, entry: np.ndarray) -> Columns:
    people, person = visits.people, visits.person
    rid = np.zeros(len(people), dtype=int)
    for phase, first in enumerate(_FIRST_RID):
        rid[entry_phase == phase] = first + np.arange((entry_phase == phase).sum())
    when = entry[person] + visits.years
    return {
        "RID": rid[person],
        "SITE": rng.integers(2, 62, len(people))[person],
        "entry_phase": entry_phase[person],
        "phase": np.digitize(when, _PHASE_STARTS) - 1,
        "month": _MONTHS[visits.slot],
        "date": as_dates(when),
        "screened": as_dates(entry - rng.uniform(0.03, 0.11, len(people)))[person],
        "born": birth_months(as_dates(entry), people.age).astype("datetime64[D]")[person],
        "status": visits.status,
    }


def _background(rng: Generator, visits: Visits) -> Columns:
    people, traits = visits.people, instruments.draw_traits(rng, visits)
    kept = ("HISPANIC", "MARISTAT", "HANDED", "PRIMLANG", "RESIDENC", "TOBAC100", "SMOKYRS")
    history = ("ALCOHOL", "ABUSOTHR", "HYPERTEN", "CBSTROKE", "PSYCDIS", "NCOTHR", "DIABETES")
    by_person = {name: traits[name] for name in kept + history} | {
        "SEX": 2 - people.male,
        "EDUC": people.education,
        "NACCNIHR": people.race,
        "NACCNE4S": people.e4,
        "e2": people.e2,
        "alzheimers": people.alzheimers,
    }
    # ADNI's form has no answer for separated or for both hands, and names only two languages.
    by_person["MARISTAT"] = np.select(
        [traits["MARISTAT"] == 4, traits["MARISTAT"] == 6], [3, 1], traits["MARISTAT"]
    )
    by_person["PRIMLANG"] = np.where(traits["PRIMLANG"] > 2, 8, traits["PRIMLANG"])
    by_person["HANDED"] = np.minimum(traits["HANDED"], 2)
    return {name: column[visits.person] for name, column in by_person.items()}


def _everyday_cognition(rng: Generator, visits: Visits, domains: Columns) -> Columns:
    """Return the ECog as rated by the person, who loses insight, and by their partner."""
    ratings = {
        "Pt": 1.35 + 0.38 * domains["complaint"] + 0.3 * visits.noise(rng, 0.7),
        "SP": np.interp(domains["function"], [-0.6, 0.5, 1.7, 3.5], [1.1, 1.65, 2.8, 3.9]),
    }
    ecog: Columns = {}
    for rater, rating in ratings.items():
        parts = {
            f"Ecog{rater}{part}": np.clip(
                rating + lift + 0.28 * visits.noise(rng, 0.5), 1, 4
            ).round(3)
            for part, lift in zip(ECOG_PARTS, (0.4, 0.03, -0.25, -0.2, -0.12, 0.12), strict=True)
        }
        ecog |= parts | {f"Ecog{rater}Total": np.mean(list(parts.values()), axis=0).round(3)}
    return ecog


def _head_sized(rng: Generator, visits: Visits, values: Columns) -> Columns:
    """Return intracranial volume, and the MRI volumes scaled to it."""
    size = 0.94 + 0.12 * visits.people.male[visits.person] + 0.08 * visits.noise(rng, 0.99)
    volumes = {name: np.rint(values[name] * size**0.8) for name in MRI_VOLUMES}
    return volumes | {"ICV": np.rint(1_520_000 * size), "IMAGEUID": 30_000 + np.arange(len(visits))}


def _meets_criteria(rng: Generator, visits: Visits, values: Columns) -> np.ndarray:
    """Return who meets the entry criteria of their group. A few are let in despite their CDR."""
    people = visits.people
    cdr, mmse, recall, gds = (
        values[name][visits.first] for name in ("CDRGLOB", "NACCMMSE", "MEMUNITS", "NACCGDS")
    )
    schooling = np.digitize(people.education, [8, 16])
    waived = rng.random(len(people)) < 0.1
    normal = (
        ((cdr == 0) | waived & (cdr < 1)) & (mmse >= 24) & (recall >= np.take([3, 5, 9], schooling))
    )
    mci = (
        ((cdr == 0.5) | waived & (cdr < 2))
        & (mmse >= 24)
        & (recall <= np.take([6, 9, 11], schooling))
    )
    mild = np.isin(cdr, [0.5, 1]) & (mmse >= 20) & (mmse <= 26)
    dementia = mild & (recall <= np.take([2, 4, 8], schooling)) & people.alzheimers
    in_group = np.select([people.status == NORMAL, people.status == MCI], [normal, mci], dementia)
    return in_group & (people.age >= 55) & (people.age <= 90) & (gds < 6)


def _composites(values: Columns, reference: np.ndarray) -> Columns:
    """Return ADAS13, and the two mPACCs: sums of z-scores against the ``reference`` visits."""

    def z(score: np.ndarray) -> np.ndarray:
        return (score - score[reference].mean()) / score[reference].std()

    shared = z(values["NACCMMSE"]) + z(values["MEMUNITS"]) - z(values["ADASQ4"])
    return {
        "ADAS13": (values["ADAS11"] + values["ADASQ4"] + values["CANCELLATION"]).round(2),
        "mPACCdigit": (shared + z(values["WAIS"])).round(4),
        "mPACCtrailsB": (shared - z(np.log(values["TRAILB"]))).round(4),
    }


def _entry_group(rng: Generator, visits: Visits, values: Columns) -> np.ndarray:
    """Return DX_bl. Early MCI is told from late by Logical Memory, as in the protocol."""
    people, first = visits.people, visits.first
    phase = values["entry_phase"][first]
    concerned = values["EcogPtMem"][first] + rng.normal(0, 0.4, len(people)) > 1.85
    early = values["MEMUNITS"][first] > np.take([2, 4, 7], np.digitize(people.education, [8, 16]))
    return np.select(
        [people.status == DEMENTIA, people.status == MCI],
        ["AD", np.where((phase == GO) | (early & (phase > GO)), "EMCI", "LMCI")],
        np.where(concerned & (phase >= TWO), "SMC", "CN"),
    )


def _tests_taken(rng: Generator, visits: Visits, values: Columns) -> _Taken:
    phase, month = values["phase"], values["month"]
    done, yearly = partial(_done, rng, visits), month % 12 == 0
    ecog = tuple(name for name in values if name.startswith("Ecog"))
    return {
        ("status",): done(1, 0.985),
        ("TOBAC100", "SMOKYRS"): (month == 0) & (phase <= TWO),
        (*instruments.FAQ_ITEMS, "FAQTOTAL"): done(0.99, 0.98),
        (*instruments.GDS_ITEMS, "NACCGDS"): done(1, 0.96) & yearly,
        ("MEMUNITS", "LOGIMEM"): yearly,
        ("MOCATOTS",): (phase >= GO) & done(0.98, 0.95),
        ecog: (phase >= GO) & done(0.99, 0.96),
        ("WAIS", "VEG", "DIGIF", "DIGIFLEN", "DIGIB", "DIGIBLEN"): phase == ONE,
        ("BOSTON",): phase < THREE,
        ("MINTTOTS",): phase >= THREE,
        ("ADNI_MEM", "ADNI_EF", "ADNI_EF2", "ADNI_LAN", "ADNI_VS"): phase < FOUR,
        ("TRAILB",): visits.chance(rng, np.interp(visits.severity, [1, 4], [0.99, 0.4])),
    }


def _biomarkers_taken(rng: Generator, visits: Visits, values: Columns) -> _Taken:
    phase, month = values["phase"], values["month"]
    done, agrees = partial(_done, rng, visits), partial(visits.lasting_chance, rng)
    scanned, biennial = done(0.96, 0.72), month % 24 == 0
    segmented = scanned & done(0.88, 0.85)
    fdg = np.where(phase == ONE, agrees(0.5), biennial & done(0.8, 0.35))
    florbetaben = agrees(0.45) & (values["entry_phase"] >= THREE)
    amyloid_pet = (phase >= GO) & biennial & done(0.95, 0.7)
    return {
        ("NACCNE4S", "e2"): agrees(0.95),
        ("Ventricles", "WholeBrain", "ICV", "IMAGEUID"): scanned,
        ("Hippocampus", "Entorhinal", "Fusiform", "MidTemp"): segmented,
        ("LONGITUDINAL_MRI",): segmented & agrees(0.65),
        ("DTI",): scanned & (phase >= GO) & agrees(0.22),
        ("FDG",): fdg & (phase < FOUR),
        ("PIB",): (phase == ONE) & agrees(0.12) & (month % 12 == 0),
        ("AV45",): amyloid_pet & ~florbetaben,
        ("FBB",): amyloid_pet & florbetaben,
        ("TAU_PET",): (phase >= TWO) & (month >= 36) & agrees(0.08),
        ("ABETA", "TAU", "PTAU"): agrees(0.68) & biennial & done(1, 0.5) & (phase < FOUR),
    }


def _done(rng: Generator, visits: Visits, at_baseline: float, later: float) -> np.ndarray:
    return visits.chance(rng, np.where(visits.slot == 0, at_baseline, later))
