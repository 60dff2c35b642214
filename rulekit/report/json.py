"""Results as JSON and CSV text."""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from pydantic_core import to_json

from rulekit.rules.rule import Condition
from rulekit.study.fields import INLINE, OMITTED
from rulekit.study.finding import finding
from rulekit.study.results import Result
from rulekit.study.settings import Settings

_FORMULA = re.compile(r"\s*(?![-+]?[\d.]*$)[-=+@]|[\t\r]")


def json_text(result: Any) -> str:
    """Return one JSON object. A command about one task has that task's keys at the top."""
    document = plain(result)
    if isinstance(result, Result):
        document = {"finding": list(finding(result)), **document}
        tasks = [plain(answer) for answer in result.tasks]
        document |= {"tasks": tasks} if result.command == "run" else tasks[0]
    if document.get("command") == "validate":
        external = document["validation"]
        document["held_out_baselines"] = document["baselines"]
        document |= {name: external.pop(name) for name in ("scores", "baselines", "lost")}
        document["scores"] = document["scores"] or external["rule_scores"]  # of a saved model
    return to_json(document, indent=2, inf_nan_mode="null").decode() + "\n"


def plain(value: Any) -> Any:
    """Return dictionaries, lists and scalars, following the marks in ``study.fields``."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Condition):
        return {name: plain(item) for name, item in vars(value).items() if item is not None}
    if isinstance(value, Settings):
        return value.recorded()
    if hasattr(value, "json_view"):
        return plain(value.json_view())
    if not is_dataclass(value):
        return value.item() if isinstance(value, np.generic) else value
    document: dict[str, Any] = {}
    for field in fields(value):
        if field.metadata != OMITTED:
            item = plain(getattr(value, field.name))
            document |= (item or {}) if field.metadata == INLINE else {field.name: item}
    return document


def csv_text(frame: pd.DataFrame) -> str:
    """Return CSV in which no text, in a cell or a heading, opens as a spreadsheet formula."""
    return pl.DataFrame([_column(values) for _, values in frame.items()]).write_csv()


def _column(values: pd.Series) -> pl.Series:
    name = _as_text(values.name)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return pl.Series(name, values.to_numpy(), nan_to_null=True)
    places, distinct = pd.factorize(values)
    texts = pl.Series(name, [*map(_as_text, distinct.tolist()), None], dtype=pl.String)
    return texts.gather(np.where(places < 0, len(distinct), places))


def _as_text(value: object) -> str:
    text = str(value)
    return f"'{text}" if isinstance(value, str) and _FORMULA.match(text) else text
