"""Settings of the graph network."""

from typing import Annotated

from pydantic import Field

from rulekit.study.section import Count, Names, Section


class GraphSettings(Section):
    """Those left unset are ``GcnClassifier``'s defaults."""

    similarity: Names | None = None
    n_neighbors: Annotated[int, Field(ge=1, le=1_000)] | None = None
    n_layers: Annotated[int, Field(ge=1, le=20)] | None = None
    width: Annotated[int, Field(ge=1, le=1_024)] | None = None
    epochs: Count | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    alpha: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
