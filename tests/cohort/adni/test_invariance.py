"""Seeded downloads, with duplicates, rollovers and gaps, written in ways that must not matter."""

from datetime import date, timedelta
from random import Random

import pytest
from pandas.testing import assert_frame_equal

from tests.cohort.adni.downloads import HEADERS, assert_same, read, row, write

CELLS = {
    "DXSUM": {"DIAGNOSIS": [1, 2, 3], "DXDDUE": [1, 2]},
    "CDR": {"CDMEMORY": [0, 0.5, 1], "CDHOME": [0, 1, 2]},
    "FAQ": {"FAQFINAN": [0, 4, 5], "FAQTV": [0, 5]},
    "GDSCALE": {"GDSATIS": [0, 1], "GDTOTAL": [0, 3, 9]},
    "NPIQ": {"NPIA": [0, 1], "NPIASEV": [1, 2, 3]},
    "VITALS": {"VSWEIGHT": [70, 90], "VSWTUNIT": [1, 2], "VSHEIGHT": [60, 70], "VSHTUNIT": [1]},
    "PTDEMOG": {"PTGENDER": [1, 2], "PTMARRY": [1, 2], "PTDOB": ["02/1931", "11/1940"]},
    "APOERES": {"GENOTYPE": ["2/4", "3/3", "4/4"]},
}
LABELS = {
    "DIAGNOSIS": {1: "CN", 2: "MCI", 3: "Dementia"},
    "FAQFINAN": {0: "Normal (0)", 4: "Requires assistance (2)", 5: "Dependent (3)"},
    "GDSATIS": {0: "No(1)", 1: "Yes(0)"},
    "NPIA": {0: "No", 1: "Yes"},
    "PTGENDER": {1: "Male", 2: "Female"},
    "VSWTUNIT": {1: "pounds", 2: "kilograms"},
}
SCHEDULE = [
    ("ADNI2", "v01", "sc", -30),
    ("ADNI2", "v03", "bl", 0),
    ("ADNI2", "uns1", "uns1", 50),
    ("ADNI2", "v11", "m12", 370),
    ("ADNI3", "init", "sc", 1500),
    ("ADNI3", "y1", "m60", 1850),
    ("ADNI3", "y2", "", 2200),
]
SEEDS = range(2)


def draw(seed):
    random = Random(seed)
    tables = {name: [] for name in CELLS}
    for rid in random.sample(range(3000, 6000), 12):
        start = date(2012, 1, 1) + timedelta(random.randrange(700))
        for phase, code, code2, days in SCHEDULE:
            for name, choices in CELLS.items():
                for _ in range(random.choice([0, 1, 1, 1, 2])):
                    cells = {key: random.choice([*each, -4]) for key, each in choices.items()}
                    day = start + timedelta(days + random.randrange(2) * (name != "PTDEMOG"))
                    stamp = f"202{random.randrange(2)}-01-15 10:00:00.0"
                    keys = {"PHASE": phase, "VISCODE2": code2, "SITEID": rid % 7}
                    tables[name].append(row(rid, code, day, update_stamp=stamp, **keys, **cells))
    return tables


def saved(folder, tables, header=HEADERS.get):
    folder.mkdir()
    for name, rows in tables.items():
        write(folder / f"{name}.csv", header(name), rows)
    return read(folder)


def in_old_layout(cells):
    old = dict(cells)
    if "DIAGNOSIS" in old and old["PHASE"] == "ADNI2":
        old["DXCHANGE"] = {1: 7, 2: 4, 3: 5, -4: -4}[old.pop("DIAGNOSIS")]
    if "PTDOB" in old:
        old["PTDOBMM"], _, old["PTDOBYY"] = str(old.pop("PTDOB")).partition("/")
    if "GENOTYPE" in old:
        old["APGEN2"], _, old["APGEN1"] = str(old.pop("GENOTYPE")).partition("/")
    return old


@pytest.mark.parametrize("seed", SEEDS)
def test_row_order_column_order_and_file_names_do_not_matter(tmp_path, seed):
    tables, random = draw(seed), Random(seed)
    expected = saved(tmp_path / "clean", tables)
    (tmp_path / "mixed").mkdir()
    for (name, rows), other in zip(tables.items(), reversed(tables), strict=True):
        header = [column.lower() for column in random.sample(HEADERS[name], len(HEADERS[name]))]
        path = tmp_path / "mixed" / f"All_Subjects_{other}_1Nov2025.csv"
        write(path, header, random.sample(rows, len(rows)))
    cohort = read(tmp_path / "mixed")
    assert_same(cohort, expected)
    assert cohort.notes == expected.notes
    assert any("repeat" in note.text for note in cohort.notes)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_old_layout_gives_the_same_cohort(tmp_path, seed):
    tables = draw(seed)
    # The old PTDEMOG has no dates, and gives birth in two cells, which counts among duplicates.
    people = {(each["RID"], each["VISCODE"]): each for each in tables["PTDEMOG"]}
    tables["PTDEMOG"] = [each | {"VISDATE": ""} for each in people.values()]
    old = {name: list(map(in_old_layout, rows)) for name, rows in tables.items()}
    cohort = saved(tmp_path / "old", old, lambda name: HEADERS[f"old {name}"])
    assert_same(cohort, saved(tmp_path / "new", tables))


@pytest.mark.parametrize("seed", SEEDS)
def test_an_r_export_with_labels_gives_the_same_cohort(tmp_path, seed):
    def labelled(cells):
        words = {key: LABELS.get(key, {}).get(cell, cell) for key, cell in cells.items()}
        words["COLPROT"] = words.pop("PHASE")
        return {key: "NA" if cell == -4 else cell for key, cell in words.items()}

    tables = draw(seed)
    exported = {name: list(map(labelled, rows)) for name, rows in tables.items()}
    cohort = saved(
        tmp_path / "r", exported, lambda name: ["ORIGPROT", "COLPROT", *HEADERS[name][1:]]
    )
    assert_same(cohort, saved(tmp_path / "csv", tables))


def test_a_second_copy_of_every_table_changes_nothing(tmp_path):
    tables = draw(0)
    expected = saved(tmp_path / "folder", tables)
    saved(tmp_path / "folder" / "again", tables)
    assert_same(read(tmp_path / "folder"), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_later_visits_never_change_a_baseline(tmp_path, seed):
    tables = draw(seed)
    entry = {
        name: [each for each in rows if each["VISCODE"] in {"v01", "v03"} or name == "APOERES"]
        for name, rows in tables.items()
    }
    early = saved(tmp_path / "early", entry).visits.set_index("person")
    visits = saved(tmp_path / "all", tables).visits
    assert len(early) > 8
    assert_frame_equal(visits.drop_duplicates("person").set_index("person").loc[early.index], early)
