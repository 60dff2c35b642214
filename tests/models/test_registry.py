import numpy as np
import pandas as pd
import pytest

from rulekit.explain.ensembles import read_ensemble
from rulekit.models.registry import MODELS, make_classifier


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MODELS)
def test_every_model_learns_from_raw_columns_at_each_end_of_its_grid(name):
    if name == "xgb":
        pytest.importorskip("xgboost")
    rng = np.random.default_rng(0)
    y = rng.choice(["NC", "MCI", "AD"], 240)
    score = pd.Series(y).map({"NC": 28, "MCI": 22, "AD": 16}) + rng.normal(size=240)
    X = pd.DataFrame(
        {"score": score.mask(rng.random(240) < 0.02), "site": rng.choice(["a", "b"], 240)}
    )
    for end in (0, -1):
        parameters = {key: tried[end] for key, tried in MODELS[name].grid.items()}
        model = make_classifier(name, parameters=parameters, n_jobs=1)
        model.fit(X[:180], y[:180], classifier__sample_weight=rng.uniform(1, 2, 180))
        assert model.score(X[180:], y[180:]) > 0.6
    assert (read_ensemble(model, X) is not None) == MODELS[name].exact_shap
