"""The TOML map, which says what a table's columns mean."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from rulekit.cohort.codebook import Kind, Role
from rulekit.cohort.cohort import Landmark
from rulekit.cohort.nacc_codebook import nacc_codings
from rulekit.errors import InputError, unknown_name
from rulekit.tables.cells import DAYS_PER_YEAR
from rulekit.tables.labels import Cell

REFUSED = "refused in the map"

PER_YEAR = {"days": DAYS_PER_YEAR, "weeks": DAYS_PER_YEAR / 7, "months": 12, "years": 1}

MapLike = str | Path | Mapping[str, Any]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_typos(cls, section: Any) -> Any:
        for key in section if isinstance(section, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown_name("key", key, cls.model_fields)
        return section


class TimeMap(_Section):
    """The clock. Onset and death are timed on the same one."""

    column: str
    unit: Literal["dates", "days", "weeks", "months", "years"] = "dates"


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

    @field_validator("nacc")
    @classmethod
    def _in_codebook(cls, name: str) -> str:
        if name.upper() not in nacc_codings():
            raise unknown_name("NACC variable", name, nacc_codings())
        return name.upper()


class TableMap(_Section):
    """A whole map. docs/data.md describes each key."""

    name: str | None = None
    person: str | None = None
    target: str | None = None
    site: str | None = None
    missing: list[Cell] = []
    time: TimeMap | None = None
    diagnosis: DiagnosisMap | None = None
    onset: OnsetMap | None = None
    event: EventMap | None = None
    death: DeathMap | None = None
    landmarks: dict[Landmark, str] = {}
    columns: dict[str, ColumnMap] = {}


def load_map(
    source: MapLike | None,
    target: str | None = None,
    person: str | None = None,
    time: str | None = None,
    event: str | None = None,
) -> TableMap:
    """Return the map in a TOML file or a dict. The named columns override its own."""
    try:
        if isinstance(source, str | Path):
            content = tomllib.loads(Path(source).expanduser().read_text(encoding="utf-8-sig"))
        else:
            content = dict(source or {})
        if bool(time) != bool(event) and "event" not in content:
            raise InputError("`time` and `event` go together. Name both columns.")
        follow_up = {key: name for key, name in (("time", time), ("status", event)) if name}
        if follow_up and isinstance(section := content.get("event", {}), Mapping):
            content["event"] = {**section, **follow_up}
        given = {"target": target, "person": person}
        table_map = TableMap.model_validate(content | {k: v for k, v in given.items() if v})
    except OSError as error:
        raise InputError(f"The map {source} cannot be read: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The map {source} is not valid TOML: {error}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"In the map, at {place}: {problem}.") from error
    _check(table_map)
    return table_map


def _check(table_map: TableMap) -> None:
    if (
        sum(map(bool, (table_map.target, table_map.diagnosis, table_map.onset, table_map.event)))
        > 1
    ):
        raise InputError(
            "Give one outcome only: a `target`, `time` with `event`, or else [diagnosis] or "
            "[onset] in the map."
        )
    if table_map.event and table_map.time:
        raise InputError("A time-to-event table has no visits. Take [time] out of the map.")
    if (table_map.onset or table_map.death) and not table_map.time:
        raise InputError("The map's [onset] and [death] need a [time] section, as their clock.")
    if table_map.time and not table_map.person:
        raise InputError('The map has [time] but no person. Add person = "COLUMN", or give `id`.')
