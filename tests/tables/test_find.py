import gzip
import io
import tarfile
import zipfile
from datetime import timedelta

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import rdata

from rulekit.cohort.read import read_cohort
from rulekit.errors import InputError
from rulekit.tables.find import find_sources
from tests.tables import bare_formats
from tests.tables.typed_files import assert_same, clinic, values, written

TABLE = clinic()
CSV = TABLE.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)
CODED = TABLE.astype({"smoker": int})
SPELLINGS = {
    "semicolons": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "title": 'Memory clinic, 2024\n"Exported\nby R",,,,,\n\n' + CSV,
    "empty rows": f"{HEADER}\n\n,,,,,\n  \n{BODY}\n\n",
    "end-of-file mark": CSV + "\x1a",
    "spaces": CSV.replace(",", " , "),
    "trailing separator": CSV.replace("\n", ",\n"),
    "Excel's CSV": CSV.replace("\n", "\r\n").encode("cp1252"),
    "Excel's Unicode text": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "Macintosh lines": CSV.replace("\n", "\r"),
    "rows as cells": pl.Series(TABLE.to_csv(index=False, quoting=2).splitlines())
    .to_frame()
    .write_csv(include_header=False),
    "control codes": CSV.replace("tau", "\x1b[31mtau\x07").replace("Bern", "\u202eBern\x1b[0m", 3),
    "wide digits": CSV.replace("7", "\uff17"),
    "R": TABLE.to_csv(na_rep="NA"),
}


@pytest.fixture(scope="module")
def clean():
    return read_cohort(TABLE, target="Class")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_a_text_file(clean, tmp_path, spelling):
    assert_same(read_cohort(written(tmp_path, SPELLINGS[spelling]), target="Class"), clean)


def write_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/table.csv", CSV)
        archive.writestr("__MACOSX/._table.csv", "x")


def write_tar(path):
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
        for name, content in {"./pkg/data/table.csv": CSV, "./pkg/DESCRIPTION": "x"}.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))


FOR_R = TABLE.astype({"town": "category", "Class": "string"})
WRITERS = {
    "t.tar.gz": write_tar,
    "t.rda": lambda path: rdata.write_rda(path, {"clinic": FOR_R, "version": 2}),
    "t.rds": lambda path: rdata.write_rds(path, FOR_R),
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV.encode())),
    "t.zip": write_zip,
    "t.xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=2, startcol=1),
    "t.xls": lambda path: bare_formats.write_xls(TABLE, path),
    "t.xlsb": lambda path: bare_formats.write_xlsb(TABLE, path),
    "t.ods": lambda path: bare_formats.write_ods(TABLE, path),
    "t.parquet": lambda path: pl.read_csv(CSV.encode()).write_parquet(path),
    "t.sav": lambda path: pyreadstat.write_sav(CODED, path),
    "t.zsav": lambda path: pyreadstat.write_sav(CODED, path, compress=True),
    "t.sas7bdat": lambda path: bare_formats.write_sas7bdat(CODED, path),
    "t.dta": lambda path: CODED.astype({"town": "category"}).to_stata(path, version=118),
    "t.xpt": lambda path: pyreadstat.write_xport(CODED, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(clean, tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_same(read_cohort(tmp_path / name, target="Class"), clean)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_cut_off_file_of_any_format_is_refused(tmp_path, name, kept):
    path = tmp_path / name
    WRITERS[name](path)
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(InputError, match=r"cut off|empty"):
        read_cohort(path, target="Class")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (CSV[:-14], "Row 61 .* cut off"),
        (f'{CSV}1,2,3,"Ber', "never closes"),
        (f"{HEADER}\n1,2,3,St, Gallen,True,case\n{BODY}", "Row 2 .* 7 cells"),
        ("height,Class\n6,a\n5'6\",a\n6,b\n5'9\",b\n", "Row 3 .* inches"),
        ('note,Class\n"tall,a\nx,b\nvery "short,b\n', "Row 2 .* stray quote"),
        (f"{HEADER}\npg/mL,g,,,,\n{BODY}", "units or labels"),
        (f"{HEADER}\n-,-,-,,,\n{BODY}", "units or labels"),
        (CSV + CSV, "repeats its header"),
        (f"{CSV}Total,1,2,,,\n", "totals"),
        (CSV.replace("tiny", "tau"), "more than one column named 'tau'"),
        (CSV.encode("utf-16-be"), "not text"),
        (CSV.replace("ö", "\ufffd"), "'town' .* garbled"),
        (CSV.replace("Bern", "Bern\0", 1), "'town' .* NUL bytes"),
        ("a;b;Class\n0,5;1.234;x\n", "'b' has numbers like 1.234"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_damage_and_ambiguity_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_cohort(written(tmp_path, content), target="Class")


def test_a_row_that_starts_like_a_compressed_stream_is_read(tmp_path):
    cohort = read_cohort(written(tmp_path, "id,a,y\nx^0,1,0\nx^1,2,1\n"), target="y", id="id")
    assert list(cohort.people.index) == ["x^0", "x^1"]
    assert values(cohort, "a") == [1, 2]


def test_one_list_among_blanks_is_no_sign_of_decimal_commas(tmp_path):
    rows = "".join(f"{n},1.42{n},,{n % 2}\n" for n in range(1, 9))
    path = written(tmp_path, f'id,suvr,drugs,y\n0,1.423,"1,2",0\n{rows}')
    assert values(read_cohort(path, target="y", id="id"), "suvr")[:2] == [1.423, 1.421]


@pytest.mark.parametrize("code", ['"-99,0"', '"-99.0"', '"\N{MINUS SIGN}99"', "-99"])
def test_a_maps_missing_code_may_be_spelled_as_the_file_spells_it(tmp_path, code):
    (tmp_path / "map.toml").write_text(f"[columns.w]\nmissing = [{code}]", encoding="utf-8")
    path = written(tmp_path, "id;w;y\n1;2,25;0\n2;-99,0;1\n3;1,5;1\n")
    cohort = read_cohort(path, target="y", id="id", map=tmp_path / "map.toml")
    assert cohort.visits["w"].dropna().tolist() == [2.25, 1.5]


def test_a_ragged_row_is_seen_even_past_the_columns_read(tmp_path):
    (source,) = find_sources(written(tmp_path, "a,b,c\n1,2,3\n4,5,6\n1,2,3,4\n"))
    with pytest.raises(InputError, match="Row 4"):
        source.read(["a"])


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="20,001 columns"):
        read_cohort(written(tmp_path, ",".join(map(str, range(20_001)))), target="0")
    monkeypatch.setattr("rulekit.tables.source.MAX_BYTES", len(BODY) - 1)
    for path in (written(tmp_path, CSV), written(tmp_path, gzip.compress(CSV.encode()), "t.gz")):
        with pytest.raises(InputError, match="over the limit"):
            read_cohort(path, target="Class")


def test_a_workbook_with_two_tables_is_not_guessed_at(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        TABLE.to_excel(book, sheet_name="2019")
        TABLE.to_excel(book, sheet_name="2020")
    with pytest.raises(InputError, match="2019, 2020"):
        read_cohort(tmp_path / "t.xlsx", target="Class")


def test_a_dataframe_keeps_float32_short_and_its_named_index():
    table = pd.DataFrame({"x": [0.7, 0.1], "y": [1.0, 2.0]}, index=pd.Index(["b", "a"], name="who"))
    cohort = read_cohort(table.astype("float32"), target="y", id="who")
    assert values(cohort, "x") == [0.1, 0.7]


def test_paths_that_hold_no_single_table(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        read_cohort(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no tables"):
        read_cohort(tmp_path)
    written(tmp_path, CSV, "a.csv")
    written(tmp_path, CSV, "b.csv")
    with pytest.raises(InputError, match="holds 2 tables"):
        read_cohort(tmp_path, target="Class")


def test_the_only_sheet_with_the_target_is_read(clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Variable": TABLE.columns, "Meaning": "?"}).to_excel(book, sheet_name="Key")
        TABLE.to_excel(book, sheet_name="Data", index=False)
    cohort = read_cohort(tmp_path / "t.xlsx", target="class")
    assert cohort.digest == clean.digest
    assert [(note.count, note.text) for note in cohort.notes] == [
        (1, "sheets besides 'Data' were left out")
    ]


@pytest.mark.parametrize("separator", " \t,")
def test_row_names_without_a_heading_as_r_writes_them(clean, tmp_path, separator):
    named = TABLE.set_axis([str(n + 1) for n in range(len(TABLE))])
    text = named.to_csv(sep=separator, index_label=False, quoting=2, na_rep="NA")
    assert_same(read_cohort(written(tmp_path, text), target="Class"), clean)


def test_an_extra_cell_in_every_row_is_not_taken_for_row_names(tmp_path):
    with pytest.raises(InputError, match="no heading"):
        read_cohort(written(tmp_path, "id,x,y\n1,2,5,a\n2,3,5,b\n"), target="y")


def test_points_that_may_mark_thousands_among_semicolons(tmp_path):
    text = "id;x;y\n1;650;a\n2;1.250;b\n3;1.700;a\n"
    with pytest.raises(InputError, match=r"'x' .* decimals or thousands"):
        read_cohort(written(tmp_path, text), target="y")
    for settled, expected in [
        (text.replace("1.700", "1.7"), [650, 1.25, 1.7]),
        (text.replace("650", "2"), [2, 1.25, 1.7]),
        (text.replace(";", ","), [650, 1.25, 1.7]),
    ]:
        assert values(read_cohort(written(tmp_path, settled), target="y", id="id"), "x") == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("sample", range(20, 26))
def test_the_encoding_does_not_depend_on_where_its_sample_ends(
    tmp_path, monkeypatch, encoding, sample
):
    monkeypatch.setattr("rulekit.tables.delimited._PART_BYTES", sample)
    (source,) = find_sources(written(tmp_path, ("β,µ\n" + "€,日\n" * 9).encode(encoding)))
    assert source.read(["β", "µ"]).rows() == [("€", "日")] * 9


@pytest.mark.parametrize(("target", "id"), [(2, 0), (0, 2)])
def test_columns_may_be_named_by_numbers(target, id):
    cohort = read_cohort(pd.DataFrame([[1, 0.5, 1], [2, 0.7, 2]]), target=target, id=id)
    assert values(cohort, "diagnosis") == ["1", "2"]
    assert list(cohort.codebook) == ["1"]


def test_stata_floats_are_the_numbers_that_were_typed(tmp_path):
    table = pd.DataFrame({"id": [1, 2, 3], "x": [0.7, 999.9, 1.1], "y": list("aba")})
    table = table.assign(wide=0.699999988079071).astype({"x": "float32"})
    table.to_stata(tmp_path / "t.dta", write_index=False)
    cohort = read_cohort(tmp_path / "t.dta", target="y", id="id", map={"missing": [999.9]})
    assert values(cohort, "x") == [0.7, None, 1.1]
    assert values(cohort, "wide") == [0.699999988079071] * 3


def test_numbers_beside_text_in_a_workbook_keep_every_digit(tmp_path):
    table = pd.DataFrame({"id": ["007", 8, "x"], "x": [1.25e-11, ".", 1 / 3], "y": list("aba")})
    table.to_excel(tmp_path / "t.xlsx", index=False)
    cohort = read_cohort(tmp_path / "t.xlsx", target="y", id="id")
    assert values(cohort, "person") == ["007", "8", "x"]
    assert values(cohort, "x") == [1.25e-11, None, 1 / 3]


def test_the_index_that_pandas_adds_to_parquet_is_no_predictor(clean, tmp_path):
    table = pl.read_csv(CSV.encode()).with_columns(__index_level_0__=3 * pl.row_index())
    table.write_parquet(tmp_path / "t.parquet")
    assert_same(read_cohort(tmp_path / "t.parquet", target="Class"), clean)


@pytest.mark.parametrize(("cell", "kind"), [([1, 2], "List"), (timedelta(days=1), "Duration")])
def test_a_parquet_column_of_another_type_is_named(tmp_path, cell, kind):
    pl.DataFrame({"odd": [cell] * 2, "y": ["a", "b"]}).write_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match=f"'odd' .* {kind}"):
        read_cohort(tmp_path / "t.parquet", target="y")


def test_a_stata_file_that_lost_only_its_value_labels_is_refused(tmp_path):
    WRITERS["t.dta"](path := tmp_path / "t.dta")
    path.write_bytes(path.read_bytes().partition(b"<lbl>")[0])
    with pytest.raises(InputError, match="cut off"):
        read_cohort(path, target="Class")


@pytest.mark.parametrize("name", ["t.xlsx", "t.csv"])
def test_points_that_may_mark_thousands_beside_a_column_of_decimal_commas(tmp_path, name):
    def read(volumes):
        table = pd.DataFrame({"id": [1, 2], "tau": ["241,16", "98,5"], "x": volumes, "y": [0, 1]})
        (table.to_csv if name == "t.csv" else table.to_excel)(tmp_path / name, index=False)
        return read_cohort(tmp_path / name, target="y", id="id")

    with pytest.raises(InputError, match=r"'x' .* decimals or thousands"):
        read(["7.280", "6.514"])
    assert values(read(["7.28", "6.514"]), "x") == [7.28, 6.514]
    if name == "t.xlsx":  # a cell that holds a number is not in doubt
        assert values(read([7.281, 6.514]), "x") == [7.281, 6.514]


def test_a_tar_that_is_cut_between_its_files_is_refused(tmp_path):
    write_tar(path := tmp_path / "t.tar")
    with tarfile.open(path) as archive:
        second = archive.getmembers()[1].offset
    path.write_bytes(path.read_bytes()[:second])
    with pytest.raises(InputError, match="cut off"):
        find_sources(path)


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_that_ends_within_a_row_is_refused(tmp_path, version):
    table = pd.DataFrame({"x": range(40), "y": ["a", "b"] * 20})  # rows of 9 bytes
    pyreadstat.write_xport(table, path := tmp_path / "t.xpt", file_format_version=version)
    assert len(read_cohort(path, target="y", id="x").visits) == 40
    path.write_bytes(path.read_bytes()[:-160])
    with pytest.raises(InputError, match="cut off"):
        read_cohort(path, target="y")


def test_an_xls_file_cut_at_any_sector_gets_one_message(tmp_path, capfd):
    WRITERS["t.xls"](path := tmp_path / "t.xls")
    content = path.read_bytes()
    for kept in range(256, len(content) - 511, 256):
        path.write_bytes(content[:kept])
        with pytest.raises(InputError, match="is cut off"):
            read_cohort(path, target="Class")
    assert capfd.readouterr().err == ""


def test_decimal_points_in_another_column_show_that_commas_mark_thousands(tmp_path):
    text = 'id,volume,cdr,y\n1,"7,280",0.5,a\n2,950,1,b\n'
    cohort = read_cohort(written(tmp_path, text), target="y", id="id")
    assert values(cohort, "volume") == [7280, 950]
    with pytest.raises(InputError, match="decimals or thousands"):
        read_cohort(written(tmp_path, text.replace("0.5", "2")), target="y")


def test_a_sheet_that_holds_only_a_header_is_said_to_have_no_rows(tmp_path):
    TABLE[:0].to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(InputError, match="no rows"):
        read_cohort(tmp_path / "t.xlsx", target="Class")


def test_a_formulas_error_in_a_workbook_is_a_missing_value(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"id": [1, 2, 3], "x": [0.5, 0, 2], "y": list("aba")}).to_excel(
            book, index=False
        )
        book.sheets["Sheet1"].write_formula("B3", "=1/0", None, "#DIV/0!")
    assert values(read_cohort(tmp_path / "t.xlsx", target="y", id="id"), "x") == [0.5, None, 2]
