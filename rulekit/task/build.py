"""A Cohort becomes a Task: who is included, and what their outcome is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, NotEnoughData, unknown_name
from rulekit.task.class_order import mild_to_severe
from rulekit.task.columns import with_columns
from rulekit.task.eligibility import meets
from rulekit.task.flow import Flow
from rulekit.task.harmonise import batteries, converted_cells
from rulekit.task.outcome import Classes, Outcome, TimeToEvent
from rulekit.task.predictors import BIOMARKERS, UNDATED, biomarkers_asked_for, choose_predictors
from rulekit.task.progression import drop_unseen, entry_visits, follow, table_horizon
from rulekit.task.question import Question, in_years
from rulekit.task.subsets import FIVE_STAGE, TARGET, TIME_TO_EVENT, Subset, find_subset
from rulekit.task.task import FollowUp, Task
from rulekit.task.variables import BASELINE_DIAGNOSIS, RARE, completed, pool_rare_text

Dementia = Literal["ad", "any"] | None
WINDOW_YEARS = 0.5
_MOST_CLASSES = 20
_MOST_UNMEASURED = 0.4  # short of the filters' half, since a split moves the share
_OTHER_DEMENTIA = "dementia without AD as a cause"
_IMPAIRED = "impaired but not MCI"


def build_task(
    cohort: Cohort,
    subset: str | None = None,
    horizon: float | None = None,
    *,
    with_: Sequence[str] = (),
    without: Sequence[str] = (),
    predictors: Sequence[str] | None = None,
    where: Sequence[str] | str = (),
    dementia: Dementia = None,
    keep_prevalent: bool = False,
    positive: str | None = None,
    late_entry: bool = False,
    harmonise: bool = True,
    conversions: str | Path | None = None,
    known_levels: Codebook | None = None,
) -> Task:
    """Return the task. `Cohort.task` documents the arguments."""
    if conversions is not None and not harmonise:
        raise InputError("`conversions` are not used when `harmonise` is off. Keep one of them.")
    cohort = completed(cohort, harmonise=harmonise, conversions=conversions)
    chosen, names_ill_class = _subset(cohort, subset, positive, dementia)
    wanted = chosen.default_horizon if horizon is None else horizon
    may_shorten = horizon is None and chosen is TIME_TO_EVENT
    horizon = table_horizon(cohort, wanted) if may_shorten else wanted
    if not horizon:
        cohort = cohort.with_nearest_measurements()
    question = Question(
        cohort,
        chosen,
        float(horizon),
        dementia or ("any" if chosen.is_progression else "ad"),
        [where] if isinstance(where, str) else where,
        keep_prevalent,
        late_entry and chosen.enter is not None,
    )
    _check(question)
    names = _predictor_names(question, predictors, with_, without)
    flow, outcome = _people(question)
    outcome, measured = _among_measured(flow, outcome, biomarkers_asked_for(cohort, with_))
    question = replace(question, measured=measured)

    used = dict.fromkeys([*names, *cohort.landmarks.values()])
    flow.rows, pooled = pool_rare_text(flow.rows, cohort.codebook, used, known_levels or {})
    cohort = replace(cohort, codebook={**cohort.codebook, **pooled})
    notes, follow_up = tuple(_notes(cohort, flow.rows, names, horizon, wanted)), None
    X, context = predictor_table(cohort, flow.rows, names), _context(cohort, flow.rows, names)
    if isinstance(outcome, TimeToEvent):
        follow_up = FollowUp(outcome, X, context, tuple(flow.steps))
        drop_unseen(outcome, question.horizon, flow)
        X, context = X.loc[flow.rows.index], context.loc[flow.rows.index]
    return Task(
        subset=chosen.name,
        title=question.title,
        horizon=question.horizon,
        population=question.population,
        outcome=outcome,
        X=X,
        context=context,
        codebook={name: cohort.codebook[name] for name in names},
        flow=tuple(flow.steps),
        landmarks={key: cohort.codebook[name] for key, name in cohort.landmarks.items()},
        roster=_roster(cohort),
        follow_up=follow_up,
        names_ill_class=names_ill_class,
        notes=notes,
    )


def index_visits(visits: pd.DataFrame) -> pd.DataFrame:
    """Return each person's first visit, indexed by person; every row if there is no clock."""
    if visits["years"].notna().any():
        visits = visits.drop_duplicates("person")
    return visits.set_index("person")


def predictor_table(cohort: Cohort, rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return these columns of ``rows`` as estimators take them, the nominal ones as categories."""
    nominal = [name for name in names if cohort.codebook[name].kind == "nominal"]
    return (
        rows[list(names)].astype(dict.fromkeys(nominal, "category")).copy()
    )  # one block slices fast


def visit_diagnoses(cohort: Cohort, dementia: str | None) -> pd.Series:
    """Return each visit's diagnosis, with "other" spelled out for the flow."""
    diagnosis = cohort.visits["diagnosis"].astype("str")
    if cohort.target is not None:
        return diagnosis
    demented = cohort.visits["cognitive_status"] == "dementia"
    other_dementia = "AD" if dementia == "any" else _OTHER_DEMENTIA
    return diagnosis.mask(diagnosis == "other", _IMPAIRED).mask(
        demented & (diagnosis != "AD"), other_dementia
    )


def _subset(
    cohort: Cohort, name: str | None, positive: str | None, dementia: Dementia
) -> tuple[Subset, bool]:
    """Return the subset, and whether its last class is known to be the ill one."""
    column = cohort.target or cohort.event
    if column is None:
        subset = find_subset(name or "nc_ad")
    elif name not in {None, TIME_TO_EVENT.name} or dementia is not None:
        asked = f"`subset={find_subset(name).name!r}`" if name else "`dementia`"
        raise InputError(
            f"{asked} needs diagnoses, but the outcome here is the column {column!r}. Leave it "
            "out, or name the diagnoses in a `map` file."
        )
    elif cohort.target is not None:
        return _target_subset(cohort, positive)
    else:
        subset = TIME_TO_EVENT
    if positive not in {None, subset.classes[-1]}:
        raise InputError(
            f"`positive` chooses among the labels of a `target` column. Here the positive class "
            f"is always {subset.classes[-1]}, so leave it out."
        )
    return subset, True


def _target_subset(cohort: Cohort, positive: str | None) -> tuple[Subset, bool]:
    labels = sorted(cohort.visits["diagnosis"].dropna().unique())
    if len(labels) > _MOST_CLASSES:
        raise InputError(
            f"{cohort.target!r} has {len(labels)} different values and the limit is "
            f"{_MOST_CLASSES} classes. Name a column of classes as the `target`."
        )
    if positive is not None and positive not in labels:
        raise unknown_name("positive class", positive, labels)
    ordered = mild_to_severe(labels)
    classes = tuple(sorted(ordered or labels, key=lambda label: label == positive))
    return Subset(TARGET, " v ".join(classes), classes), bool(ordered or positive)


def _check(question: Question) -> None:
    cohort, subset, horizon = question.cohort, question.subset, question.horizon
    if question.dementia not in {"ad", "any"}:
        raise unknown_name("value of `dementia`", question.dementia, ["ad", "any"])
    if not 0 <= horizon < np.inf or (subset.is_progression and not horizon):
        raise InputError(f"`horizon` is {horizon:g}. Give a number of years ahead, such as 3.")
    if horizon and subset is not TIME_TO_EVENT and not (cohort.visits["years"] > 0).any():
        raise NotEnoughData(
            f"A horizon needs follow-up visits with their times, and {cohort.name} has none. "
            "Use `horizon=0`, or name a table's person and time columns in a `map` file."
        )
    if subset is FIVE_STAGE:
        if horizon or "entry_group" not in cohort.people:
            raise InputError(
                "five_stage needs `horizon=0` and ADNI's entry groups, which ADNIMERGE holds. "
                "For other data use `subset='nc_mci_ad'`."
            )
        return
    needs_cause = question.dementia == "ad" and ("AD" in subset.classes or subset.is_progression)
    if needs_cause and not (cohort.records_cause or cohort.target):
        raise InputError(
            f"{cohort.name} has no column for the cause of dementia, so AD cannot be told from "
            "other dementias. Add that column, or count all dementia with `dementia='any'`."
        )


def _predictor_names(
    question: Question, only: Sequence[str] | None, with_: Sequence[str], without: Sequence[str]
) -> list[str]:
    """At a horizon, add what the baselines know: the diagnosis and severity at the index visit."""
    cohort, subset, baseline = question.cohort, question.subset, BASELINE_DIAGNOSIS.name
    also = []
    if question.horizon and not subset.is_progression and cohort.target is None:
        also = [name for name in (baseline, cohort.landmarks.get("severity")) if name]
    elif not question.horizon and baseline in cohort.codebook:
        refused = replace(BASELINE_DIAGNOSIS, role="refused")
        cohort = replace(cohort, codebook={**cohort.codebook, baseline: refused})
    return choose_predictors(
        cohort, prognostic=subset.is_progression, only=only, with_=with_, without=without, also=also
    )


def _people(question: Question) -> tuple[Flow, Outcome]:
    """Return the flow down to the people whom the question is about, and their outcome."""
    cohort, subset = question.cohort, question.subset
    visits = cohort.visits.assign(diagnosis=visit_diagnoses(cohort, question.dementia))
    if cohort.form_versions is not None:
        visits = with_columns(visits, {"form_version": cohort.form_versions})
    flow = Flow(entry_visits(visits, subset) if question.late_entry else index_visits(visits))
    for criteria in question.where:
        flow.drop(f"Not known to meet {criteria}", ~meets(cohort, flow.rows, criteria))
        if flow.rows.empty:
            raise NotEnoughData(f"Nobody in {cohort.name} meets {criteria}. Widen `where`.")
    if subset.is_progression:
        return flow, follow(question, flow)
    if subset is FIVE_STAGE:
        groups = cohort.people["entry_group"].astype("str")
        flow.drop("No entry group", groups.loc[flow.rows.index].isna())
        labels = groups.loc[flow.rows.index]
    elif question.horizon:
        labels = _later_outcomes(visits, subset, question.horizon, flow, question.keep_prevalent)
    else:
        outcome = cohort.target or "first diagnosis"
        flow.drop(f"No {outcome} recorded", flow.rows["diagnosis"].isna())
        labels = flow.keep_classes(flow.rows["diagnosis"], subset.classes, "at the first visit")
    return flow, Classes(labels.astype("str"), subset.classes)


def _among_measured(
    flow: Flow, outcome: Outcome, biomarkers: Mapping[str, list[str]]
) -> tuple[Outcome, list[str]]:
    """Keep those who have a scarce biomarker, which would else be dropped as mostly missing."""
    scarce = []
    for group, names in biomarkers.items():
        if (unmeasured := flow.rows[names].isna().all(axis=1)).mean() > _MOST_UNMEASURED:
            flow.drop(f"No {group.upper()} measurement for that visit", unmeasured)
            scarce.append(group.upper())
            if isinstance(outcome, Classes):
                outcome = Classes(outcome.labels[~unmeasured.to_numpy()], outcome.order)
            else:
                outcome = outcome.take(flow.rows.index)
    return outcome, scarce


def _later_outcomes(
    visits: pd.DataFrame, subset: Subset, horizon: float, flow: Flow, keep_prevalent: bool
) -> pd.Series:
    flow.drop("No first diagnosis recorded", flow.rows["diagnosis"].isna())
    if not keep_prevalent:
        flow.drop(
            "Dementia already at the first visit", flow.rows["cognitive_status"] == "dementia"
        )
    later = visits.loc[visits["diagnosis"].notna() & (visits["years"] > 0), ["person", "diagnosis"]]
    distance = (visits["years"][later.index] - horizon).abs()
    nearest_first = distance[distance <= WINDOW_YEARS].sort_values(kind="stable").index
    outcomes = later.loc[nearest_first].drop_duplicates("person").set_index("person")["diagnosis"]
    when = f"at {in_years(horizon)}"
    flow.drop(
        f"No diagnosis {when}, give or take six months", outcomes.reindex(flow.rows.index).isna()
    )
    return flow.keep_classes(outcomes.loc[flow.rows.index], subset.classes, when)


def _context(cohort: Cohort, rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    context = {"baseline": rows["diagnosis"]}
    for landmark, name in cohort.landmarks.items():
        variable = cohort.codebook[name]
        in_words = landmark not in {"age", "severity"} and variable.levels
        context[landmark] = (
            rows[name].map(variable.levels).astype("str") if in_words else rows[name]
        )
    if "site" in cohort.people:
        context["site"] = cohort.people["site"].loc[rows.index]
    if (battery := batteries(rows, names)) is not None:
        context["battery"] = battery
    if cohort.event is not None:
        context["follow_up"] = cohort.people["event_years"].loc[rows.index]
    else:
        last_visit = cohort.visits.groupby("person")["years"].max()
        context["follow_up"] = last_visit.loc[rows.index] - rows["years"].array
    return pd.DataFrame({name: column.array for name, column in context.items()}, index=rows.index)


def _notes(
    cohort: Cohort, rows: pd.DataFrame, names: Sequence[str], horizon: float, wanted: float
) -> Iterator[str]:
    if horizon < wanted:
        yield f"Few were followed for {in_years(wanted)}, so the horizon is {in_years(horizon)}."
    variables = [cohort.codebook[name] for name in names]
    dated = () if cohort.nearest is None else cohort.nearest.columns
    if horizon and any(v.group in BIOMARKERS and v.name not in dated for v in variables):
        yield UNDATED
    converted = converted_cells(rows, names).groupby(level=0).any().sum()
    counts = [
        f"{variable.name} from {variable.substitute.name} for {converted[variable.name]:,}"
        for variable in variables
        if variable.substitute and variable.name in converted
    ]
    if counts:
        yield f"Scores converted from newer tests, by number of people: {'; '.join(counts)}."
    if pooled := [variable.label for variable in variables if RARE in variable.levels]:
        yield f"Answers that under ten people gave were pooled in: {', '.join(pooled)}."


def _roster(cohort: Cohort) -> pd.DataFrame:
    first = cohort.visits[["person", "diagnosis"]].drop_duplicates("person").set_index("person")
    stratum = first["diagnosis"].astype("str").fillna("unknown")
    if cohort.event is not None:
        stratum = cohort.people["event_status"].astype("str").fillna("unknown")
    return cohort.people.filter(["site", "entry_year"]).assign(stratum=stratum)
