"""The same attributions from the shap and lime packages, which load when first needed.

Neither takes a table with gaps and categories, so each is given codes that stand for real values.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._threads import global_seed
from rulekit._validation import Floats
from rulekit.explain.attributions import Attributions, LocalFit
from rulekit.explain.ensembles import Ensemble, read_ensemble
from rulekit.explain.local import LIME_SAMPLES, lime_bins
from rulekit.explain.queries import aligned, classes_of, predict_assembled
from rulekit.explain.shapley import checked_shap, reference_people

_KERNEL_REFERENCES = 16


def package_shap(pipeline: Any, X: Any, background: Any, *, seed: int = 0) -> Attributions:
    """Return ``shap_values`` from shap's TreeExplainer or, without trees, its KernelExplainer."""
    classes = classes_of(pipeline)
    people, background = aligned(X, background)
    probabilities = np.asarray(pipeline.predict_proba(people), dtype=np.float64)
    if ensemble := read_ensemble(pipeline, people):
        values, base = _tree_explainer(ensemble, people.shape[1])
    else:
        values, base = _kernel_explainer(pipeline, people, background, seed)
    method = "tree shap" if ensemble else "kernel shap"
    return checked_shap(method, people, classes, values, base, probabilities, ensemble)


def package_lime(
    pipeline: Any,
    X: Any,
    background: Any,
    *,
    seed: int = 0,
    labels: Sequence[Hashable] | None = None,
) -> Attributions:
    """Return ``lime_values`` from the lime package, for ``labels`` or for every class.

    The package draws bins, weighs them and fits. A drawn bin stands for a training value in it.
    """
    from lime.lime_tabular import LimeTabularExplainer

    classes = classes_of(pipeline)
    people, background = aligned(X, background)
    pool = pd.concat([background, people.astype(background.dtypes)], ignore_index=True)
    bins = lime_bins(pool, background)
    known, places = bins[: len(background)], [classes.index(k) for k in labels or classes]
    explainer = LimeTabularExplainer(
        known.astype(float),
        categorical_features=range(people.shape[1]),
        discretize_continuous=False,
        feature_selection="none",
        random_state=np.random.RandomState(),
    )
    fits = [
        _local_fits(explainer, pipeline, pool, known, bins[row], row, places, seed)
        for row in range(len(background), len(pool))
    ]
    values, base, *fit = map(np.array, zip(*fits, strict=True))
    probabilities = np.asarray(pipeline.predict_proba(people), dtype=np.float64)[:, places]
    explained = tuple(classes[place] for place in places)
    return Attributions(
        "lime", people, explained, values, base, probabilities, fit=LocalFit(values, *fit)
    )


def _tree_explainer(ensemble: Ensemble, n_variables: int) -> tuple[Floats, Floats]:
    import shap

    trees = [
        {
            "children_left": tree.left.clip(-1),
            "children_right": tree.right.clip(-1),
            "children_default": np.where(tree.missing_left, tree.left, tree.right).clip(-1),
            "features": tree.column,
            "thresholds": tree.threshold,
            "values": tree.value.T.copy(),  # shap rewrites inner nodes, if they are in C order
            "node_sample_weight": tree.cover,
        }
        for tree in ensemble.trees
    ]
    explainer = shap.TreeExplainer({"trees": trees})
    by_column = explainer.shap_values(ensemble.table)
    values = np.einsum("pck,cv->pvk", by_column, np.eye(n_variables)[ensemble.sources])
    return values, explainer.expected_value + ensemble.intercept


def _kernel_explainer(
    model: Any, people: pd.DataFrame, background: pd.DataFrame, seed: int
) -> tuple[Floats, Floats]:
    """Explain rows of donors: each cell is the number of the row that its value comes from."""
    import shap

    references = reference_people(
        model, background, _KERNEL_REFERENCES, np.random.default_rng(seed)
    )
    pool = pd.concat([references, people], ignore_index=True)
    donors = np.tile(np.arange(len(pool), dtype=float)[:, None], people.shape[1])
    explainer = shap.KernelExplainer(
        lambda rows: predict_assembled(model, pool, rows.astype(np.intp)), donors[: len(references)]
    )
    values = []
    for person in donors[len(references) :]:
        with global_seed(seed):
            values.append(explainer.shap_values(person, l1_reg=False, silent=True))
    return np.array(values), explainer.expected_value


def _local_fits(
    explainer: Any,
    model: Any,
    pool: pd.DataFrame,
    known: NDArray[np.uint8],
    own: NDArray[np.uint8],
    row: int,
    places: Sequence[int],
    seed: int,
) -> tuple[Floats, ...]:
    """Return coefficients, intercepts, centred values, R squared and noise for one of ``pool``."""
    outputs: list[Floats] = []

    def predict(drawn: Floats) -> Floats:
        if not outputs:
            donors = np.vstack([np.full(len(own), row), _donors(known, drawn[1:], seed)])
            outputs.append(predict_assembled(model, pool, donors))
        return outputs[0]

    coefficients, figures = np.zeros((len(own), len(places))), []
    for column, place in enumerate(places):  # the package keeps only its last class's R squared
        explainer.random_state.seed(seed)
        fit = explainer.explain_instance(own * 1.0, predict, [place], num_samples=LIME_SAMPLES)
        coefficients[:, column] = [value for _, value in sorted(fit.local_exp[place])]
        figures.append((fit.intercept[place], fit.score))
    intercepts, r2 = np.transpose(figures)
    shares = (known == own).mean(axis=0)[:, None]
    coefficients *= shares > 0  # a level that no draw has is credited with the fit's error
    noise = (1 - r2) * outputs[0][:, places].var(axis=0) / LIME_SAMPLES
    return coefficients, intercepts, coefficients * (1 - shares), r2, noise


def _donors(known: NDArray[np.uint8], drawn: Floats, seed: int) -> NDArray[np.intp]:
    """Return, for each drawn bin, a random training row whose value lies in it."""
    rng, donors = np.random.default_rng(seed), []
    for column, wanted in zip(known.T, drawn.T, strict=True):
        order = np.argsort(column, kind="stable")
        first, last = (np.searchsorted(column[order], wanted, side) for side in ("left", "right"))
        donors.append(order[rng.integers(first, last)])
    return np.transpose(donors)
