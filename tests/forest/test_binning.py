import numpy as np
import pandas as pd
import pytest

from rulekit.errors import InputError
from rulekit.forest.binning import MISSING, bin_table, fit_bins, shortest_decimal


def bins_of(values):
    return fit_bins(pd.DataFrame({"x": values}))[0]


def test_a_short_scale_is_cut_at_each_value_but_the_smallest():
    bins = bins_of([2, 0, 0.5, np.nan, 1, 0])
    assert (bins.cuts, bins.cut_indices, bins.discrete) == ((0.5, 1, 2), (1, 2, 3), True)
    assert bins.assign(pd.Series([-1, 0.5, 0.7, 9, np.nan])).tolist() == [0, 1, 1, 3, MISSING]


@pytest.mark.parametrize("seed", range(20))
def test_cuts_part_the_rows_as_interpolated_deciles_do(seed):
    rng = np.random.default_rng(seed)
    # No decile falls on a row's place, where NumPy's rounding would decide the side.
    values = rng.lognormal(size=10 * rng.integers(5, 30) + 2).round(rng.integers(1, 4))
    lowest_decile = {}
    for number, decile in enumerate(np.quantile(values, np.arange(1, 10) / 10), start=1):
        if below := int((values < decile).sum()):
            lowest_decile.setdefault(below, number)
    bins = bins_of(values)
    assert [(values < cut).sum() for cut in bins.cuts] == list(lowest_decile)
    assert list(bins.cut_indices) == list(lowest_decile.values())


def test_a_decile_on_a_value_keeps_that_value_above_the_cut():
    assert bins_of(np.arange(21)).cuts == (2, 4, 6, 8, 10, 12, 14, 16, 18)


def test_a_spike_gives_one_cut_under_its_lowest_decile():
    bins = bins_of([*range(20), *[50] * 61, *range(60, 80)])
    assert dict(zip(bins.cuts, bins.cut_indices, strict=True)) == {10: 1, 50: 2, 69: 9}


@pytest.mark.parametrize(
    ("below", "above", "cut"),
    [(14.5, 15.74, 15), (0.69, 0.7, 0.7), (-0.3, 0.2, 0), (-2.5, -2.41, -2.41), (950, 1234, 1000)],
)
def test_shortest_decimal_by_hand(below, above, cut):
    assert shortest_decimal(below, above) == cut


def test_shortest_decimal_always_separates():
    rng = np.random.default_rng(0)
    for below in rng.normal(size=300) * 10.0 ** rng.integers(-30, 30, 300):
        for above in (np.nextafter(below, np.inf), below + abs(below) * rng.random()):
            assert below < shortest_decimal(below, above) <= above


def test_float32_values_give_short_cuts():
    assert bins_of(np.float32([0.1, 0.7, 0.3])).cuts == (0.3, 0.7)


@pytest.mark.parametrize("values", [[1.0, 1.0], [np.nan, np.nan]])
def test_a_constant_or_empty_column_has_one_bin(values):
    assert bins_of(values).size == 1


def test_an_unseen_level_is_binned_as_missing():
    bins = [bins_of(["e4", "e2", None])]
    assert bin_table(pd.DataFrame({"x": ["e4", "e3", "e2"]}), bins).tolist() == [[1, MISSING, 0]]


def test_too_many_levels_are_refused():
    with pytest.raises(InputError, match="'x' has 300 levels"):
        bins_of([f"site {number}" for number in range(300)])


def test_a_marker_that_is_zero_in_nearly_everyone_is_still_cut():
    (bins,) = fit_bins(pd.DataFrame({"marker": [0.0] * 285 + list(range(3, 18))}))
    assert bins.cuts == (3.0,)


def test_levels_with_many_digits_are_cut_at_short_numbers():
    X = pd.DataFrame({"z": [-2.1783, -1.251908397, 0.5, 12345]})
    bins = fit_bins(X)
    assert bins[0].cuts == (-2, 0.5, 12345)
    assert bin_table(X, bins).tolist() == [[0, 1, 2, 3]]
