"""The classifiers by name, each as a pipeline that takes a task's raw columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from rulekit.cohort.codebook import Codebook
from rulekit.errors import unknown_name
from rulekit.models.bayes import NaiveBayesClassifier
from rulekit.models.forest import ForestClassifier
from rulekit.models.neighbours import KnnClassifier
from rulekit.models.svm import SvmClassifier
from rulekit.prepare.encode import Encoder
from rulekit.prepare.impute import Imputer
from rulekit.prepare.outliers import OutlierHandler


@dataclass(frozen=True)
class Model:
    """A kind of classifier, whether it needs scaled columns, and the values that tuning tries."""

    title: str
    build: Callable[[], Any]
    scaled: bool
    grid: Mapping[str, Sequence[Any]]


MODELS = {
    "rf": Model("random forest", ForestClassifier, False, {"max_leaves": [16, 64, 256, 1024]}),
    "svm": Model("support vector machine", SvmClassifier, True, {"C": [0.1, 0.3, 1, 3, 10]}),
    "knn": Model("nearest neighbours", KnnClassifier, True, {"n_neighbors": [5, 15, 31, 61]}),
    "nb": Model("naive Bayes", NaiveBayesClassifier, False, {}),
}


def find_model(name: str) -> Model:
    if name not in MODELS:
        raise unknown_name("model", name, MODELS)
    return MODELS[name]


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
    """Return an unfitted pipeline whose last step, ``classifier``, is set to ``parameters``."""
    model = find_model(name)
    classifier = model.build()
    shared = {"random_state": seed, "n_jobs": n_jobs}
    taken = {key: value for key, value in shared.items() if key in classifier.get_params()}
    return Pipeline(
        [
            ("outliers", OutlierHandler(codebook, outliers, rare_share)),
            ("impute", Imputer(imputer, codebook, seed)),
            ("encode", Encoder(codebook)),
            *([("scale", StandardScaler())] if model.scaled else []),
            ("classifier", classifier.set_params(**taken, **(parameters or {}))),
        ]
    )
