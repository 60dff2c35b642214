"""Classifiers that map a person's history, and a number of years ahead, to a diagnosis."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from sklearn.pipeline import Pipeline

from rulekit._validation import Floats
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import class_probabilities
from rulekit.forecasting.history import AHEAD, DIAGNOSIS, History
from rulekit.models.resampling import RESAMPLERS
from rulekit.study.fitted import FEWEST_IN_CLASS, make_task
from rulekit.study.fitting import Choice, Fitter
from rulekit.study.overview import counted
from rulekit.study.settings import Settings
from rulekit.task.build import index_visits
from rulekit.task.eligibility import meets
from rulekit.task.outcome import Classes
from rulekit.task.predictors import choose_predictors
from rulekit.task.splitting import held_out_people
from rulekit.task.variables import completed

_STEP_YEARS = 0.5


@dataclass(frozen=True, eq=False)
class Pairs:
    """``rows`` of ``History.pairs``, and the number left out for each of two reasons."""

    rows: pd.DataFrame
    other_outcome: int
    over_limit: int

    @property
    def people(self) -> pd.Index:
        return self.rows.index.unique()

    def note(self, use: str) -> str:
        text = f"{use} {len(self.rows):,} pairs of visits from {len(self.people):,} people."
        if self.other_outcome:
            text += f" {self.other_outcome:,} that end in another diagnosis were left out."
        if self.over_limit:
            text += f" {self.over_limit:,} over `forecast.max_pairs` were left out at random."
        return text


class ForecastTask:
    """Who may be forecast, from which variables, and into which classes."""

    def __init__(self, cohort: Cohort, settings: Settings) -> None:
        cohort = completed(cohort, harmonise=settings.harmonise, conversions=settings.conversions)
        self.cohort, self.settings = cohort, settings
        self.history = History(cohort, settings.dementia)
        if not (cohort.visits["years"] > 0).any():
            raise NotEnoughData(
                f"A forecast learns from people with several dated visits, and {cohort.layout} "
                "has none. Name longitudinal data as `data`."
            )
        self.names = choose_predictors(
            cohort,
            prognostic=True,
            only=settings.forecast.predictors or settings.predictors,
            with_=settings.with_,
            without=settings.without,
        )
        subset = None if cohort.target else "nc_mci_ad"
        present = {"subset": subset, "horizon": 0, "predictors": self.names[:1], "without": ()}
        self.template = make_task(cohort, settings.model_copy(update=present))
        given = set(self.history.visits["diagnosis"].dropna())
        self.classes = tuple(label for label in self.template.classes if label in given)
        first = index_visits(cohort.visits)
        for criteria in settings.where:
            first = first[meets(cohort, first, criteria)]
        self.people = first.index

    def pairs(self, people: pd.Index) -> Pairs:
        """Return the pairs that end in one of the classes, or a random ``max_pairs`` of them."""
        every = self.history.pairs(people)
        rows = every[every["outcome"].isin(self.classes)]
        order = np.random.default_rng(self.settings.seed).permutation(len(rows))
        drawn = np.sort(order[: self.settings.forecast.max_pairs])
        return Pairs(rows.iloc[drawn], len(every) - len(rows), len(rows) - len(drawn))


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A fitted model, and the training table that it saw before any resampling."""

    question: ForecastTask
    names: list[str]
    summarised: list[str]
    X: pd.DataFrame
    pipeline: Pipeline

    def table(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return self._ahead(self._known(pairs), pairs["ahead"].to_numpy())

    def predict(self, pairs: pd.DataFrame) -> Floats:
        """Return (pairs, classes), in the question's order of classes."""
        return self.course(pairs, pairs[["ahead"]].to_numpy())[:, 0]

    def course(self, origins: pd.DataFrame, ahead: Floats) -> Floats:
        """Return (origins, times, classes), for years ``ahead`` of shape (origins, times).

        The model is asked at every half year, whatever the times, and its answers are made steady.
        """
        _, first, origin = np.unique(origins["visit"], return_index=True, return_inverse=True)
        known = self._known(origins.iloc[first])
        grid = np.arange(np.ceil(self.furthest / _STEP_YEARS) + 1) * _STEP_YEARS
        tables = (self._ahead(known, years) for years in grid)
        answers = [class_probabilities(self.pipeline, X, self.question.classes) for X in tables]
        nearest = np.rint(self.X[AHEAD.name] / _STEP_YEARS).astype(int)
        weights = np.bincount(nearest, minlength=len(grid)).astype(float) + 1  # by training pairs
        progressive = self.question.cohort.target is None
        courses = steady(np.stack(answers, axis=1), weights, progressive=progressive)
        place = np.minimum(ahead, self.furthest) / _STEP_YEARS
        before = np.minimum(place.astype(int), len(grid) - 2)
        start, end = (courses[origin[:, None], before + step] for step in (0, 1))
        return start + (end - start) * (place - before)[..., None]

    @cached_property
    def codebook(self) -> Codebook:
        return self.question.history.codebook(self.names, self.summarised)

    @property
    def furthest(self) -> float:
        """The most years ahead in training. A forecast stays level beyond it."""
        return float(self.X[AHEAD.name].max())

    def notes(self, ahead: float) -> list[str]:
        """Say so if a forecast this many years ahead goes beyond training."""
        level = f"A forecast stays level after {self.furthest:.1f} years, the most in training."
        return [level] if ahead > self.furthest else []

    def _known(self, origins: pd.DataFrame) -> pd.DataFrame:
        return self.question.history.features(origins, self.names, self.summarised)

    def _ahead(self, known: pd.DataFrame, years: Floats | float) -> pd.DataFrame:
        return known.assign(**{AHEAD.name: np.minimum(years, self.furthest)})[self.X.columns]


class Learner:
    """Screens variables and fits models on the visits of some people, and of nobody else."""

    def __init__(self, question: ForecastTask, people: pd.Index) -> None:
        self.question, self.people, self.pairs = question, people, question.pairs(people)
        rows = self.pairs.rows
        counts = {k: rows.index[rows["outcome"] == k].nunique() for k in question.classes}
        if len(counts) < 2 or min(counts.values()) < FEWEST_IN_CLASS:
            raise NotEnoughData(
                f"Too few people to learn a forecast from: {counted(counts)} at a later visit. "
                f"It needs {FEWEST_IN_CLASS} in each of two classes or more. Use more data."
            )

    @classmethod
    def held_out(cls, cohort: Cohort, settings: Settings) -> tuple[Self, Pairs]:
        """Return a learner on the study's training people, and its test people's pairs."""
        question = ForecastTask(cohort, settings)
        roster = question.template.roster
        tested = held_out_people(roster, settings.split, settings.test_share, settings.seed)
        is_tested = question.people.isin(tested)
        learner = cls(question, question.people[~is_tested])
        test = question.pairs(question.people[is_tested])
        if len(test.people) < FEWEST_IN_CLASS:
            raise NotEnoughData(
                f"Only {len(test.people)} test people have a later diagnosis, and scoring a "
                f"forecast needs {FEWEST_IN_CLASS}. Use more data, or raise `test_share`."
            )
        return learner, test

    def fit(self, model: str, without: Collection[str] = ()) -> Forecaster:
        """Fit on the strongest variables that are not in ``without``."""
        question, chosen = self.question, self.question.settings.forecast
        allowed = [name for name in self._ranked if name not in without]
        strongest = set(allowed[: chosen.max_variables])
        names = [name for name in question.names if name in strongest]
        summarised = question.history.changing(names, self.people) if chosen.history else []
        unwanted = {*without, *map(str.lower, question.settings.without)}
        return self.fit_on(model, names, summarised, diagnosis=DIAGNOSIS.name not in unwanted)

    def fit_on(
        self,
        model: str,
        names: list[str],
        summarised: Sequence[str] = (),
        *,
        diagnosis: bool = True,
    ) -> Forecaster:
        question, rows, settings = self.question, self.pairs.rows, self.question.settings
        X = question.history.features(rows, names, summarised)
        X[AHEAD.name] = rows["ahead"].to_numpy()
        X = X if diagnosis else X.drop(columns=DIAGNOSIS.name)
        codebook = question.history.codebook(names, summarised)
        outcome = Classes(rows["outcome"], question.classes)
        task = replace(question.template, X=X, outcome=outcome, context=rows, codebook=codebook)
        fitter = Fitter(task, settings, settings.jobs or cpu_count())
        pipeline = fitter.fit(Choice.of(model, list(X), settings))
        return Forecaster(question, names, list(summarised), X, pipeline)

    def notes(self) -> list[str]:
        settings, n_names = self.question.settings, len(self.question.names)
        notes = [self.pairs.note("Learned from")]
        if n_names > (most := settings.forecast.max_variables):
            notes.append(
                f"Of {n_names:,} variables, a model takes the {most} that best part the later "
                "diagnoses in training (`forecast.max_variables`)."
            )
        if (resampler := settings.prepare.resampler) != "none":
            notes.append(
                f"The training pairs were evened out by {RESAMPLERS[resampler]}, so the "
                "probabilities are relative, and not risks."
            )
        return notes

    @cached_property
    def _ranked(self) -> list[str]:
        question, rows = self.question, self.pairs.rows
        if len(question.names) <= question.settings.forecast.max_variables:
            return question.names
        values = question.history.latest(question.names, rows["visit"].to_numpy())
        nominal = [name for name in values if question.cohort.codebook[name].kind == "nominal"]
        strengths = separation(values.drop(columns=nominal), rows["outcome"].to_numpy()).to_dict()
        for name in nominal:
            levels = pd.get_dummies(values[name], dtype=float)
            strengths[name] = max(separation(levels, rows["outcome"].to_numpy()), default=0)
        return sorted(question.names, key=lambda name: -strengths[name])


def steady(courses: Floats, weights: Floats, *, progressive: bool) -> Floats:
    """Return the nearest courses (people, times, classes) that do not swing to and fro.

    A model answers each time on its own, so its answers jump about. Where the classes are stages
    of a ``progressive`` disease, the probability of having reached each stage never falls. For any
    other classes, each probability runs in whichever one direction fits it best.
    """

    def rising(values: Floats) -> Floats:
        return np.apply_along_axis(lambda v: isotonic_regression(v, weights=weights).x, 1, values)

    if progressive:
        reached = rising(courses[..., ::-1].cumsum(axis=2))
        return np.diff(reached, axis=2, prepend=0)[..., ::-1].clip(0)
    up, down = rising(courses), -rising(-courses)
    errors = [weights @ (fitted - courses) ** 2 for fitted in (up, down)]
    best = np.where((errors[0] <= errors[1])[:, None], up, down)
    return best / best.sum(axis=2, keepdims=True)


def separation(values: pd.DataFrame, outcomes: NDArray[np.object_]) -> pd.Series:
    """Return each standardised column's sum of squares between classes, over its known values.

    That is eta squared times their number, so a measure that few people have ranks lower.
    """
    by_class, variance = values.groupby(outcomes), values.var(ddof=0)
    between = (by_class.count() * (by_class.mean() - values.mean()) ** 2).sum()
    return (between / variance).where(values.max() > values.min(), 0)
