"""Synthetic scans and samples, each dated near a visit but seldom on it."""

import numpy as np
import polars as pl
from numpy.random import Generator

from rulekit.cohort.synthetic.csv_tables import CsvFile, as_frame, header, under_header
from rulekit.cohort.synthetic.disease import Columns, as_dates, in_parts
from rulekit.cohort.synthetic.instruments import draw_scores
from rulekit.cohort.synthetic.nacc import NaccStudy

_CENTILOIDS = {"AV45": (188.22, -189.16), "FBB": (157.15, -151.87)}
"""The slope and intercept that turn each tracer's uptake ratio into centiloids."""
_DAYS_FROM_VISIT = (-90, 30)
_ASSAYS = {1: 0.2, 2: 0.72, 8: 0.08}
_CSF = {
    "CSFABETA": ("ABETA", "CSFABMD", {1: 0.62, 2: 0.22, 8: 0.9}, 2000),
    "CSFPTAU": ("PTAU", "CSFPTMD", {1: 2.4, 2: 1.4, 8: 1.0}, 500),
    "CSFTTAU": ("TAU", "CSFTTMD", {1: 1.5, 2: 0.3, 8: 1.0}, 2500),
}
"""The measure that is drawn, the column of its assay, each assay's scale, and NACC's ceiling."""


def nacc_biomarkers(study: NaccStudy, seed: int) -> dict[str, CsvFile]:
    """Return NACC's CSF, MRI and amyloid PET files. Far more people are in them than really are."""
    rng = np.random.default_rng([seed, 6])
    visits = study.visits
    wanted = {"ABETA", "PTAU", "TAU", "Hippocampus", "WholeBrain", "AV45"}
    truth = draw_scores(rng, visits, study.domains, wanted)
    files = {
        "fcsf": ("NACC_CSF", 0.55, _csf(rng, study, truth)),
        "mri": ("NACC_MRI", 0.75, _mri(rng, study, truth)),
        "scan_amyloidpetgaain": ("NACC_PET", 0.6, _pet(rng, study, truth)),
    }
    consent = rng.random(len(visits.people))[visits.person]  # the keenest have all three
    tables = {}
    for name, (kind, share, columns) in files.items():
        made = (consent < share) & visits.chance(rng, np.where(visits.slot == 0, 0.95, 0.25))
        rows = as_frame({key: study.values[key] for key in ("NACCID", "NACCADC")} | columns)
        rows = rows.filter(made).with_columns(NACCID=nacc_identifier())
        tables[f"investigator_{name}_nacc_synthetic.csv"] = CsvFile(
            under_header(rows, header(kind))
        )
    return tables


def nacc_identifier() -> pl.Expr:
    """Return NACCID as NACC writes it, from its number."""
    return pl.format("NACC{}", pl.col("NACCID").cast(pl.String).str.zfill(6))


def adni_amyloid_pet(rng: Generator, rows: pl.DataFrame) -> pl.DataFrame:
    """Return UCBERKELEY_AMY_6MM, for the visits that have an uptake ratio."""
    rows = rows.filter(pl.coalesce(*_CENTILOIDS).is_not_null())
    days = pl.Series(rng.integers(*_DAYS_FROM_VISIT, len(rows)) // 3)
    return rows.with_columns(
        SCANDATE=pl.col("EXAMDATE") + pl.duration(days=pl.lit(days)),
        qc_flag=pl.Series(np.where(rng.random(len(rows)) < 0.01, 0, 2)),
        TRACER=pl.when(pl.col("AV45").is_null()).then(pl.lit("FBB")).otherwise(pl.lit("FBP")),
        SUMMARY_SUVR=pl.coalesce(*_CENTILOIDS),
        CENTILOIDS=pl.coalesce(
            a * pl.col(name) + b for name, (a, b) in _CENTILOIDS.items()
        ).round(),
    )


def _dates(rng: Generator, study: NaccStudy) -> np.ndarray:
    return as_dates(study.when) + rng.integers(*_DAYS_FROM_VISIT, len(study.when)).astype("m8[D]")


def _csf(rng: Generator, study: NaccStudy, truth: Columns) -> Columns:
    visits = study.visits
    assay = rng.choice(list(_ASSAYS), len(visits.people), p=list(_ASSAYS.values()))[visits.person]
    columns = in_parts(_dates(rng, study), "CSFLPYR", "CSFLPMO", "CSFLPDY")
    for name, (measure, method, scales, ceiling) in _CSF.items():
        scale = np.select([assay == code for code in scales], list(scales.values()))
        columns |= {name: np.clip(truth[measure] * scale, 1, ceiling).round(1), method: assay}
    return columns


def _mri(rng: Generator, study: NaccStudy, truth: Columns) -> Columns:
    visits, dates = study.visits, _dates(rng, study)
    size = 0.94 + 0.12 * visits.people.male[visits.person] + 0.07 * visits.noise(rng, 0.99)
    lesions = np.exp(1.3 + 0.05 * (visits.age - 72) + 0.9 * visits.noise(rng, 0.95)).clip(max=150)
    volumes = {
        "NACCICV": (1380 * size, 9999.999),
        "NACCBRNV": (truth["WholeBrain"] / 1000 * size**0.8, 9999.999),
        "HIPPOVOL": (truth["Hippocampus"] * 0.00088 * size**0.8, 88.8888),
        "WMHVOL": (lesions, 8888.8888),
    }
    segmented = visits.chance(rng, 0.92)
    return {
        **in_parts(dates, "MRIYR", "MRIMO", "MRIDY"),
        **{name: np.where(segmented, cc.round(3), code) for name, (cc, code) in volumes.items()},
        "NACCMVOL": segmented,
        "NACCVNUM": study.values["NACCVNUM"],
        "NACCMRDY": (dates - as_dates(study.when)).astype(int),
    }


def _pet(rng: Generator, study: NaccStudy, truth: Columns) -> Columns:
    slope, intercept = _CENTILOIDS["AV45"]
    return {
        "SCANDATE": _dates(rng, study),
        "TRACER": np.full(len(study.when), 3),
        "AMYLOID_STATUS": truth["AV45"] > 1.11,
        "CENTILOIDS": np.rint(slope * truth["AV45"] + intercept),
        "GAAIN_SUMMARY_SUVR": truth["AV45"].round(3),
    }
