"""The classifiers by name, each as a pipeline that takes a task's raw columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from rulekit._validation import check_choice
from rulekit.cohort.codebook import Codebook
from rulekit.models.bayes import NaiveBayesClassifier
from rulekit.models.forest import ForestClassifier
from rulekit.models.gcn.classifier import GcnClassifier
from rulekit.models.knn import KnnClassifier
from rulekit.models.svm import SvmClassifier
from rulekit.models.xgb import XgbClassifier, xgboost
from rulekit.prepare.encode import Encoder
from rulekit.prepare.impute import Imputer
from rulekit.prepare.outliers import OutlierHandler
from rulekit.prepare.scale import BalancedScaler

Steps = list[tuple[str, Any]]


@dataclass(frozen=True)
class Model:
    """A kind of classifier, whether it needs scaled columns, and the values that tuning tries.

    ``exact_shap`` means that its trees can be read, so SHAP values need no sampling.
    """

    title: str
    build: Callable[[], Any]
    scaled: bool
    grid: Mapping[str, Sequence[Any]]
    exact_shap: bool = False


def _xgb() -> XgbClassifier:
    xgboost()  # refuses now, not after a long selection
    return XgbClassifier()


MODELS = {
    "rf": Model(
        "random forest",
        ForestClassifier,
        False,
        {"max_leaves": [16, 64, 256, 1024]},
        exact_shap=True,
    ),
    "svm": Model("support vector machine", SvmClassifier, True, {"C": [0.1, 0.3, 1, 3, 10]}),
    "knn": Model("nearest neighbours", KnnClassifier, True, {"n_neighbors": [5, 15, 31, 61]}),
    "nb": Model("naive Bayes", NaiveBayesClassifier, False, {}),
    "xgb": Model(
        "XGBoost",
        _xgb,
        False,
        {"max_depth": [2, 4], "learning_rate": [0.05, 0.15]},
        exact_shap=True,
    ),
    "gb": Model(
        "gradient boosting",
        partial(
            GradientBoostingClassifier, n_estimators=50, learning_rate=0.2, max_features="sqrt"
        ),
        False,
        {"max_depth": [2, 3, 4]},
    ),
    "tree": Model(
        "decision tree",
        partial(DecisionTreeClassifier, max_depth=4, min_samples_leaf=10),
        False,
        {"max_depth": [2, 3, 4, 6]},
        exact_shap=True,
    ),
    "logistic": Model(
        "logistic regression",
        partial(LogisticRegression, max_iter=1000),
        True,
        {"C": [0.01, 0.1, 1, 10]},
    ),
    "linear_svm": Model(
        "linear support vector machine",
        partial(SvmClassifier, kernel="linear"),
        True,
        {"C": [0.01, 0.1, 1]},
    ),
    "gcn": Model("graph convolutional network", GcnClassifier, False, {}),
}


def find_model(name: str) -> Model:
    check_choice("model", name, MODELS)
    return MODELS[name]


def uses_cores(name: str) -> bool:
    """Tell whether a model shares out its own fit. Logistic regression's n_jobs does nothing."""
    return name != "logistic" and "n_jobs" in find_model(name).build().get_params()


def bare_classifier(name: str, **shared: Any) -> Any:
    """Return the classifier alone, given those of ``shared`` that it takes."""
    classifier = find_model(name).build()
    taken = classifier.get_params().keys() & shared.keys()
    if not uses_cores(name):
        taken.discard("n_jobs")
    return classifier.set_params(**{key: shared[key] for key in taken})


def make_classifier(
    name: str,
    codebook: Codebook | None = None,
    seed: int = 0,
    *,
    outliers: str = "pool",
    rare_share: float = 0.03,
    imputer: str = "mean",
    parameters: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Pipeline:
    """Return an unfitted pipeline whose last step, ``classifier``, is set to ``parameters``.

    Parameters
    ----------
    name : str
        ``rf``, ``svm``, ``knn``, ``nb``, ``xgb``, ``gb``, ``tree``, ``logistic``, ``linear_svm`` or
        ``gcn``.
    codebook : mapping of str to Variable, optional
        Gives each column's kind, as ``cohort.codebook`` does. Otherwise it is inferred.
    seed : int
        Seeds every step.
    outliers, rare_share : str, float
        ``OutlierHandler``'s method and share.
    imputer : str
        ``Imputer``'s strategy.
    parameters : mapping, optional
        The classifier's own arguments.
    n_jobs : int, optional
        The number of threads, which never changes the result.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["tau", "height", "pulse"])
    >>> y = np.where(X["tau"] > 0, "AD", "NC")
    >>> make_classifier("svm", parameters={"C": 3}).fit(X, y).score(X, y) > 0.9
    True
    """
    preparation = preparation_steps(codebook, seed, outliers, rare_share, imputer)
    return Pipeline(preparation + classifier_steps(name, codebook, seed, parameters or {}, n_jobs))


def preparation_steps(
    codebook: Codebook | None, seed: int, outliers: str, rare_share: float, imputer: str
) -> Steps:
    """Return the steps from raw columns to a complete numeric table."""
    return [
        ("outliers", OutlierHandler(codebook, outliers, rare_share)),
        ("impute", Imputer(imputer, codebook, seed)),
        ("encode", Encoder(codebook)),
    ]


def classifier_steps(
    name: str,
    codebook: Codebook | None,
    seed: int,
    parameters: Mapping[str, Any],
    n_jobs: int | None,
) -> Steps:
    """Return the steps from that table to a prediction."""
    classifier = bare_classifier(name, random_state=seed, n_jobs=n_jobs, codebook=codebook)
    scaling = [("scale", BalancedScaler())] if find_model(name).scaled else []
    return [*scaling, ("classifier", classifier.set_params(**parameters))]
