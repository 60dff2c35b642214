import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_transformer_get_feature_names_out_pandas,
    parametrize_with_checks,
)

from rulekit._plotting import BLUE, GREY
from rulekit.errors import InputError
from rulekit.models.forest import ForestClassifier
from rulekit.prepare.boruta import BorutaSelector
from rulekit.prepare.cramers import CramersVPruner
from rulekit.prepare.encode import Encoder
from rulekit.prepare.filters import ColumnFilter
from rulekit.prepare.impute import STRATEGIES, Imputer
from rulekit.prepare.outliers import OutlierHandler
from rulekit.prepare.rfe import RfeSelector

TRANSFORMERS = [
    ColumnFilter(),
    *(Imputer(strategy) for strategy in STRATEGIES),
    OutlierHandler(),
    OutlierHandler(method="mode"),
    Encoder(),
    CramersVPruner(),
    CramersVPruner(keep="first"),
    BorutaSelector(n_trees=20, max_rounds=10, random_state=0),
    RfeSelector(LogisticRegression(), 2),
]


def awkward_table(n=240):
    rng = np.random.default_rng(0)
    y = rng.choice(["CN", "AD"], n)
    columns = {
        "p-tau (pg/mL)": rng.normal(size=n) + 3 * (y == "AD"),
        "Aβ42/40": rng.normal(size=n).astype(np.float32),
        "class": rng.choice(["e3e3", "e3e4", "e2e2"], n, p=[0.6, 0.38, 0.02]),
        "a and b": pd.Categorical(rng.choice(np.array([1.0, 2.0, "other"], dtype=object), n)),
        "<b>": rng.integers(4, size=n),
        "constant": 1.0,
        "empty": np.nan,
        "no levels": pd.Categorical([None] * n),
    }
    X = pd.DataFrame(columns, index=np.arange(n) // 2)
    return X.mask(rng.random(X.shape) < 0.05), y


@parametrize_with_checks(TRANSFORMERS)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
def test_a_row_is_transformed_alike_alone_and_the_input_is_untouched(transformer):
    X, y = awkward_table()
    fitted = clone(transformer).fit(X, y)
    together = fitted.transform(X)
    assert together.index.equals(X.index)
    assert list(together.columns) == list(fitted.get_feature_names_out())
    for row in np.flatnonzero(X.iloc[:, :5].isna().any(axis=1))[:5]:
        alone = fitted.transform(X.iloc[[row]])
        pd.testing.assert_frame_equal(alone.astype(object), together.iloc[[row]].astype(object))
    pd.testing.assert_frame_equal(X, awkward_table()[0])
    check_transformer_get_feature_names_out_pandas("", clone(transformer))


def test_the_whole_chain_is_tuned_by_grid_search():
    pipeline = make_pipeline(
        ColumnFilter(),
        OutlierHandler(),
        CramersVPruner(),
        BorutaSelector(n_trees=20, max_rounds=20, random_state=0),
        Imputer(),
        Encoder(),
        ForestClassifier(20, random_state=0),
    )
    grid = {"imputer__strategy": ["mean", "knn"], "forestclassifier__max_leaves": [2, 8]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*awkward_table())
    assert search.best_score_ > 0.85
    assert "p-tau (pg/mL)" in search.best_estimator_[:-1].get_feature_names_out()


@pytest.mark.parametrize(
    ("transformer", "message"),
    [
        (ColumnFilter(max_missing=50), "`max_missing` is 50"),
        (Imputer("meen"), "Did you mean 'mean'"),
        (OutlierHandler(method="clip"), "Choose from: pool, mode, none"),
        (OutlierHandler(rare_share=3), "`rare_share` is 3"),
        (CramersVPruner(keep="last"), "Choose from: outcome, first"),
        (BorutaSelector(alpha=5), "`alpha` is 5"),
        (BorutaSelector(n_trees=0), "n_trees"),
        (RfeSelector(LogisticRegression(), 0), "n_features"),
    ],
)
def test_bad_setting_is_named(transformer, message):
    with pytest.raises(InputError, match=message):
        transformer.fit(*awkward_table())


@pytest.mark.parametrize("transformer", [Imputer(), Encoder(), OutlierHandler()], ids=repr)
def test_text_in_a_column_of_numbers_is_refused(transformer):
    transformer.fit(pd.DataFrame({"age": np.arange(20.0)}))
    with pytest.raises(InputError, match="'age' held numbers"):
        transformer.transform(pd.DataFrame({"age": ["old"]}))


@pytest.mark.parametrize("selector", [t for t in TRANSFORMERS if hasattr(t, "plot")], ids=repr)
def test_a_selector_draws_every_column_and_tells_the_dropped_apart(selector):
    X, y = awkward_table()
    selector, ax = clone(selector).fit(X, y), Figure().subplots()
    assert selector.plot(ax) is ax
    names = [label.get_text() for label in ax.get_yticklabels()]
    colours = [to_hex(bar.get_facecolor()) for bar in ax.patches]
    assert dict(zip(names, colours, strict=True)) == {
        name: BLUE if name in selector.selected_ else GREY for name in X
    }
