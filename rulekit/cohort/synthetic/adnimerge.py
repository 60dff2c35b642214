"""A synthetic ADNI study as ADNIMERGE and as the TADPOLE challenge's files."""

from datetime import date

import numpy as np
import polars as pl
from polars import col, lit, when

from rulekit.cohort.synthetic.adni import FOUR, ONE, PHASES, THREE, AdniStudy
from rulekit.cohort.synthetic.adni_folder import CSF_LIMITS, DOWNLOADED, recode, with_keys
from rulekit.cohort.synthetic.csv_tables import CsvFile, header, parameter_rows, under_header
from rulekit.cohort.synthetic.disease import DEMENTIA, MCI, NORMAL

_RACES = {
    1: "White",
    2: "Black",
    3: "Am Indian/Alaskan",
    4: "Hawaiian/Other PI",
    5: "Asian",
    6: "More than one",
}
_RENAMED = {
    "COLPROT": "PHASE",
    "VISCODE": "VISCODE2",
    "PTEDUCAT": "EDUC",
    "APOE4": "NACCNE4S",
    "CDRSB": "CDRSUM",
    "MMSE": "NACCMMSE",
    "LDELTOTAL": "MEMUNITS",
    "DIGITSCOR": "WAIS",
    "TRABSCOR": "TRAILB",
    "FAQ": "FAQTOTAL",
    "MOCA": "MOCATOTS",
    "Month": "month",
    "M": "month",
}
_DXCHANGE = {
    "NL": 1,
    "MCI": 2,
    "Dementia": 3,
    "NL to MCI": 4,
    "MCI to Dementia": 5,
    "NL to Dementia": 6,
    "MCI to NL": 7,
    "Dementia to MCI": 8,
    "Dementia to NL": 9,
}
_FORECAST_WINDOW = (date(2018, 1, 1), date(2019, 12, 31))
_FEW_REGIONS = 8


def adnimerge_tables(study: AdniStudy) -> dict[str, CsvFile]:
    """Return ADNIMERGE by its file name. Like the real one, it stops before ADNI4."""
    rows = under_header(_merged(study), header("ADNIMERGE"))
    return {f"ADNIMERGE_{DOWNLOADED}.csv": CsvFile(rows, quoted=True)}


def tadpole_tables(study: AdniStudy, seed: int, *, wide: bool = True) -> dict[str, CsvFile]:
    """Return D1_D2 (visits before ADNI3), D3 and D4 (visits in 2018 and 2019) by file name.

    Without ``wide``, each appended imaging table keeps only its first few regions.
    """
    merged = _merged(study)
    continuing = merged.filter(col("phase") == THREE)["RID"].implode()
    history = _with_changes(merged.filter(col("phase") < THREE)).with_columns(
        D1=lit(1), D2=col("RID").is_in(continuing).cast(pl.Int8)
    )
    regions = _regions(history, seed, wide)
    csf = {f"{name}_UPENNBIOMK9_04_19_17": col(name) for name in CSF_LIMITS}
    appended = [*regions.columns, *csf]
    # Where a value is missing, the leading columns are empty and the appended ones hold a space.
    leading = col(header("TADPOLE_D1_D2")).cast(pl.String).fill_null("")
    rows = history.select(leading, **csf).hstack(regions)
    latest = rows.filter((col("D2") == "1") & col("RID").is_last_distinct())
    cross_sectional = [name for name in appended if "_UCSFFSX_" in name]
    future = merged.filter(col("date").is_between(*_FORECAST_WINDOW), col("entry_phase") < THREE)
    return {
        "TADPOLE_D1_D2.csv": CsvFile(
            under_header(rows, header("TADPOLE_D1_D2") + appended), missing=" "
        ),
        "TADPOLE_D3.csv": CsvFile(
            under_header(latest, header("TADPOLE_D3") + cross_sectional), missing=" "
        ),
        "TADPOLE_D4.csv": CsvFile(under_header(_outcomes(future), header("TADPOLE_D4"))),
    }


def _merged(study: AdniStudy) -> pl.DataFrame:
    """Return each visit under ADNIMERGE's names, with the copies of its baseline."""
    rows = with_keys(study.visits.filter(col("phase") < FOUR))
    start = col("date").first().over("RID")
    years = (col("date") - start).dt.total_days() / 365.25
    forgetting = col("AVTOT5") - col("AVDEL30MIN")
    scanned, early = col("ICV").is_not_null(), col("entry_phase") == ONE
    rows = rows.with_columns(
        **_RENAMED,
        **{name: _censored(name, *limits) for name, limits in CSF_LIMITS.items()},
        ORIGPROT=recode("entry_phase", dict(enumerate(PHASES))),
        DX=recode("status", {NORMAL: "CN", MCI: "MCI", DEMENTIA: "Dementia"}),
        AGE=((start - col("born")).dt.total_days() / 365.25).round(1),
        PTGENDER=recode("SEX", {1: "Male", 2: "Female"}),
        PTETHCAT=recode("HISPANIC", {0: "Not Hisp/Latino", 1: "Hisp/Latino"}),
        PTRACCAT=recode("NACCNIHR", _RACES),
        PTMARRY=recode("MARISTAT", {1: "Married", 2: "Widowed", 3: "Divorced", 5: "Never married"}),
        RAVLT_immediate=pl.sum_horizontal(f"AVTOT{trial}" for trial in range(1, 6)),
        RAVLT_learning=col("AVTOT5") - col("AVTOT1"),
        RAVLT_forgetting=forgetting,
        RAVLT_perc_forgetting=when(col("AVTOT5") > 0)
        .then(100 * forgetting / col("AVTOT5"))
        .round(4),
        FLDSTRENG=when(scanned & early)
        .then(lit("1.5 Tesla MRI"))
        .when(scanned)
        .then(lit("3 Tesla MRI")),
        FSVERSION=when(scanned).then(lit("Cross-Sectional FreeSurfer (5.1)")),
        Years_bl=years.round(5),
        Month_bl=(12 * years).round(4),
    )
    copies = [name for name in header("ADNIMERGE") if name.lower().endswith("_bl")]
    return rows.with_columns(
        col(name[:-3]).first().over("RID").alias(name) for name in copies if name not in rows
    )


def _censored(name: str, low: int, high: int) -> pl.Expr:
    value = col(name)
    within = when(value > high).then(lit(f">{high}")).otherwise(value.cast(pl.String))
    return when(value < low).then(lit(f"<{low}")).otherwise(within)


def _with_changes(rows: pl.DataFrame) -> pl.DataFrame:
    """Spell the diagnosis in the old way, as a change from the one before."""
    now = col("DX").replace("CN", "NL")
    before = now.forward_fill().shift().over("RID")
    rows = rows.with_columns(DX=when(before != now).then(before + " to " + now).otherwise(now))
    return rows.with_columns(DXCHANGE=col("DX").replace_strict(_DXCHANGE))


def _regions(rows: pl.DataFrame, seed: int, wide: bool) -> pl.DataFrame:
    """Return regional imaging measures under made-up region names. Most carry little signal."""
    _, person = np.unique(rows["RID"].to_numpy(), return_inverse=True)
    columns = []
    for index, block in enumerate(parameter_rows("tadpole")):
        rng = np.random.default_rng([seed, 5, index])
        domain = rows[block["domain"]].to_numpy()
        taken = np.where(rows[block["scan"]].is_null().to_numpy(), np.nan, 1)
        for region in range(int(block["columns"]) if wide else _FEW_REGIONS):
            z = float(block["signal"]) * 2 * rng.random() ** 2 * domain
            z = z + rng.normal(0, 0.9, person.max() + 1)[person] + rng.normal(0, 0.3, len(rows))
            values = (taken * (float(block["mean"]) + float(block["spread"]) * z)).round(3)
            name = f"ROI{region + 1}_{block['stem']}"
            columns.append(pl.Series(name, values, dtype=pl.Float32, nan_to_null=True))
    return pl.DataFrame(columns)


def _outcomes(rows: pl.DataFrame) -> pl.DataFrame:
    """Return visits as D4 has them, with the ventricles as a share of intracranial volume."""
    return rows.with_columns(
        CognitiveAssessmentDate="date",
        Diagnosis=col("DX").replace("Dementia", "AD"),
        ScanDate=when(col("ICV").is_not_null()).then("date"),
        Ventricles=(col("Ventricles") / col("ICV")).round(6),
    )
