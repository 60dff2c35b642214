"""Settings of the forecast."""

from typing import Annotated

from pydantic import Field

from rulekit.study.section import Count, Names, Section


class ForecastSettings(Section):
    """``docs/recipes/tadpole.md`` explains each field."""

    model: str = "rf"
    predictors: Names | None = None
    history: bool = False
    max_variables: Count = 100
    max_pairs: Annotated[int, Field(ge=100)] = 10_000
    mixed_score: Names = ("severity",)
    svm_predictors: Names = ("age", "apoe", "severity")
    ablations: tuple[Names, ...] | None = None
    top: Count = 25
    start: Annotated[str, Field(pattern=r"^[0-9]{4}-(0[1-9]|1[0-2])$")] | None = None
    months: Annotated[int, Field(ge=1, le=240)] = 60
