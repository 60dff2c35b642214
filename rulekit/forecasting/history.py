"""What was known of a person at one visit, and the diagnoses that they were given later."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rulekit.cohort.codebook import Variable
from rulekit.cohort.cohort import Cohort
from rulekit.task.build import Dementia, visit_diagnoses

DIAGNOSIS = Variable("diagnosis", "Latest diagnosis", "nominal", "diagnosis")
AHEAD = Variable("years", "Years ahead", "continuous", "time", is_score=True)
"""Both take the name of a key column, which no variable can have."""

UNDIAGNOSED = "none recorded"
_SUMMARIES = ("highest", "lowest", "last change", "years since")


class History:
    """A cohort's visits, each known by its position. Nothing here looks past the visit asked for.

    Attributes:
        visits: ``person``, ``years``, ``diagnosis``, and the ``latest`` diagnosis up to then.
    """

    def __init__(self, cohort: Cohort, dementia: Dementia = None) -> None:
        self.cohort = cohort
        self._values = cohort.visits.reset_index(drop=True)
        self._person = pd.factorize(self._values["person"])[0]
        diagnoses = visit_diagnoses(cohort, dementia).reset_index(drop=True)
        latest = diagnoses.groupby(self._person).ffill().fillna(UNDIAGNOSED)
        self.visits = self._values[["person", "years"]].assign(diagnosis=diagnoses, latest=latest)

    def origins(self, positions: ArrayLike) -> pd.DataFrame:
        """Return these visits as ``visit`` and ``latest``, indexed by person."""
        chosen = self.visits.iloc[positions]
        return chosen.assign(visit=chosen.index).set_index("person")[["visit", "latest"]]

    def pairs(self, people: pd.Index) -> pd.DataFrame:
        """Return ``origins``, once for each later diagnosis: ``outcome``, ``ahead`` years on."""
        visits = self.visits[self.visits["person"].isin(people)]
        earlier = visits[["person", "years"]].reset_index(names="visit")
        later = visits[["person", "years", "diagnosis"]].dropna()
        both = earlier.merge(later, on="person", suffixes=("", "_later"))
        both = both[both["years_later"] > both["years"]]
        return self.origins(both["visit"]).assign(
            ahead=(both["years_later"] - both["years"]).to_numpy(), outcome=both["diagnosis"].array
        )

    def latest(self, names: Sequence[str], visits: ArrayLike) -> pd.DataFrame:
        """Return each variable's most recent value at or before these visits."""
        return self._carried(self._values[list(names)]).iloc[visits]

    def changing(self, names: Sequence[str], people: pd.Index) -> list[str]:
        """Return the ordered variables that take two values in at least one of these people."""
        ordered = [name for name in names if self.cohort.codebook[name].kind != "nominal"]
        theirs = self._values["person"].isin(people).to_numpy()
        grouped = self._values.loc[theirs, ordered].groupby(self._person[theirs])
        varies = (grouped.max() > grouped.min()).any()
        return [name for name in ordered if varies[name]]

    def features(
        self, origins: pd.DataFrame, names: Sequence[str], summarised: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Return the latest diagnosis, each variable's latest value, and some variables' summaries.

        ``last change`` is the latest value less the one before it, and ``years since`` counts
        from the latest value to the origin.
        """
        visits = origins["visit"].to_numpy()
        parts = [self.latest(names, visits)]
        if summarised:
            parts += [part.iloc[visits] for part in self._summaries(list(summarised))]
        parts.append(origins["latest"].to_frame(DIAGNOSIS.name))
        table = pd.concat([part.set_axis(origins.index) for part in parts], axis=1)
        codebook = self.codebook(names, summarised)
        nominal = [name for name in table if codebook[name].kind == "nominal"]
        return table.astype(dict.fromkeys(nominal, "category")).copy()  # joins pandas' blocks

    def codebook(self, names: Sequence[str], summarised: Sequence[str] = ()) -> dict[str, Variable]:
        """Describe the columns of ``features``, and the years ahead."""
        known = self.cohort.codebook
        summaries = [_summary(known[name], kind) for kind in _SUMMARIES for name in summarised]
        variables = [*(known[name] for name in names), *summaries, DIAGNOSIS, AHEAD]
        return {variable.name: variable for variable in variables}

    def _carried(self, values: pd.DataFrame) -> pd.DataFrame:
        return values.groupby(self._person).ffill()

    def _summaries(self, names: list[str]) -> list[pd.DataFrame]:
        values, years = self._values[names], self._values[["years"]].to_numpy()
        latest = self._carried(values)
        by_person = latest.groupby(self._person)
        measured = pd.DataFrame(np.where(values.isna(), np.nan, years), columns=names)
        change, since = self._carried(values - by_person.shift()), years - self._carried(measured)
        summaries = by_person.cummax(), by_person.cummin(), change, since
        return [
            part.add_suffix(f": {kind}") for kind, part in zip(_SUMMARIES, summaries, strict=True)
        ]


def _summary(variable: Variable, kind: str) -> Variable:
    name, label = f"{variable.name}: {kind}", f"{variable.label}: {kind}"
    return replace(variable, name=name, label=label, kind="continuous", levels={})
