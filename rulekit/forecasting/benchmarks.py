"""The TADPOLE challenge's three benchmarks. Each returns (pairs, classes)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from rulekit._validation import Floats
from rulekit.cohort.cohort import Cohort
from rulekit.forecasting.models import Learner
from rulekit.task.predictors import absent, choose_predictors

LAST_VISIT = "last_visit"
BENCHMARK_TITLES = {LAST_VISIT: "Last visit", "mixed": "Mixed effects", "linear": "Linear SVM"}
_ROUNDS = 300
_LEAST_NOISE = 1e-6


def benchmarks(learner: Learner, pairs: pd.DataFrame) -> tuple[dict[str, Floats], list[str]]:
    """Return the forecasts of those that the cohort's variables allow, and a note on each."""
    cohort, chosen = learner.question.cohort, learner.question.settings.forecast
    forecasts = {LAST_VISIT: last_visit(pairs, learner.question.classes)}
    scores = [name for name in _held(cohort, chosen.mixed_score) if _can_follow(learner, name)]
    if scores:
        forecasts["mixed"] = mixed_effects(learner, scores[0], pairs)
        notes = [f"The mixed-effects benchmark follows {cohort.codebook[scores[0]].label}."]
    else:
        notes = ["No mixed-effects benchmark: name a recorded score in `forecast.mixed_score`."]
    names = _held(cohort, chosen.svm_predictors)
    forecasts["linear"] = learner.fit_on("linear_svm", names).predict(pairs)
    labels = [cohort.codebook[name].label for name in names]
    inputs = "; ".join(["the years ahead", "the latest diagnosis", *labels])
    return forecasts, [*notes, f"The linear SVM benchmark takes {inputs}."]


def last_visit(origins: pd.DataFrame, classes: Sequence[str]) -> Floats:
    """Be sure of the latest diagnosis. Where it is none of the classes, all are equally likely."""
    same = origins["latest"].to_numpy(dtype=object)[:, None] == np.array(classes, dtype=object)
    return np.where(same.any(axis=1, keepdims=True), same, 1 / len(classes))


def mixed_effects(learner: Learner, score: str, pairs: pd.DataFrame) -> Floats:
    """Extend each person's line of scores, then weigh it under each class's normal curve."""
    visits = learner.question.history.visits
    values = learner.question.cohort.visits[score].to_numpy()
    person, years = pd.factorize(visits["person"])[0], visits["years"].to_numpy()
    trains = visits["person"].isin(learner.people).to_numpy() & ~np.isnan(values)
    traits = _first_traits(learner)[person]
    design = _design(years, traits)
    model = MixedModel.fit(design[trains], values[trains], pd.factorize(person[trains])[0])

    origin = pairs["visit"].to_numpy()
    future = _design(years[origin] + pairs["ahead"].to_numpy(), traits[origin])
    own = model.own_terms(design, values, person)[origin]
    expected = future @ model.fixed + (future[:, :2] * own).sum(axis=1)

    by_class = pd.Series(values[trains]).groupby(visits["diagnosis"].to_numpy()[trains])
    classes = list(learner.question.classes)
    # A class in which all score alike, as the normal may on CDR, still has the model's noise.
    variances = np.maximum(by_class.var(ddof=0)[classes].to_numpy(), model.noise)
    distances = expected[:, None] - by_class.mean()[classes].to_numpy()
    return softmax(-(distances**2 / variances + np.log(variances)) / 2, axis=1)


@dataclass(frozen=True, eq=False)
class MixedModel:
    """``score = design @ fixed + own intercept + own slope * years + noise``.

    A design's first two columns are 1 and the years. ``spread`` is the covariance of people's own
    two terms, and ``noise`` a variance.
    """

    fixed: Floats
    spread: Floats
    noise: float

    @classmethod
    def fit(cls, design: Floats, scores: Floats, person: NDArray[np.intp]) -> Self:
        """Approach the maximum likelihood by a fixed number of rounds of EM."""
        times, solver = design[:, :2], np.linalg.pinv(design)
        squares = _totals(times[:, :, None] * times[:, None, :], person)
        variance = float(scores.var()) or 1.0
        model = cls(solver @ scores, variance * np.diag([1, 0.1]), variance / 4)
        for _ in range(_ROUNDS):
            products = _totals(times * (scores - design @ model.fixed)[:, None], person)
            own, covariance = model._own_terms(squares, products)
            shared = scores - (times * own[person]).sum(axis=1)
            fixed = solver @ shared
            errors = ((shared - design @ fixed) ** 2).sum() + (squares * covariance).sum()
            spread = own.T @ own / len(own) + covariance.mean(axis=0)
            model = cls(fixed, spread, max(errors / len(scores), _LEAST_NOISE * variance))
        return model

    def own_terms(self, design: Floats, scores: Floats, person: NDArray[np.intp]) -> Floats:
        """Return, at each visit, the person's two terms as judged from the scores up to then."""
        known = ~np.isnan(scores)
        times, errors = design[:, :2] * known[:, None], np.nan_to_num(scores - design @ self.fixed)
        terms = np.c_[times * times[:, :1], times * times[:, 1:], times * errors[:, None]]
        so_far = pd.DataFrame(terms).groupby(person).cumsum().to_numpy()
        return self._own_terms(so_far[:, :4].reshape(-1, 2, 2), so_far[:, 4:])[0]

    def _own_terms(self, squares: Floats, products: Floats) -> tuple[Floats, Floats]:
        """Return their posterior means and covariances. ``spread`` may be singular."""
        shrinkage = np.eye(2) + self.spread @ squares / self.noise
        covariance = np.linalg.solve(shrinkage, self.spread).astype(float)
        return np.einsum("pij,pj->pi", covariance, products) / self.noise, covariance


def _totals(terms: Floats, person: NDArray[np.intp]) -> Floats:
    columns = [np.bincount(person, column) for column in terms.reshape(len(terms), -1).T]
    return np.array(columns, dtype=float).T.reshape(-1, *terms.shape[1:])


def _design(years: Floats, traits: Floats) -> Floats:
    return np.c_[np.ones(len(years)), years, traits, traits * years[:, None]]


def _first_traits(learner: Learner) -> Floats:
    """Return everyone's age and APOE at their first visit, less the training people's mean."""
    cohort = learner.question.cohort
    names = [n for n in _held(cohort, ["age", "apoe"]) if cohort.codebook[n].kind != "nominal"]
    first = cohort.visits[["person", *names]].drop_duplicates("person").set_index("person")
    return (first - first.loc[learner.people].mean()).fillna(0).to_numpy(dtype=float)


def _held(cohort: Cohort, wanted: Sequence[str]) -> list[str]:
    """Return the variables meant, in the order given, without those that the cohort lacks."""
    held = [name for name in wanted if name not in absent(cohort, wanted)]
    meant = (choose_predictors(cohort, prognostic=True, only=[name]) for name in held)
    return list(dict.fromkeys(name for names in meant for name in names))


def _can_follow(learner: Learner, score: str) -> bool:
    question = learner.question
    visits, measured = question.history.visits, question.cohort.visits[score].notna().to_numpy()
    seen = visits.loc[measured & visits["person"].isin(learner.people), "diagnosis"]
    is_ordered = question.cohort.codebook[score].kind != "nominal"
    return is_ordered and set(question.classes) <= set(seen)
