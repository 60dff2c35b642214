"""The synthetic cohorts, as files in the real formats and as the built-in cohorts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args

from rulekit.cohort.cohort import Cohort
from rulekit.cohort.read import read_cohort
from rulekit.cohort.synthetic.adni import AdniStudy, draw_adni
from rulekit.cohort.synthetic.adni_folder import adni_tables
from rulekit.cohort.synthetic.adnimerge import adnimerge_tables, tadpole_tables
from rulekit.cohort.synthetic.biomarkers import nacc_biomarkers
from rulekit.cohort.synthetic.csv_tables import CsvFile
from rulekit.cohort.synthetic.nacc import draw_nacc
from rulekit.cohort.synthetic.nacc_file import Layout, nacc_table
from rulekit.cohort.visits import SYNTHETIC
from rulekit.errors import InputError, unknown_name

Name = Literal["nacc", "adni", "adnimerge", "tadpole"]

DEFAULT_PEOPLE = 4000
_FEWEST_PEOPLE, _MOST_PEOPLE = 100, 200_000
_ADNI_SHARE, _ADNI_MOST = 0.375, 3000
_NACC_FILE = "investigator_nacc_synthetic.csv"
_README = f"""\
rulekit demo data: {SYNTHETIC}

Nobody in these files exists. `rulekit demo-data` drew them from a model, and nothing measured on
them is a finding about Alzheimer's disease. Each table ends with a column {SYNTHETIC}; keep it,
because it is how rulekit knows to label the results.

{_NACC_FILE}   a NACC investigator file
investigator_*_nacc_synthetic.csv its CSF, MRI and amyloid PET; name this folder to read them too
adni/                             an ADNI download folder
adnimerge/                        the same ADNI people as ADNIMERGE
tadpole/                          the same ADNI people as TADPOLE's D1_D2, D3 and D4
"""


def write_demo_data(
    folder: str | Path, *, people: int = DEFAULT_PEOPLE, seed: int = 0, layout: Layout = "legacy"
) -> list[Path]:
    """Write every synthetic file under ``folder``, and return their paths.

    ``people`` is NACC's size. ADNI enrols three for every eight of them, up to its real 3,000.
    Earlier synthetic files are replaced. If any other file is in the way, nothing is written.
    """
    people = _checked_size(people, seed)
    if layout not in get_args(Layout):
        raise unknown_name("NACC layout", layout, get_args(Layout))
    adni = _adni_study(people, seed)
    by_folder = {
        "": _nacc_tables(people, seed, layout, filler=True),
        "adni": adni_tables(adni, seed),
        "adnimerge": adnimerge_tables(adni),
        "tadpole": tadpole_tables(adni, seed),
    }
    writers: dict[Path, Callable[[Path], object]] = {
        Path(folder, subfolder, name): table.write
        for subfolder, tables in by_folder.items()
        for name, table in tables.items()
    }
    writers[Path(folder, "README.txt")] = partial(Path.write_text, data=_README, encoding="utf-8")
    try:
        for path in writers:
            _refuse_to_replace_real(path)
        for path, write in writers.items():
            _write_whole(path, write)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error}. Name another folder.") from error
    return list(writers)


def synthetic_cohort(name: Name, *, people: int | None = None, seed: int = 0) -> Cohort:
    """Return a built-in cohort, read from temporary files by the ordinary readers.

    Its visits are those that ``write_demo_data`` gives for the same ``people`` and ``seed``. To be
    quick it leaves out NACC's unmodelled columns and most of TADPOLE's imaging regions.

    Examples
    --------
    >>> cohort = synthetic_cohort("adni", people=200)
    >>> cohort.name, cohort.synthetic, len(cohort.people)
    ('ADNI', True, 75)
    """
    if name not in get_args(Name):
        raise unknown_name("synthetic cohort", name, get_args(Name))
    people = _checked_size(people, seed)
    if name == "nacc":
        return _read_back(_nacc_tables(people, seed, "legacy", filler=False))
    study = _adni_study(people, seed)
    if name == "tadpole":
        return _read_back(tadpole_tables(study, seed, wide=False), "TADPOLE_D1_D2.csv")
    return _read_back(adni_tables(study, seed) if name == "adni" else adnimerge_tables(study))


def synthetic_outcomes(*, people: int | None = None, seed: int = 0) -> Cohort:
    """Return D4: the later visits of the built-in TADPOLE cohort of the same size and seed."""
    study = _adni_study(_checked_size(people, seed), seed)
    return _read_back(tadpole_tables(study, seed, wide=False), "TADPOLE_D4.csv")


def _read_back(tables: dict[str, CsvFile], only: str = "") -> Cohort:
    with TemporaryDirectory(prefix="rulekit-") as folder:
        for name in [only] if only else tables:
            replace(tables[name], quoted=False).write(Path(folder, name))  # quotes slow the reading
        return read_cohort(Path(folder, only))


def _nacc_tables(people: int, seed: int, layout: Layout, *, filler: bool) -> dict[str, CsvFile]:
    study = draw_nacc(people, seed)
    return {
        _NACC_FILE: nacc_table(study, seed, layout, filler=filler),
        **nacc_biomarkers(study, seed),
    }


def _adni_study(people: int, seed: int) -> AdniStudy:
    return draw_adni(min(round(people * _ADNI_SHARE), _ADNI_MOST), seed)


def _checked_size(people: int | None, seed: int) -> int:
    people = DEFAULT_PEOPLE if people is None else people
    if not _FEWEST_PEOPLE <= people <= _MOST_PEOPLE:
        raise InputError(
            f"Cannot make a synthetic cohort of {people:,} people. "
            f"Ask for {_FEWEST_PEOPLE} to {_MOST_PEOPLE:,}."
        )
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give 0 or more.")
    return people


def _refuse_to_replace_real(path: Path) -> None:
    """Raise unless ``path`` is free or its first line ends with the synthetic mark."""
    if path.exists():
        with path.open("rb") as file:
            if not file.readline().rstrip(b'"\r\n').endswith(SYNTHETIC.encode()):
                raise InputError(
                    f"{path} exists and is not synthetic, so nothing was written. "
                    "Name an empty folder."
                )


def _write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """Write beside ``path`` and then move, so that an interruption leaves no short file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        draft = Path(scratch, path.name)
        write(draft)
        draft.replace(path)
