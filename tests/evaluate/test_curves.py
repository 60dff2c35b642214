import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from rulekit.evaluate.curves import net_benefit, roc_curve
from tests.evaluate.simulation import CLASSES, study, two_columns

Y = ["stable", "stable", "progressed", "progressed"]
PROBA = two_columns([0.1, 0.4, 0.35, 0.8])


def test_roc_worked_by_hand():
    assert roc_curve(Y, PROBA, CLASSES).sensitivity == (0.5,) * 50 + (1.0,) * 51


def test_area_under_the_grid_is_the_weighted_auc():
    y, proba, keywords = study(0, 3000, "weighted")
    curve = roc_curve(y, proba.round(1), CLASSES, **keywords)
    auc = roc_auc_score(y == CLASSES[1], proba[:, 1].round(1), sample_weight=keywords["weights"])
    assert np.trapezoid(curve.sensitivity, curve.false_positive_rate) == pytest.approx(auc, 1e-3)


def test_one_class_has_no_roc_curve():
    assert roc_curve(Y[:2], PROBA[:2], CLASSES) is None


def test_net_benefit_worked_by_hand():
    curve = net_benefit(Y, PROBA, CLASSES, weights=[2, 1, 1, 1])
    at = dict(zip(curve.thresholds, zip(curve.model, curve.treat_all, strict=True), strict=True))
    assert at[0.2] == pytest.approx(((2 - 1 / 4) / 5, (2 - 3 / 4) / 5))
    assert at[0.4] == pytest.approx(((1 - 2 / 3) / 5, 0))  # a risk at the threshold is treated
    assert at[0.9][0] == 0
