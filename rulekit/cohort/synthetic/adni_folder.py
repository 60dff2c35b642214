"""A synthetic ADNI study as a download folder, in ADNI's own names, codes and visit rows."""

import re

import numpy as np
import polars as pl
from numpy.random import Generator
from polars import col, lit, when

from rulekit.cohort.synthetic.adni import FOUR, GO, ONE, PHASES, THREE, TWO, AdniStudy
from rulekit.cohort.synthetic.biomarkers import adni_amyloid_pet
from rulekit.cohort.synthetic.csv_tables import CsvFile, header, under_header
from rulekit.cohort.synthetic.disease import DEMENTIA, MCI, NORMAL
from rulekit.cohort.synthetic.instruments import CDR_BOXES, FAQ_ITEMS, GDS_ITEMS, NPI_ITEMS

DOWNLOADED = "12Nov2025"
CSF_LIMITS = {"ABETA": (200, 1700), "TAU": (80, 1300), "PTAU": (8, 120)}

_YES_IS_HEALTHY = ("GDSATIS", "GDSPIRIT", "GDHAPPY", "GDALIVE", "GDENERGY")
_NEUROBAT_NAMES = {
    "CATANIMSC": "ANIMALS",
    "CATVEGESC": "VEG",
    "TRAASCOR": "TRAILA",
    "TRABSCOR": "TRAILB",
    "DIGITSCOR": "WAIS",
    "BNTTOTAL": "BOSTON",
    "MINTTOTAL": "MINTTOTS",
    "DSPANFOR": "DIGIF",
    "DSPANFLTH": "DIGIFLEN",
    "DSPANBAC": "DIGIB",
    "DSPANBLTH": "DIGIBLEN",
}
_OTHER_SYSTEMS = {
    "MH3HEAD": 0.62,
    "MH5RESP": 0.22,
    "MH6HEPAT": 0.04,
    "MH7DERM": 0.31,
    "MH8MUSCL": 0.67,
    "MH10GAST": 0.45,
    "MH11HEMA": 0.09,
    "MH12RENA": 0.44,
    "MH13ALLE": 0.42,
    "MH17MALI": 0.23,
    "MH18SURG": 0.75,
}
_SCREENING = col("VISCODE2").is_in(["sc", "f"])
_BASELINE = col("VISCODE2") == "bl"
_PHASE = col("phase")


def adni_tables(study: AdniStudy, seed: int) -> dict[str, CsvFile]:
    """Return the download's tables by file name."""
    rng = np.random.default_rng([seed, 4])
    rows = _visit_rows(study)
    screening, from_screening = rows.filter(_SCREENING), rows.filter(~_BASELINE)
    from_baseline = rows.filter(~_SCREENING)
    full_npi = _PHASE.is_in([TWO, THREE]) & (col("month") % 12 == 0)
    tables = {
        "REGISTRY": rows,
        "DXSUM": _diagnosis(rows.filter(~_SCREENING | (_PHASE > GO)).drop_nulls("status")),
        "PTDEMOG": _demographics(rows.filter(_SCREENING | col("VISCODE").str.ends_with("init"))),
        "CDR": _cdr(from_screening),
        "MMSE": from_screening.with_columns(MMSCORE="NACCMMSE"),
        "GDSCALE": _gds(from_screening.drop_nulls("NACCGDS")),
        "FAQ": _faq(rng, from_baseline),
        "NPIQ": _npiq(rng, from_baseline.filter(~full_npi)),
        "NPI": _npi(rng, from_baseline.filter(full_npi)),
        "VITALS": _vitals(rng, rows),
        "MOCA": _moca(rng, from_baseline.drop_nulls("MOCATOTS")),
        "ADAS": from_baseline.with_columns(TOTSCORE="ADAS11", TOTAL13="ADAS13"),
        "NEUROBAT": _battery(rows),
        "MEDHIST": _history(rng, screening.filter(_PHASE <= TWO)),
        "MODHACH": _hachinski(screening.filter(_PHASE <= THREE)),
        "APOERES": _genotype(rows.filter(_BASELINE).drop_nulls("NACCNE4S")),
        "UWNPSYCHSUM": from_baseline.drop_nulls("ADNI_MEM"),
        "UPENNBIOMK_ROCHE_ELECSYS": _csf(from_baseline.drop_nulls("ABETA")),
    }
    tables["UCBERKELEY_AMY_6MM"] = adni_amyloid_pet(rng, from_baseline)
    return {
        f"{name}_{DOWNLOADED}.csv": CsvFile(under_header(table, header(name)), quoted=True)
        for name, table in tables.items()
    }


def recode(name: str, codes: dict[int, int] | dict[int, str]) -> pl.Expr:
    """Return a column under other codes or labels."""
    return col(name).replace_strict(codes)


def with_keys(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the keys that every ADNI file spells alike."""
    site, rid, month = (col(name).cast(pl.String) for name in ("SITE", "RID", "month"))
    return rows.with_columns(
        PHASE=recode("phase", dict(enumerate(PHASES))),
        PTID=site.str.zfill(3) + "_S_" + rid.str.zfill(4),
        VISCODE2=when(col("month") == 0).then(lit("bl")).otherwise("m" + month.str.zfill(2)),
        EXAMDATE="date",
        update_stamp=lit("2025-11-12 04:20:00.0"),
    )


def _visit_rows(study: AdniStudy) -> pl.DataFrame:
    """Return every visit, with a screening row before each baseline and for each failure."""
    visits = with_keys(study.visits).with_columns(VISCODE=_phase_code())
    failed = when(_PHASE == ONE).then(lit("f")).otherwise(lit("sc"))
    screening = pl.concat(
        [
            visits.filter(_BASELINE).drop("VISCODE").with_columns(VISCODE2=lit("sc")),
            with_keys(study.failures).with_columns(VISCODE2=failed),
        ]
    ).with_columns(
        EXAMDATE="screened",
        VISCODE=_PHASE.replace_strict({TWO: "v01", FOUR: "4_sc"}, default=col("VISCODE2")),
    )
    return pl.concat([screening, visits]).with_columns(
        VISDATE="EXAMDATE",
        USERDATE=col("EXAMDATE") + pl.duration(days=3),
        SITEID="SITE",
        ID=pl.int_range(1, pl.len() + 1),
    )


def _phase_code() -> pl.Expr:
    """Return VISCODE, which counts from the person's first visit in that phase."""
    months = col("month") - col("month").min().over("RID", "phase")
    year, rolled_over = ((months + 6) // 12).cast(pl.String), col("entry_phase") < _PHASE
    return (
        when(_PHASE <= GO)
        .then("VISCODE2")
        .when((months == 0) & rolled_over)
        .then(_PHASE.replace_strict({TWO: "v06", THREE: "init"}, default="4_init"))
        .when(months == 0)
        .then(_PHASE.replace_strict({TWO: "v03", THREE: "bl"}, default="4_bl"))
        .when(_PHASE == TWO)
        .then(when(months == 6).then(lit("v05")).otherwise("v" + year + "1"))
        .when(_PHASE == THREE)
        .then("y" + year)
        .otherwise("4_m" + months.cast(pl.String))
    )


def _run_of(table: str, first: str, count: int) -> list[str]:
    """Return ``count`` neighbouring columns. ADNI lists an instrument's items in NACC's order."""
    names = header(table)
    return names[names.index(first) :][:count]


def _or_not_collected(value: pl.Expr) -> pl.Expr:
    """Write -4 for a missing value in the early phases. The later ones leave a blank."""
    return value.fill_null(when(_PHASE <= TWO).then(-4))


def _diagnosis(rows: pl.DataFrame) -> pl.DataFrame:
    status, cause = col("status"), 2 - col("alzheimers")
    flags = {"DXNORM": status == NORMAL, "DXMCI": status == MCI}
    flags["DXAD"] = (status == DEMENTIA) & (cause == 1)
    flags["DXOTHDEM"] = (status == DEMENTIA) & (cause == 2)
    return rows.with_columns(
        *(
            _or_not_collected(when(flag & (_PHASE == ONE)).then(1)).alias(name)
            for name, flag in flags.items()
        ),
        DIAGNOSIS=recode("status", {NORMAL: 1, MCI: 2, DEMENTIA: 3}),
        DXMDUE=_or_not_collected(when(status == MCI).then(cause)),
        DXDDUE=_or_not_collected(when((status == DEMENTIA) & (_PHASE > ONE)).then(cause)),
    )


def _demographics(rows: pl.DataFrame) -> pl.DataFrame:
    race = recode("NACCNIHR", {1: "5", 2: "4", 3: "1", 4: "3", 5: "2", 6: "6"})
    return rows.with_columns(
        PTGENDER="SEX",
        PTDOB=col("born").dt.strftime("%m/%Y"),
        PTDOBYY=col("born").dt.year(),
        PTHAND=3 - col("HANDED"),
        PTMARRY=recode("MARISTAT", {1: 1, 2: 2, 3: 3, 5: 4}),
        PTEDUCAT="EDUC",
        PTHOME=recode("RESIDENC", {1: 1, 2: 5, 3: 6, 4: 7}),
        PTPLANG=col("PRIMLANG").clip(upper_bound=3),
        PTETHCAT=2 - col("HISPANIC"),
        PTRACCAT=when(_PHASE == FOUR).then(race.replace({"6": "4|5", "3": "9"})).otherwise(race),
    )


def _cdr(rows: pl.DataFrame) -> pl.DataFrame:
    boxes = dict(zip(_run_of("CDR", "CDMEMORY", 6), CDR_BOXES, strict=True))
    return rows.with_columns(
        **boxes, CDGLOBAL="CDRGLOB", CDRSB=when(_PHASE >= THREE).then("CDRSUM")
    )


def _gds(rows: pl.DataFrame) -> pl.DataFrame:
    answers = {
        name: 1 - col(item) if name in _YES_IS_HEALTHY else col(item)
        for name, item in zip(_run_of("GDSCALE", "GDSATIS", 15), GDS_ITEMS, strict=True)
    }
    return rows.with_columns(
        **answers, GDTOTAL="NACCGDS", GDUNABL=when(_PHASE > TWO).then(0).otherwise(-4)
    )


def _faq(rng: Generator, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the FAQ in its six codes, two of which are for a task that was never done."""
    answers = {}
    for name, item in zip(_run_of("FAQ", "FAQFINAN", 10), FAQ_ITEMS, strict=True):
        never_did = lit(pl.Series(rng.random(len(rows)) < 0.08)) & (col(item) <= 1)
        usual = recode(item, {0: 0, 1: 3, 2: 4, 3: 5})
        answers[name] = when(never_did).then(col(item) + 1).otherwise(usual)
    answers["FAQTOTAL"] = col("FAQTOTAL")
    confirmed_missing = when(_PHASE <= TWO).then(-1)
    return rows.with_columns(
        **{name: code.fill_null(confirmed_missing) for name, code in answers.items()}
    )


def _npiq(rng: Generator, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the NPI-Q, where 2 is not a symptom but "not applicable"."""
    columns = {"NPISCORE": pl.sum_horizontal(f"{item}SEV" for item in NPI_ITEMS)}
    for letter, item in zip("ABCDEFGHIJKL", NPI_ITEMS, strict=True):
        skipped = lit(pl.Series(rng.random(len(rows)) < 0.003)) & (col(item) == 0) & (_PHASE < FOUR)
        columns[f"NPI{letter}"] = when(skipped).then(2).otherwise(item)
        columns[f"NPI{letter}SEV"] = _or_not_collected(when(col(item) == 1).then(f"{item}SEV"))
    return rows.with_columns(**columns)


def _npi(rng: Generator, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the full NPI, where severity sits between frequency and distress."""
    severities = [name for name in header("NPI") if re.fullmatch(r"NPI[A-L]\d+B", name)]
    columns, totals = {}, {}
    for name, item in zip(severities, NPI_ITEMS, strict=True):
        frequency, distress = (lit(pl.Series(rng.integers(1, 5, len(rows)))) for _ in range(2))
        for suffix, value in zip("ABC", (frequency, col(f"{item}SEV"), distress), strict=True):
            columns[name[:-1] + suffix] = _or_not_collected(when(col(item) == 1).then(value))
        columns[name[:4]] = col(item)
        totals[f"{name[:4]}TOT"] = frequency * col(f"{item}SEV")
    return rows.with_columns(**columns, **totals).with_columns(
        NPITOTAL=pl.sum_horizontal(list(totals))
    )


def _vitals(rng: Generator, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the vital signs, in units that vary by row. Height is taken at screening only."""
    in_kg, in_cm, unweighed = (
        lit(pl.Series(rng.random(len(rows)) < p)) for p in (0.25, 0.25, 0.005)
    )
    weight = when(in_kg).then((col("WEIGHT") * 0.45359237).round(1)).otherwise("WEIGHT")
    height = when(in_cm).then((col("HEIGHT") * 2.54).round(1)).otherwise("HEIGHT")
    return rows.with_columns(
        VSWEIGHT=when(unweighed).then(-1).otherwise(weight),
        VSWTUNIT=1 + in_kg.cast(pl.Int8),
        VSHEIGHT=_or_not_collected(when(_SCREENING).then(height)),
        VSHTUNIT=_or_not_collected(when(_SCREENING).then(1 + in_cm.cast(pl.Int8))),
        VSBPSYS="BPSYS",
        VSBPDIA="BPDIAS",
        VSPULSE="HRATE",
    )


def _moca(rng: Generator, rows: pl.DataFrame) -> pl.DataFrame:
    """Return MoCA items that add up to the total, which only the later phases store."""
    plain = [*_run_of("MOCA", "TRAILS", 8), "DIGFOR", "DIGBACK", "REPEAT1", "REPEAT2"]
    plain += ["ABSTRAN", "ABSMEAS", *_run_of("MOCA", "DATE", 6)]
    hardness = rng.normal(size=(30, len(rows)))
    hardness[20:25] += 1.5  # Delayed recall goes first.
    earned = (hardness.argsort(axis=0).argsort(axis=0) < rows["MOCATOTS"].to_numpy()).astype(int)
    items = dict(zip(plain, earned[:20], strict=True))
    subtractions = np.array([0, 1, 3, 5])[earned[25:28].sum(axis=0)]
    for index in range(5):
        # 1 is free recall; 2 and 3 are recall with a cue, which earns nothing.
        items[f"DELW{index + 1}"] = np.where(
            earned[20 + index], 1, rng.choice([0, 2, 3], len(rows))
        )
        items[f"SERIAL{index + 1}"] = (subtractions > index).astype(int)
    items["LETTERS"] = rng.integers(0, 2, len(rows)) + 2 * (1 - earned[28])
    items["FFLUENCY"] = rng.integers(3, 11, len(rows)) + 8 * earned[29]
    return rows.hstack(pl.DataFrame(items)).with_columns(
        MOCA=when(_PHASE >= THREE).then("MOCATOTS")
    )


def _battery(rows: pl.DataFrame) -> pl.DataFrame:
    """Return NEUROBAT. Logical Memory is on the screening row, and the rest on the baseline's."""
    same = [*(f"AVTOT{trial}" for trial in range(1, 6)), "AVDEL30MIN", "CLOCKSCOR", "COPYSCOR"]
    names = _NEUROBAT_NAMES | {name: name for name in same}
    return rows.with_columns(
        **{
            name: _or_not_collected(when(~_SCREENING).then(source))
            for name, source in names.items()
        },
        LIMMTOTAL=_or_not_collected(when(~_BASELINE).then("LOGIMEM")),
        LDELTOTAL=_or_not_collected(when(~_BASELINE).then("MEMUNITS")),
    )


def _ever(name: str) -> pl.Expr:
    return (col(name) > 0).cast(pl.Int8)


def _history(rng: Generator, rows: pl.DataFrame) -> pl.DataFrame:
    """Return MEDHIST, in which a body system that is not modelled is noise."""
    systems = {
        name: (rng.random(len(rows)) < share).astype(int) for name, share in _OTHER_SYSTEMS.items()
    }
    return rows.hstack(pl.DataFrame(systems)).with_columns(
        MHPSYCH=_ever("PSYCDIS"),
        MH2NEURL=_ever("NCOTHR"),
        MH4CARD=_ever("HYPERTEN"),
        MH9ENDO=_ever("DIABETES"),
        MH14ALCH=_ever("ALCOHOL"),
        MH15DRUG=_ever("ABUSOTHR"),
        MH16SMOK="TOBAC100",
        MH16BSMOK=when(col("TOBAC100") == 1).then("SMOKYRS").otherwise(-4),
    )


def _hachinski(rows: pl.DataFrame) -> pl.DataFrame:
    points = dict.fromkeys(_run_of("MODHACH", "HMONSET", 8), lit(0))
    points |= {"HMHYPERT": _ever("HYPERTEN"), "HMSTROKE": 2 * _ever("CBSTROKE")}
    return rows.with_columns(**points).with_columns(HMSCORE=pl.sum_horizontal(list(points)))


def _genotype(rows: pl.DataFrame) -> pl.DataFrame:
    genotypes = {0: "3/3", 1: "2/3", 2: "2/2", 10: "3/4", 11: "2/4", 20: "4/4"}
    return rows.with_columns(GENOTYPE=(10 * col("NACCNE4S") + col("e2")).replace_strict(genotypes))


def _csf(rows: pl.DataFrame) -> pl.DataFrame:
    above = col("ABETA") > CSF_LIMITS["ABETA"][1]
    return rows.with_columns(
        ABETA42="ABETA",
        TAU=col("TAU").clip(*CSF_LIMITS["TAU"]),
        PTAU=col("PTAU").clip(*CSF_LIMITS["PTAU"]),
        COMMENT=when(above).then(lit("ABETA42 above 1700, extrapolated")),
    )
