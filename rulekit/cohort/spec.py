"""The TOML map, which says what a cohort's tables and columns mean."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from rulekit._toml import read_toml
from rulekit.cohort.codebook import Kind, Role
from rulekit.cohort.cohort import Landmark
from rulekit.cohort.vocabulary import DATA_MAPS, vocabulary
from rulekit.errors import InputError, unknown_name
from rulekit.tables.cells import DAYS_PER_YEAR
from rulekit.tables.labels import Cell, cell_key

REFUSED = "refused in the map"

PER_YEAR = {"days": DAYS_PER_YEAR, "weeks": DAYS_PER_YEAR / 7, "months": 12, "years": 1}

MapLike = str | Path | Mapping[str, Any]
_BUILT_IN_KEYS = {
    *("folder", "crosswalk", "marks", "adjustable", "separate", "retired"),
    *("named", "columns_of", "dated", "summary"),
}


class _Section(BaseModel):
    model_config = {"frozen": True}

    @model_validator(mode="before")
    @classmethod
    def _refuse_typos(cls, section: Any, info: Any) -> Any:
        is_built_in = info.context
        known = [key for key in cls.model_fields if is_built_in or key not in _BUILT_IN_KEYS]
        for key in section if isinstance(section, Mapping) else ():
            if key not in known:
                raise unknown_name("key", key, known)
        return section


class TimeMap(_Section):
    """The clock. Onset and death are timed on the same one."""

    column: str
    unit: Literal["dates", "days", "weeks", "months", "years"] = "dates"
    format: str | None = None


class DiagnosisMap(_Section):
    """Each visit's diagnosis. ``dementia`` lists the labels for another or an unknown cause."""

    column: str
    NC: list[Cell] = []
    impaired: list[Cell] = []
    MCI: list[Cell] = []
    AD: list[Cell] = []
    dementia: list[Cell] = []
    missing: list[Cell] = []


class OnsetMap(_Section):
    """Each person's 0/1 ``status``, and the ``time`` of diagnosis or else of last contact."""

    status: str
    time: str
    before: Literal["NC", "MCI"]
    event: Literal["AD", "dementia"] = "dementia"


class EventMap(_Section):
    """Each person's ``time`` from entry, and the ``status`` with which their follow-up ended."""

    status: str
    time: str
    unit: Literal["days", "weeks", "months", "years"] | None = None
    censored: list[Cell] = [0]
    event: list[Cell] = [1]
    competing: list[Cell] = [2]

    @model_validator(mode="before")
    @classmethod
    def _own_codes_replace_all(cls, section: Any) -> Any:
        endings: dict[str, list[Cell]] = {"censored": [], "event": [], "competing": []}
        has_codes = isinstance(section, Mapping) and endings.keys() & section.keys()
        return endings | dict(section) if has_codes else section


class DeathMap(_Section):
    """The time of death: blank for the living, unless a 0/1 ``status`` column tells who died."""

    time: str
    status: str | None = None


class ColumnMap(_Section):
    """What is known of one column. The rest comes from NACC's entry, or else from its values."""

    variable: str | None = None
    nacc: str | None = None
    label: str | None = None
    kind: Kind | None = None
    role: Role | None = None
    group: str | None = None
    is_score: bool | None = None
    levels: dict[float, str] | None = None
    range: tuple[float, float] | None = None
    missing: list[Cell] = []
    recode: dict[Cell, Cell] = {}
    multiply: float = Field(default=1, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _shared_name_brings_its_coding(cls, section: Any) -> Any:
        if not isinstance(section, Mapping) or "kind" in section:
            return section
        name = str(section.get("variable"))
        return {"nacc": name, **section} if name in vocabulary() else section

    @field_validator("nacc")
    @classmethod
    def _in_codebook(cls, name: str) -> str:
        if name.upper() not in vocabulary():
            raise unknown_name("NACC variable", name, vocabulary())
        return name.upper()


class TableSpec(_Section):
    """One kind of table, known by its columns."""

    name: str
    needs: tuple[str, ...]
    lacks: tuple[str, ...] = ()
    rows: Literal["visits", "details", "people", "measurements"] = "visits"
    date: tuple[str, ...] = ()
    r_name: str | None = None  # its name in an R package, if that is not ``name``
    # Only a table in a crosswalk has these:
    named: bool = False  # its columns bear the vocabulary's names
    columns_of: str | None = None  # the table whose links apply
    dated: bool = False  # its rows belong to a visit by code, but may be dated after it
    summary: bool = False  # it is compiled from the other tables

    @field_validator("date", mode="before")
    @classmethod
    def _one_or_several(cls, date: Any) -> Any:
        return [date] if isinstance(date, str) else date


class VisitMap(_Section):
    """The column that says which visit a row is, and the hook that places visits in time."""

    key: str | None = None
    placing: Literal["columns", "adni_codes", "nacc_clock"] = "columns"


class CohortSpec(_Section):
    """A whole map. docs/data.md describes each key."""

    name: str | None = None
    study: str | None = None
    person: str | None = None
    target: str | None = None
    site: str | None = None
    synthetic: bool = False
    missing: list[Cell] = []
    visit: VisitMap = VisitMap()
    tables: tuple[TableSpec, ...] = ()
    time: TimeMap | None = None
    diagnosis: DiagnosisMap | None = None
    onset: OnsetMap | None = None
    event: EventMap | None = None
    death: DeathMap | None = None
    landmarks: dict[Landmark, str] = {}
    columns: dict[str, ColumnMap] = {}
    # Only a folder of data_maps/cohorts has these:
    folder: str = ""
    crosswalk: str = ""  # the folder whose CSV files list the variables, in place of ``columns``
    marks: tuple[str, ...] = ()  # a lone file with such a column is an extract of the first table
    adjustable: tuple[str, ...] = ("person",)  # by a user's map, besides ``name`` and ``study``
    separate: bool = False  # the tables are never joined, and the first that is found is read
    retired: tuple[str, ...] = ()  # patterns for the variables that are no longer collected

    @property
    def purposes(self) -> dict[str, str]:
        """The column that is named for each purpose. The keys are words for messages."""
        named = {
            "id": self.person,
            "time": self.time.column if self.time else None,
            "target": self.target,
            "diagnosis": self.diagnosis.column if self.diagnosis else None,
            "onset status": self.onset.status if self.onset else None,
            "onset time": self.onset.time if self.onset else None,
            "death status": self.death.status if self.death else None,
            "death time": self.death.time if self.death else None,
            "follow-up": self.event.time if self.event else None,
            "event": self.event.status if self.event else None,
            "site": self.site,
        }
        return {purpose: column for purpose, column in named.items() if column}


def listed_under(section: DiagnosisMap | EventMap, keys: Iterable[str]) -> dict[Cell, str]:
    """Return the key under which a section lists each label, by the label's `cell_key`."""
    meanings: dict[Cell, str] = {}
    for key in keys:
        for label in getattr(section, key):
            if (other := meanings.setdefault(cell_key(label), key)) != key:
                raise InputError(f"The map lists {label!r} under both {other} and {key}.")
    return meanings


@cache
def built_in_specs() -> Mapping[str, CohortSpec]:
    """Return the spec in each folder of data_maps/cohorts, by the folder's name."""
    files = {each.name: each / "cohort.toml" for each in (DATA_MAPS / "cohorts").iterdir()}
    return {
        name: _validated({**read_toml(file), "folder": name}, is_built_in=True)
        for name, file in sorted(files.items())
        if file.is_file()
    }


def study_of(name: str) -> str | None:
    """Return the study whose identifiers a built-in cohort uses. TADPOLE's are ADNI's."""
    specs = built_in_specs().values()
    return next((spec.study or spec.name for spec in specs if spec.name == name), None)


def load_map(
    source: MapLike | None,
    target: str | None = None,
    person: str | None = None,
    time: str | None = None,
    event: str | None = None,
) -> CohortSpec:
    """Return the map in a TOML file or a dict. The named columns override its own."""
    if isinstance(source, str | Path):
        source = read_toml(Path(source).expanduser())
    content = dict(source or {})
    if bool(time) != bool(event) and "event" not in content:
        raise InputError("`time` and `event` go together. Name both columns.")
    follow_up = {key: name for key, name in (("time", time), ("status", event)) if name}
    if follow_up and isinstance(section := content.get("event", {}), Mapping):
        content["event"] = {**section, **follow_up}
    content |= {key: name for key, name in (("target", target), ("person", person)) if name}
    try:
        spec = _validated(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        problem = first["msg"].removeprefix("Value error, ").removesuffix(".")
        raise InputError(f"In the map, at {place}: {problem}.") from error
    for is_wrong, message in _problems(spec):
        if is_wrong:
            raise InputError(message)
    return spec


def _validated(content: Mapping[str, Any], is_built_in: bool = False) -> CohortSpec:
    """Return the spec, with visit codes such as bl and m18 as its clock if it has no other."""
    spec = CohortSpec.model_validate(content, context=is_built_in)
    if spec.time or spec.visit.placing != "adni_codes" or not spec.visit.key:
        return spec
    return spec.model_copy(update={"time": TimeMap(column=spec.visit.key, unit="months")})


def _problems(spec: CohortSpec) -> list[tuple[object, str]]:
    measured = [table for table in spec.tables if table.rows == "measurements"]
    return [
        (
            sum(map(bool, (spec.target, spec.diagnosis, spec.onset, spec.event))) > 1,
            "Give one outcome only: a `target`, `time` with `event`, or else [diagnosis] or "
            "[onset] in the map.",
        ),
        (
            spec.event and spec.time,
            "A time-to-event table has no visits. Take [time] out of the map.",
        ),
        (
            spec.event and spec.event.time == spec.event.status,
            "Name two columns for `time` and `event`.",
        ),
        (
            (spec.onset or spec.death) and not spec.time,
            "The map's [onset] and [death] need a [time] section, as their clock.",
        ),
        (
            (spec.time or spec.tables) and not spec.person,
            'The map has [time] or [[tables]] but no person. Add person = "COLUMN", or give `id`.',
        ),
        (
            spec.time and spec.time.format and spec.time.unit != "dates",
            "The format under [time] is for dates. Take it out, or take out the unit.",
        ),
        (spec.visit.placing == "nacc_clock", "Only NACC's files have its clock. Use [time]."),
        (
            spec.visit != VisitMap() and not (spec.visit.key and spec.time),
            'The map\'s [visit] needs a key, and a [time] section or placing = "adni_codes".',
        ),
        (
            len({table.name for table in spec.tables}) < len(spec.tables)
            or not all(table.needs for table in spec.tables),
            "Each of the map's [[tables]] needs a name of its own, and some columns in needs.",
        ),
        (
            measured and (not spec.time or any(len(table.date) != 1 for table in measured)),
            'A table of measurements needs date = "COLUMN", on the clock of a [time] section.',
        ),
    ]
