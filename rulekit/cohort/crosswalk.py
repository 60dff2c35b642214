"""Where in a cohort's tables each variable comes from, as its folder in data_maps says."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from rulekit.cohort.codebook import Role, Variable
from rulekit.cohort.decoding import Coding
from rulekit.cohort.spec import built_in_specs
from rulekit.cohort.vocabulary import (
    DATA_MAPS,
    UNLISTED,
    codings_in,
    map_rows,
    set_aside_reason,
    vocabulary,
)
from rulekit.tables.cells import fold


class Input(NamedTuple):
    """A column or an earlier variable, written ``NAME:reading?`` in a crosswalk.

    `readings.read_cells` lists the readings. The ``?`` marks the input as optional.
    """

    name: str
    reading: str = ""
    optional: bool = False

    @property
    def is_condition(self) -> bool:
        return self.reading.startswith("=")


class Link(NamedTuple):
    """One way to get a variable: a row of the crosswalk."""

    variable: str  # in lower case if it is only a step towards others
    table: str  # whose columns the inputs are; if empty, they are variables of the joined visit
    inputs: tuple[Input, ...] = ()
    derivation: str = ""  # the function of the inputs; if empty, the one input is copied
    carry: str = ""  # ``first`` or ``latest``, if that value stands for later visits
    caveat: str = ""  # how the pairing is approximate, to follow "visits"

    def applies(self, available: Container[str]) -> bool:
        """Tell whether some input is available, and every one that is not optional."""
        absent = [each for each in self.inputs if each.name not in available]
        return len(absent) < len(self.inputs) and all(each.optional for each in absent)


@dataclass(frozen=True, eq=False)
class Crosswalk:
    """The CSV files of one cohort's folder."""

    folder: str
    missing: tuple[float, ...] = ()  # its codes for "not known", if not the vocabulary's
    named: str = ""  # the table whose columns bear the vocabulary's names

    def rows(self, name: str) -> tuple[dict[str, str], ...]:
        """Return the rows of one of the folder's files. A file that is absent has none."""
        path = f"cohorts/{self.folder}/{name}"
        return map_rows(path) if DATA_MAPS.joinpath(f"{path}.csv").is_file() else ()

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """Every link. A variable follows its inputs, and its links are in order of choice."""
        listed = tuple(map(_link, self.rows("crosswalk")))
        if not self.named:
            return listed
        # A measurement that was pasted into the visits has lost its date, and may be a later one.
        measured = {link.variable for link in listed if link.table not in ("", self.named)}
        own = [name for name in vocabulary() if name not in measured]
        return (*(Link(name, self.named, (Input(name),)) for name in own), *listed)

    @cached_property
    def codings(self) -> Mapping[str, Coding]:
        """Each variable's valid values and missing codes, the vocabulary's first."""
        if not self.folder:
            return {}
        codings = {**vocabulary(), **codings_in(self.rows("codebook"))}
        if not self.missing:
            return codings
        return {name: self.ranged(c.variable, c.low, c.high) for name, c in codings.items()}

    def ranged(self, variable: Variable, low: float, high: float) -> Coding:
        """Return a coding with the cohort's missing codes, unless the scale goes below zero."""
        return Coding(variable, low, high, self.missing if variable.levels or low >= 0 else ())

    def appended(self, columns: Iterable[str]) -> dict[str, Coding]:
        """Return, sorted, the measures among columns that are named after their source file."""
        codings = {}
        for column in sorted(columns):
            measure, stem = self.split_stem(column)
            if stem and self.why_set_aside(column) == UNLISTED:
                role: Role = "refused" if stem["refusal"] else "optional"
                label = f"{measure} ({stem['label']})"
                reason = stem["refusal"] or "ADNI holds it and NACC does not"
                variable = Variable(column, label, "continuous", stem["group"], role, reason=reason)
                codings[column] = Coding(variable, missing=self.missing)
        return codings

    def why_set_aside(self, column: str) -> str:
        """Return why a column that no variable is made from is not a predictor."""
        return set_aside_reason(self.split_stem(column)[0], self.folder)

    @cached_property
    def never_negative(self) -> frozenset[str]:
        """The `bare_key` of each column in which a negative number can only be a missing code."""
        signed = {name for name, coding in self.codings.items() if not coding.missing}
        return frozenset(
            bare_key(each.name)
            for link in self.links
            for each in link.inputs
            if link.table
            and not each.reading.startswith(("-", "="))
            and (each.reading or link.variable) not in signed
        )

    def tables_behind(self, variable: str) -> Iterator[str]:
        """Yield the tables that give a variable, or its inputs."""
        for link in self.links:
            if link.variable == variable and link.table:
                yield link.table
            elif link.variable == variable:
                for name in [each.name for each in link.inputs if each.name != variable]:
                    yield from self.tables_behind(name)

    @cached_property
    def _stems(self) -> tuple[dict[str, str], ...]:
        return self.rows("stems")

    def split_stem(self, column: str) -> tuple[str, Mapping[str, str] | None]:
        """Return a column's own name, and the row of stems.csv for the file that it came from."""
        for stem in self._stems:
            measure, mark, _ = column.partition(f"_{stem['stem']}_")
            if mark:
                return measure, stem
        return column, None


@cache
def crosswalk(folder: str) -> Crosswalk:
    """Return the crosswalk in a folder of data_maps/cohorts, or with no folder an empty one."""
    if not folder:
        return Crosswalk("")
    spec = built_in_specs()[folder]
    named = next((table.name for table in spec.tables if table.named), "")
    return Crosswalk(folder, tuple(map(float, spec.missing)), named)


def mapped_variables() -> frozenset[str]:
    """Return the shared variables that a full ADNI download holds too."""
    return frozenset(link.variable for link in crosswalk("adni").links).intersection(vocabulary())


def tables_to_download(variables: Iterable[str], cohort: str = "ADNI") -> dict[str, list[str]]:
    """Return a built-in cohort's tables that hold these variables, each with those it gives.

    A summary table is named only for what no other holds. Any other cohort has no tables.
    """
    spec = built_in_specs().get(cohort.lower())
    if spec is None or not spec.crosswalk or spec.separate:
        return {}
    summary = {table.name: table.summary for table in spec.tables if not table.named}
    needed: dict[str, list[str]] = {}
    for variable in dict.fromkeys(variables):
        behind = dict.fromkeys(crosswalk(spec.crosswalk).tables_behind(variable))
        tables = [table for table in behind if table in summary]
        for table in [table for table in tables if not summary[table]] or tables:
            needed.setdefault(table, []).append(variable)
    return needed


def column_key(name: str) -> str:
    """Return a column's name in upper case with underscores. R writes DX_bl as DX.bl."""
    return "_".join(name.upper().replace(".", " ").split())


@lru_cache(maxsize=8192)
def bare_key(name: str) -> str:
    """Return the spelling by which columns are matched, whatever their case and word breaks."""
    return fold(name.replace(".", " "))


def _link(row: Mapping[str, str]) -> Link:
    inputs = []
    for text in row["inputs"].split():
        name, _, reading = text.removesuffix("?").partition(":")
        inputs.append(Input(column_key(name) if row["table"] else name, reading, text[-1] == "?"))
    return Link(
        row["variable"], row["table"], tuple(inputs), row["derivation"], row["carry"], row["caveat"]
    )
