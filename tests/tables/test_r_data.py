"""The files are typed out in R's text serialization, one item to a line."""

import pandas as pd
import pytest
import rdata

from rulekit.cohort.read import read_cohort
from rulekit.errors import InputError
from rulekit.tables.find import find_sources
from tests.tables.typed_files import written

INTEGER, REAL, TEXT, LIST = 13, 14, 16, 19


def vector(kind, items, **attributes):
    if kind == TEXT:
        items = ["9\n-1" if text is None else f"262153\n{len(text)}\n{text}" for text in items]
    flags = kind + (512 if attributes else 0) + (256 if "class_" in attributes else 0)
    lines = [flags, len(items), *items]
    for name, value in attributes.items():
        name = name.strip("_").replace("_", ".")
        value = value if isinstance(value, str) else vector(TEXT, value)
        lines += [1026, 1, 262153, len(name), name, value]
    return "\n".join(map(str, [*lines, 254] if attributes else lines))


@pytest.fixture
def tibble(tmp_path):
    columns = {
        "visit": vector(REAL, [18262, "NA", -1], class_=["Date"]),
        "stamp": vector(REAL, [1577833200, "NA", 0], class_=["POSIXct", "POSIXt"], tzone=["CET"]),
        "stage": vector(INTEGER, [2, "NA", 1], levels=["CN", "MCI"], class_=["ordered", "factor"]),
        "sex": vector(
            REAL,
            [1, 2, "NA"],
            labels=vector(REAL, [1, 2], names=["Male", "Female"]),
            class_=["haven_labelled", "vctrs_vctr", "double"],
        ),
        "days": vector(REAL, [0, 365.5, "NA"], class_=["difftime"], units=["days"]),
        "score": vector(INTEGER, ["NA", 0, 30]),
        "code": vector(TEXT, ["bl", None, "m06"]),
    }
    frame = vector(
        LIST,
        list(columns.values()),
        names=list(columns),
        row_names=vector(INTEGER, ["NA", -3]),
        class_=["tbl_df", "tbl", "data.frame"],
    )
    return written(tmp_path, f"A\n2\n262656\n131840\n{frame}\n", "t.rds")


@pytest.mark.filterwarnings("error")
def test_dates_factors_and_labelled_codes_read_as_r_prints_them(tibble):
    (source,) = find_sources(tibble)
    assert source.read(source.columns, {"days", "score", "sex"}).to_dict(as_series=False) == {
        "visit": ["2020-01-01", None, "1969-12-31"],
        "stamp": ["2020-01-01 00:00:00.000", None, "1970-01-01 01:00:00.000"],
        "stage": ["MCI", None, "CN"],
        "sex": [1, 2, None],
        "days": [0, 365.5, None],
        "score": [None, 0, 30],
        "code": ["bl", None, "m06"],
    }
    assert source.value_labels == {"sex": {1: "Male", 2: "Female"}}


def test_the_target_picks_among_the_data_frames_of_a_workspace(tmp_path):
    frames = {"a": pd.DataFrame({"x": [1.5, 2.5], "y": [0, 1]}), "b": pd.DataFrame({"z": [1]})}
    rdata.write_rda(path := tmp_path / "all.RData", frames)
    assert read_cohort(path, target="y").visits["x"].tolist() == [1.5, 2.5]
    with pytest.raises(InputError, match="It has: a, b"):
        read_cohort(path, target="w")
