"""A synthetic NACC study as an investigator file, with its eras, packets and missing codes."""

from typing import Literal

import numpy as np
import polars as pl
from numpy.random import Generator

from rulekit.cohort.synthetic.biomarkers import nacc_identifier
from rulekit.cohort.synthetic.csv_tables import CsvFile, as_series, header, numbers, parameter_rows
from rulekit.cohort.synthetic.disease import Columns, Visits, as_dates
from rulekit.cohort.synthetic.instruments import FAQ_ITEMS, GDS_ITEMS, NPI_ITEMS
from rulekit.cohort.synthetic.nacc import NaccStudy

Layout = Literal["legacy", "new"]

_NOT_COLLECTED = -4
_VERSION_STARTS = (2005.0, 2008.2, 2015.2, 2024.6)
_UNKNOWN_SHARES = {"A1": 0.004, "A3": 0.06, "A5": 0.008, "B1": 0.03, "B6": 0.002, "B7": 0.004}
_NEVER_DID = {"BILLS": 0.07, "TAXES": 0.12, "GAMES": 0.06, "MEALPREP": 0.06}
_RENAMED = {"SEX": "NACCSEX", "HISPANIC": "NACCHISP", "PRIMLANG": "NACCLANG"}
_REMOVED = ("VISITMO", "VISITDAY", "VISITYR", "NACCNVST")
_WRITE_INS = {
    "HISPORX": ("HISPOR", [50], "Spanish, Basque"),
    "PRIMLANX": ("PRIMLANG", [8], "Português, Français"),
    "CVOTHRX": ("CVOTHR", [1, 2], "murmur, mitral valve prolapse"),
    "NCOTHRX": ("NCOTHR", [1, 2], 'migraine, "pins and needles"'),
    "PSYCDISX": ("PSYCDIS", [1, 2], "panic attacks, claustrophobia"),
    "NPIQINFX": ("NPIQINF", [3], "friend, neighbour"),
}


def nacc_table(study: NaccStudy, seed: int, layout: Layout, *, filler: bool = True) -> CsvFile:
    """Return the investigator file, its rows shuffled.

    Only the new layout has version 4 visits. ``filler`` adds the columns that are not modelled,
    as "not collected".
    """
    rng = np.random.default_rng([seed, 2])
    cells = record(rng, study, layout)
    order = rng.permutation(len(study.visits))
    rows = pl.DataFrame([as_series(name, cells.pop(name)[order]) for name in list(cells)])
    rows = rows.with_columns(
        nacc_identifier().alias("NACCID"),
        *(
            pl.when(pl.col(parent).is_in(codes)).then(pl.lit(text)).alias(name)
            for name, (parent, codes, text) in _WRITE_INS.items()
        ),
    )
    names = header("NACC")
    if layout == "new":
        rows = rows.rename(_RENAMED)
        added = {*rows.columns} - {*names, "FAQTOTAL"}
        kept = {*names} - {*_RENAMED, *_REMOVED, "NACCADC", "NACCID"}
        names = ["NACCADC", "NACCID", *sorted(kept | added)]
    modelled, text = set(rows.columns), set(header("NACC_TEXT"))
    return CsvFile(
        rows.lazy().select(
            name
            if name in modelled
            else pl.lit(None if name in text else _NOT_COLLECTED, pl.Int8).alias(name)
            for name in names
            if filler or name in modelled
        )
    )


def record(rng: Generator, study: NaccStudy, layout: Layout) -> Columns:
    """Return the study's values as the centres would have recorded them, in visit order."""
    visits, cells = study.visits, dict(study.values)
    version = np.minimum(np.digitize(study.when, _VERSION_STARTS), 4 if layout == "new" else 3)
    telephone = _by_telephone(rng, study)
    cells |= _packets(visits, version, telephone)
    _skip(rng, visits, cells)
    for arm in "LR":
        cells |= {f"NACCBPSYS{arm}": cells["BPSYS"], f"NACCBPDIA{arm}": cells["BPDIAS"]}
    _lose_answers(rng, visits, cells)
    _total_what_is_left(rng, visits, cells)
    absent = _absent_forms(rng, visits, version, telephone)
    for row in parameter_rows("nacc_forms"):
        name = row["name"]
        asked = np.isin(np.arange(5), numbers(row["versions"]))[version]
        missed = ~asked | absent.get(name, absent.get(row["form"], False))
        cells[name] = np.where(missed, _NOT_COLLECTED, cells[name])
    if layout == "new":
        cells |= _new_columns(study, cells, version)
    return cells


def _by_telephone(rng: Generator, study: NaccStudy) -> np.ndarray:
    """Return the telephone visits: those of the very impaired, and many in the pandemic."""
    visits = study.visits
    pandemic = (study.when > 2020.2) & (study.when < 2021.5)
    usual = np.interp(visits.severity, [1, 4], [0.03, 0.3]) * (visits.slot > 0)
    return visits.chance(rng, np.where(pandemic, np.where(visits.slot > 0, 0.6, 0.25), usual))


def _packets(visits: Visits, version: np.ndarray, telephone: np.ndarray) -> Columns:
    returning = visits.slot > 0
    first_in_v4 = returning & (version == 4) & (np.roll(version, 1) < 4)
    packet = np.where(first_in_v4, 4, returning + 2 * (telephone & (version < 4)))
    return {
        "PACKET": np.array(["I", "F", "IT", "T", "I4"])[packet],
        "FORMVER": np.where(telephone & (version == 3), 3.2, version),
        "NACCNVST": np.bincount(visits.person, ~telephone)[visits.person],
    }


def _skip(rng: Generator, visits: Visits, cells: Columns) -> None:
    """Write the codes for a task never done and for a person never genotyped."""
    count = len(visits.people)
    more_often = np.interp(visits.severity, [-0.5, 0.3], [0.48, 1.45])
    for name in FAQ_ITEMS:
        never = rng.random(count)[visits.person] < _NEVER_DID.get(name, 0.008) * more_often
        cells[name] = np.where(never, 8, cells[name])
    untyped = visits.lasting_chance(rng, 0.27)
    for name in ("NACCAPOE", "NACCNE4S"):
        cells[name] = np.where(untyped, 9, cells[name])


def _lose_answers(rng: Generator, visits: Visits, cells: Columns) -> None:
    """Write each variable's own code for unknown. Tests are lost mostly to impairment."""
    untestable = np.interp(visits.severity, [1.5, 5], [0, 0.6])
    for row in parameter_rows("nacc_forms"):
        name, codes = row["name"], numbers(row["unknown"])
        if not len(codes):
            continue
        share = _UNKNOWN_SHARES.get(row["form"], 0.01 if row["form"][0] == "C" else 0.002)
        if row["form"] in ("A1", "A3"):
            lost = np.flatnonzero(visits.lasting_chance(rng, share))
        else:
            lost = np.flatnonzero(visits.chance(rng, share))
        column = cells[name].astype(float if name in ("HEIGHT", "NACCBMI") else np.int16)
        column[lost] = rng.choice(codes, len(lost))
        for too_impaired in {96, 996}.intersection(codes):
            column[visits.chance(rng, untestable)] = too_impaired
        cells[name] = column


def _total_what_is_left(rng: Generator, visits: Visits, cells: Columns) -> None:
    """Make derived columns agree with the answers that were lost."""
    unable = visits.chance(rng, np.interp(visits.severity, [1, 2, 5], [0.005, 0.04, 0.7]))
    cells["NOGDS"] = unable.astype(np.int16)
    for name in GDS_ITEMS:
        cells[name] = np.where(unable, 9, cells[name])
    answers = np.array([cells[name] for name in GDS_ITEMS])
    answered = (answers != 9).sum(axis=0)
    prorated = np.floor((answers == 1).sum(axis=0) * 15 / np.maximum(answered, 1) + 0.5)
    cells["NACCGDS"] = np.where(answered >= 12, prorated, 88)
    unmeasured = (cells["HEIGHT"] == 88.8) | (cells["WEIGHT"] == 888)
    cells["NACCBMI"] = np.where(unmeasured, 888.8, cells["NACCBMI"])
    for name in NPI_ITEMS:
        cells[f"{name}SEV"] = np.select(
            [cells[name] == 0, cells[name] == 9], [8, 9], cells[f"{name}SEV"]
        )
    for raw, adjusted in (("MOCATOTS", "NACCMOCA"), ("MOCBTOTS", "NACCMOCB")):
        cells[adjusted] = np.select(
            [cells[raw] == 88, cells["EDUC"] == 99], [88, 99], cells[adjusted]
        )


def _absent_forms(
    rng: Generator, visits: Visits, version: np.ndarray, telephone: np.ndarray
) -> Columns:
    """Return, for a form or for one variable of it, the visits at which it was not filled in."""
    returning = visits.slot > 0
    # Some who began on the old battery stayed on it in version 3.
    began_early = (version[visits.first] < 3) & (rng.random(len(visits.people)) < 0.25)
    old_battery = (version < 3) | ((version == 3) & began_early[visits.person])
    return {
        "A5": returning & (version == 3),
        "B1": telephone | visits.chance(rng, 0.02),
        "B5": visits.chance(rng, np.where(returning, 0.08, 0.05)),
        "B6": (telephone & (version < 3)) | visits.chance(rng, 0.02),
        "B7": visits.chance(rng, 0.025),
        "C1": telephone | ~old_battery,
        "C2": telephone | old_battery,
        "C1/C2": telephone,
        "C2T": ~telephone,
    }


def _new_columns(study: NaccStudy, cells: Columns, version: np.ndarray) -> Columns:
    """Return the columns that the new layout adds or codes differently."""
    dates, education = as_dates(study.when), cells["EDUC"]
    recent, earlier = cells["DEP2YRS"], cells["DEPOTHR"]
    return {
        "VISITDATE": dates,
        "frmdatea1": dates,
        "NACCEDULVL": np.where(education == 99, 9, np.digitize(education, [0, 12, 13, 16, 18, 20])),
        "NACCDEP": np.where((recent == 1) | (earlier == 1), 1, np.maximum(recent, earlier)),
        "PRIMLANG": np.where(cells["PRIMLANG"] == 4, 3, cells["PRIMLANG"]),
        "TOBAC30": np.where(cells["TOBAC100"] == 0, 8, cells["TOBAC30"]),
        "NACCALZP": np.where((version == 4) & (cells["NACCALZP"] == 7), 8, cells["NACCALZP"]),
    }
