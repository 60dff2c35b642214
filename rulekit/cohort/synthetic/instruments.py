"""What is measured at a visit, complete and under NACC's names where NACC has the measure.

A domain (memory, daily function, mood and so on) is severity seen through the person's own
make-up. Items and scores read one domain each, which is what correlates them.
"""

from collections.abc import Collection
from statistics import NormalDist

import numpy as np
from numpy.random import Generator

from rulekit.cohort.synthetic.csv_tables import numbers, parameter_rows
from rulekit.cohort.synthetic.disease import DEMENTIA, NORMAL, Columns, Visits

CDR_BOXES = ("MEMORY", "ORIENT", "JUDGMENT", "COMMUN", "HOMEHOBB", "PERSCARE")
_DOMAINS = {row["name"]: row["domain"] for row in parameter_rows("items")}
FAQ_ITEMS = [name for name in _DOMAINS if _DOMAINS[name] == "function" and name != "INDEPEND"]
NPI_ITEMS = [name for name in _DOMAINS if _DOMAINS[name] == "behaviour" and name != "COMPORT"]
GDS_ITEMS = [name for name in _DOMAINS if _DOMAINS[name] in ("mood", "complaint")]
_CDR_LEVELS = np.array([0, 0.5, 1, 2, 3], dtype=np.float32)
_ANCHORS = {"best": -3.0, "normal": -1.0, "mci": 0.5, "dementia": 2.0, "severe": 4.5}


def draw_domains(rng: Generator, visits: Visits) -> Columns:
    """Return each domain at each visit, on the scale of severity. The reported ones come first."""
    severity, count = visits.severity, len(visits.people)
    # A few informants are far off, which is why even normal v dementia is not clear-cut.
    slant = rng.normal(0, np.where(rng.random(count) < 0.12, 1.05, 0.2))[visits.person]
    slant += 0.17 * visits.noise(rng, 0)
    # Some notice almost nothing.
    slant -= visits.lasting_chance(rng, 0.045) * np.clip(severity, 0, 2)
    # The clinician who makes the diagnosis also scores the CDR.
    judged = 0.2 * (visits.status != NORMAL) + 0.1 * (visits.status == DEMENTIA)
    reported = np.maximum(severity, 0.25 * severity - 0.1) + slant
    unwell = np.interp(severity, [-1, 0.5, 1.5], [0, 0.42, 0.55])
    low_mood = visits.noise(rng, 0.65)
    atypical = ~visits.people.alzheimers[visits.person] * np.clip(severity, 0, 1.5)
    troubled = np.interp(severity + slant, [-1, 0.5, 2, 5], [-0.8, 0.3, 1.3, 2]) + 0.3 * atypical
    return {
        "cdr": reported + judged + 0.1 * visits.noise(rng, 0.3),
        "function": reported + 0.36 * visits.noise(rng, 0.6),
        "behaviour": troubled + 0.3 * low_mood + 0.8 * visits.noise(rng, 0.6),
        "mood": unwell + low_mood,
        "complaint": np.interp(severity, [-1, 0.4, 1.5, 4], [0, 1.1, 1.1, 0.7]) + 0.45 * low_mood,
        **_tested_domains(rng, visits),
    }


def _tested_domains(rng: Generator, visits: Visits) -> Columns:
    """Return the domains of tests and biomarkers, which also foretell the pace of decline."""
    people, person, severity = visits.people, visits.person, visits.severity
    fast = np.log(people.pace / 0.11)[person]
    older = (visits.age - 72) / 10
    ability = severity + 0.1 * older - 0.04 * (people.education[person] - 15.5)
    ability += 0.08 * fast + 0.42 * visits.noise(rng, 0.8)
    amyloid = np.where(people.alzheimers[person], 1.7 + 0.15 * severity, -1.0)
    return {
        "global": ability + 0.2 * visits.noise(rng, 0.5),
        "memory": ability + 0.17 * fast + 0.4 * visits.noise(rng, 0.7),
        "executive": ability + 0.15 * older + 0.5 * visits.noise(rng, 0.7),
        "language": ability + 0.5 * visits.noise(rng, 0.7),
        "atrophy": severity + 0.4 * older + 0.25 * fast + 0.6 * visits.noise(rng, 0.98),
        "amyloid": amyloid + 0.02 * visits.years + 0.7 * visits.noise(rng, 0.97),
        "tau": 0.45 * (severity + amyloid) + 0.2 * fast + 1.1 * visits.noise(rng, 0.97),
    }


def draw_items(rng: Generator, visits: Visits, domains: Columns) -> Columns:
    """Return the CDR, FAQ, NPI-Q and GDS by a graded response model, with their totals.

    An absent symptom has severity 0, and a GDS item is 1 for the depressed answer.
    """
    items: Columns = {}
    for row in parameter_rows("items"):
        signal = float(row["loading"]) * domains[row["domain"]]
        # The boxes agree about who is normal, but much less about the stage of dementia.
        scatter = np.clip(0.22 * signal, 1, 2.2) if row["name"] in CDR_BOXES else 1
        response = signal + scatter * visits.noise(rng, 0.4)
        cuts = numbers(row["cuts"])
        grade = (response > cuts[:, None]).sum(axis=0, dtype=np.int16)
        items[row["name"]] = _CDR_LEVELS[grade] if len(cuts) == len(_CDR_LEVELS) - 1 else grade
    items["INDEPEND"] += 1  # NACC codes it from 1.
    for name in NPI_ITEMS:
        items[f"{name}SEV"], items[name] = items[name], np.minimum(items[name], 1)
    boxes = np.array([items[name] for name in CDR_BOXES])
    items["CDRSUM"], items["CDRGLOB"] = boxes.sum(axis=0), global_cdr(boxes)
    items["FAQTOTAL"] = np.sum([items[name] for name in FAQ_ITEMS], axis=0)
    items["NACCGDS"] = np.sum([items[name] for name in GDS_ITEMS], axis=0)
    return items


def global_cdr(boxes: np.ndarray) -> np.ndarray:
    """Return the global CDR by Morris's 1993 rules, from six rows of boxes with memory first."""
    memory, others = boxes[0], boxes[1:]
    above, below = (others > memory).sum(axis=0), (others < memory).sum(axis=0)
    side = np.where(above >= 3, others > memory, others < memory)
    levels = _CDR_LEVELS[:, None]
    votes = np.array([((others == level) & side).sum(axis=0) for level in _CDR_LEVELS])
    majority = _CDR_LEVELS[np.argmax(votes - np.abs(levels - memory) / 10, axis=0)]
    outvoted = (np.maximum(above, below) >= 3) & (np.minimum(above, below) < 2)
    return np.select(
        [memory == 0, memory == 0.5],
        [0.5 * (above >= 2), np.where((others >= 1).sum(axis=0) >= 3, 1, 0.5)],
        np.maximum(np.where(outvoted, majority, memory), 0.5),
    )


def draw_scores(
    rng: Generator, visits: Visits, domains: Columns, wanted: Collection[str] | None = None
) -> Columns:
    """Return test scores and biomarkers: all of them, or those that are ``wanted``."""
    scores = {}
    for row in parameter_rows("scores"):
        if wanted is None or row["name"] in wanted:
            curve = [float(row[anchor]) for anchor in _ANCHORS]
            score = np.interp(domains[row["domain"]], list(_ANCHORS.values()), curve)
            lasting = 0.96 if row["domain"] in ("atrophy", "amyloid", "tau") else 0.4
            score += float(row["noise"]) * visits.noise(rng, lasting)
            score = np.clip(score, float(row["low"]), float(row["high"]))
            scores[row["name"]] = score.round(int(row["decimals"]))
    return scores


def draw_physical(rng: Generator, visits: Visits) -> Columns:
    """Return height in inches, weight in pounds, the BMI they give, pressure and pulse."""
    male, older = visits.people.male[visits.person], visits.age - 72
    height = (63.4 + 5.5 * male + 2.7 * visits.noise(rng, 0.99)).round(1)
    build = 0.17 * visits.noise(rng, 0.96) - 0.002 * older - 0.01 * visits.severity
    weight = np.clip(np.rint(26.9 * np.exp(build) * height**2 / 703), 75, 400)
    pressure = visits.noise(rng, 0.5)
    diastolic = 75.5 - 0.12 * older + 5.5 * pressure + 8.7 * visits.noise(rng, 0.5)
    return {
        "HEIGHT": height,
        "WEIGHT": weight,
        "NACCBMI": (703 * weight / height**2).round(1),
        "BPSYS": np.clip(np.rint(134 + 0.35 * older + 18 * pressure), 80, 230),
        "BPDIAS": np.clip(np.rint(diastolic), 40, 140),
        "HRATE": np.clip(np.rint(68.5 + 10.7 * visits.noise(rng, 0.55)), 36, 160),
    }


def draw_traits(rng: Generator, visits: Visits) -> Columns:
    """Return each person's background and history, with NACC's skip codes, one element a person.

    Most are noise. Some lean a little on age or on severity at entry.
    """
    people = visits.people
    older, worse = (people.age - 72) / 10, people.severity - 0.3
    traits: Columns = {}
    for row in parameter_rows("traits"):
        shares = numbers(row["shares"])
        cuts = [NormalDist().inv_cdf(share) for share in np.cumsum(shares)[:-1] / shares.sum()]
        lean = float(row["age"]) * older + float(row["severity"]) * worse
        liability = (rng.standard_normal(len(people)) + lean) / np.sqrt(1 + lean.var())
        codes = numbers(row["codes"]).astype(np.int16)[np.digitize(liability, cuts)]
        if row["parent"]:
            codes[traits[row["parent"]] == 0] = int(row["skip"])
        traits[row["name"]] = codes
    smoked_for = np.clip(np.rint(rng.gamma(2.2, 10, len(people))), 1, np.floor(people.age) - 19)
    traits["SMOKYRS"] = np.where(traits["TOBAC100"] == 1, smoked_for, 88)
    traits["QUITSMOK"] = np.where(traits["TOBAC100"] > traits["TOBAC30"], 18 + smoked_for, 888)
    return traits
