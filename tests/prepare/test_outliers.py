import numpy as np
import pandas as pd

from rulekit.cohort.codebook import Variable
from rulekit.prepare.outliers import POOLED, OutlierHandler

CODEBOOK = {
    "gds": Variable("gds", "Depression score", "continuous", is_score=True),
    "packs": Variable("packs", "Packs smoked", "continuous"),
}


def table():
    """101 people. The quartiles of ``bmi`` and ``gds`` are 25 and 75."""
    spread = np.r_[-500, 1:100, 500]
    columns = {
        "bmi": spread,
        "gds": spread,
        "packs": np.r_[np.zeros(86), 1:16],
        "memory": np.repeat([0, 1, 3], [60, 39, 2]),
        "race": np.repeat(["a", "b", "c", "d"], [94, 4, 2, 1]),
    }
    return pd.DataFrame(columns)


def test_default_clips_measurements_and_leaves_scores_and_scales_alone():
    X = table()
    handled = OutlierHandler(CODEBOOK).fit_transform(X)
    assert handled["bmi"].tolist() == [-50, *range(1, 100), 150]
    np.testing.assert_array_equal(
        handled[["gds", "packs", "memory"]], X[["gds", "packs", "memory"]]
    )
    assert handled["race"].value_counts().to_dict() == {"a": 94, "b": 4, POOLED: 3}


def test_mode_replaces_rare_levels_of_any_kind_and_clips_scores():
    handled = OutlierHandler(CODEBOOK, "mode").fit_transform(table())
    assert handled["memory"].value_counts().to_dict() == {0: 62, 1: 39}
    assert handled["race"].value_counts().to_dict() == {"a": 97, "b": 4}
    assert handled["gds"].max() == 150
    assert handled["packs"].max() == 15


def test_new_rows_meet_the_training_limits_and_missing_stays_missing():
    new = table()[:2].assign(bmi=[999, None], race=["never seen", None])
    handled = OutlierHandler(CODEBOOK).fit(table()).transform(new)[["bmi", "race"]]
    assert handled.iloc[0].tolist() == [150, POOLED]
    assert handled.iloc[1].isna().all()


def test_a_level_exactly_at_the_rare_share_stays():
    X = pd.DataFrame({"site": np.repeat(["a", "b"], [93, 7])})
    assert OutlierHandler(rare_share=0.07).fit(X).common_ == {"site": ["a", "b"]}


def test_none_changes_nothing():
    assert (OutlierHandler(method="none").fit_transform(table()) == table()).all(axis=None)
