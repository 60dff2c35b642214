import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from rulekit.evaluate.subgroups import by_subgroup
from tests.evaluate.simulation import CLASSES, study


def test_every_row_is_listed_and_small_groups_have_no_figures():
    y, proba, _ = study(0, 100)
    weights = np.linspace(1, 3, 100)
    bands = pd.Categorical(["65+"] * 66 + ["under 65"] * 29 + [None] * 5, ["under 65", "65+"])
    found = by_subgroup(y, proba, CLASSES, pd.DataFrame({"age": bands}), weights=weights)
    assert [(one.grouping, one.level, one.n, one.too_small) for one in found] == [
        ("age", "under 65", 29, True),
        ("age", "65+", 66, False),
        ("age", "not recorded", 5, True),
    ]
    assert found[0].performance is None
    auc = roc_auc_score(y[:66] == CLASSES[1], proba[:66, 1], sample_weight=weights[:66])
    assert found[1].performance.auc == pytest.approx(auc)


def test_group_of_one_class_has_no_auc():
    y, proba, _ = study(0, 200)
    found = by_subgroup(y, proba, CLASSES, pd.DataFrame({"outcome": y}))
    assert [one.performance.auc for one in found] == [None, None]


def test_size_is_judged_in_people_not_rows():
    y, proba, _ = study(0, 100)
    groups = pd.DataFrame({"sex": ["female"] * 100})
    assert by_subgroup(y, proba, CLASSES, groups, people=np.arange(100) // 10)[0].too_small
