"""Where in ADNI each variable comes from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from rulekit.cohort.adni.column_keys import column_key
from rulekit.cohort.map_files import map_rows
from rulekit.cohort.nacc_codebook import nacc_codings

SUMMARIES = {"ADNIMERGE", "TADPOLE_D4"}
"""Tables that are compiled from the others, with words in place of codes."""


@dataclass(frozen=True)
class Input:
    """A column or an earlier variable, written ``NAME:reading?`` in a map.

    ``reading`` names a coding, a range or a part of a date. The ``?`` marks it as optional.
    """

    name: str
    reading: str = ""
    optional: bool = False


@dataclass(frozen=True)
class Link:
    """One way to get a variable: a row of the crosswalk.

    Attributes:
        variable: In lower case if it is only a step towards others.
        table: Whose columns the inputs are. If empty, they are variables of the joined visit.
        derivation: The function of the inputs. If empty, the one input is copied.
        carry: ``first`` or ``latest`` if that value stands for the person's later visits.
        caveat: How the pairing is approximate, to follow "visits".
    """

    variable: str
    table: str
    inputs: tuple[Input, ...]
    derivation: str = ""
    carry: str = ""
    caveat: str = ""

    def applies(self, available: Mapping[str, object]) -> bool:
        """Tell whether some input is available, and every one that is not optional."""
        absent = [each for each in self.inputs if each.name not in available]
        return len(absent) < len(self.inputs) and all(each.optional for each in absent)


@cache
def links() -> tuple[Link, ...]:
    """Return every link. A variable follows its inputs, and its links are in order of choice."""
    return tuple(map(_link, map_rows("nacc_adni_crosswalk") + map_rows("adni_columns")))


def mapped_variables() -> frozenset[str]:
    """Return the NACC variables that a full ADNI download holds too."""
    return frozenset(link.variable for link in links()).intersection(nacc_codings())


def tables_to_download(variables: Iterable[str]) -> dict[str, list[str]]:
    """Return the ADNI tables that hold these variables, each with those that it is needed for.

    ADNIMERGE is named only for what no other table holds. A variable that ADNI lacks is left out.
    """
    needed: dict[str, list[str]] = {}
    for variable in dict.fromkeys(variables):
        tables = dict.fromkeys(_tables_behind(variable))
        for table in [table for table in tables if table not in SUMMARIES] or tables:
            needed.setdefault(table, []).append(variable)
    return needed


def _tables_behind(variable: str) -> Iterator[str]:
    for link in links():
        if link.variable != variable:
            continue
        if link.table:
            yield link.table
            continue
        for each in link.inputs:
            if each.name != variable:
                yield from _tables_behind(each.name)


def _link(row: Mapping[str, str]) -> Link:
    inputs = []
    for text in row["inputs"].split():
        name, _, reading = text.removesuffix("?").partition(":")
        inputs.append(Input(column_key(name) if row["table"] else name, reading, text[-1] == "?"))
    return Link(
        row["variable"], row["table"], tuple(inputs), row["derivation"], row["carry"], row["caveat"]
    )
