"""The file itself, read by pandas and not by our reader."""

import numpy as np
import pandas as pd
import pytest

from rulekit.cohort.synthetic.instruments import CDR_BOXES, GDS_ITEMS
from rulekit.cohort.synthetic.nacc import draw_nacc
from rulekit.cohort.synthetic.nacc_file import nacc_table


@pytest.fixture(scope="module")
def rows(demo):
    return pd.read_csv(demo / "investigator_nacc_synthetic.csv", low_memory=False)


def test_legacy_file_has_the_real_shape_and_unsorted_rows(rows):
    assert len(rows.columns) == 1025
    assert list(rows.columns[:4]) == ["NACCID", "NACCADC", "PACKET", "FORMVER"]
    assert rows.NACCID.str.fullmatch(r"NACC\d{6}").all()
    assert rows.NACCID.nunique() == 800
    assert not rows.NACCID.is_monotonic_increasing
    assert rows.CVOTHRX.str.contains(",").any()
    assert set(rows.NACCBRAA) == {-4}


def test_totals_agree_with_their_items(rows):
    assert rows.CDRSUM.equals(rows[list(CDR_BOXES)].sum(axis=1))
    gds = rows[list(GDS_ITEMS)]
    complete = gds.isin([0, 1]).all(axis=1)
    assert rows.NACCGDS[complete].equals(gds[complete].sum(axis=1))
    assert set(rows.NACCGDS[(gds == 9).sum(axis=1) > 3]) == {88}
    measured = rows[rows.NACCBMI.between(10, 100)]
    assert np.allclose(measured.NACCBMI, 703 * measured.WEIGHT / measured.HEIGHT**2, atol=0.06)


def test_eras_and_packets_leave_their_forms_uncollected(rows):
    assert set(rows.COMPORT[rows.FORMVER == 1]) == {-4}
    assert set(rows.MOCATOTS[rows.FORMVER < 3]) == {-4}
    assert set(rows.HYPERTEN[(rows.FORMVER >= 3) & (rows.NACCVNUM > 1)]) == {-4}
    assert set(rows.WEIGHT[rows.PACKET == "T"]) == {-4}
    assert set(rows.PACKET[rows.NACCVNUM == 1]) == {"I", "IT"}
    assert set(rows.AGITSEV[rows.AGIT == 0]) == {8}


def test_leak_columns_tell_the_truth(rows):
    people = rows.groupby("NACCID")
    assert rows.NACCAVST.equals(people.NACCVNUM.transform("size"))
    assert rows.NACCDAYS.equals(people.NACCFDYS.transform("max"))
    assert ((people.NACCUDSD.transform("max") == 1) == rows.NACCNORM).all()
    assert ((rows.NACCUDSD == 4) == rows.DEMENTED).all()
    dead = rows[rows.NACCDIED == 1]
    assert len(dead)
    assert (12 * dead.NACCYOD + dead.NACCMOD >= 12 * dead.VISITYR + dead.VISITMO).all()


def test_new_layout_renames_columns_and_has_version_4_visits():
    rows = nacc_table(draw_nacc(800, 1), 1, "new").rows.collect()
    assert rows.columns[:2] == ["NACCADC", "NACCID"]
    assert {"VISITDATE", "NACCSEX", "NACCHISP"} <= set(rows.columns)
    assert not {"VISITYR", "SEX", "HISPANIC", "NACCNVST"} & set(rows.columns)
    latest = rows.filter(FORMVER=4)
    assert set(latest["BPSYS"]) == {-4}
    assert latest["NACCBPSYSL"].max() > 100
    assert latest.filter(PACKET="I4")["NACCVNUM"].min() > 1
