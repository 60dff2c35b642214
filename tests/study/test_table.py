import pytest

from rulekit._text import percent
from rulekit.evaluate.estimate import Estimate
from rulekit.study.table import Table, Tally, written


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (0.004, "<1%"), (0.97, "97%"), (0.996, ">99%"), (1, "100%"), (None, "undefined")],
)
def test_rounding_never_claims_nobody_or_everybody(share, text):
    assert percent(share) == text


@pytest.mark.parametrize(
    ("cell", "spec", "text"),
    [
        (Estimate(0.96, 0.934, 0.98), ".0%", "96% (93\N{EN DASH}98)"),
        (Estimate(1, 0.996, 1), ".0%", "100% (>99 to 100)"),
        (Estimate(0, 0, 0.004), ".0%", "0% (0 to <1)"),
        (Estimate(0.1, -0.25, 0.5), ".2f", "0.10 (-0.25 to 0.50)"),
        (Estimate(0.01, -0.004, 0.02), "+.2f", "+0.01 (-0.00 to +0.02)"),
        (Estimate(), ".2f", "undefined"),
        (float("nan"), ".2f", "undefined"),
        (1234.5, ".2f", "1,234"),
        (0.0004, "p", "<0.001"),
        (Tally(63, 1070), ".2f", "63 of 1,070"),
    ],
)
def test_a_cell_is_written_so_that_it_reads_alone(cell, spec, text):
    assert written(cell, spec) == text


def test_a_frame_keeps_the_unrounded_numbers():
    table = Table("t", "T", [{"risk": Estimate(0.123, 0.1, 0.2), "hits": Tally(3, 9)}], ["risk"])
    assert table.texts() == [["12.3% (10.0\N{EN DASH}20.0)", "3 of 9"]]
    assert table.to_frame().iloc[0].to_dict() == {
        **{"risk": 0.123, "risk_low": 0.1, "risk_high": 0.2},
        **{"hits": 3, "hits_of": 9},
    }
