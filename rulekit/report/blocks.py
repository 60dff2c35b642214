"""What a report is made of. A section words and orders blocks, and each writer lays them out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from rulekit._plotting import SIZE, Size
from rulekit.study.table import Prominence, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rulekit.rules.model import RuleModel
    from rulekit.study.results import Result, TaskResult


@dataclass(frozen=True)
class Text:
    """A paragraph of plain text. A caution stands out, and a crowded terminal omits an aside."""

    text: str
    level: Prominence = "main"
    caution: bool = False
    aside: bool = False


@dataclass(frozen=True)
class Figure:
    """A plot, drawn only if a writer wants it.

    Attributes:
        name: Names its files.
        title: Says whom it describes, and which model. It is not drawn in the figure.
        draw: Draws on the axes that it is given.
    """

    name: str
    title: str
    caption: str
    draw: Callable[[Axes], object]
    size: Size = SIZE
    level: Prominence = "main"


@dataclass(frozen=True)
class Calculator:
    """A model that the page shows as a form to fill in, and can print on a sheet of its own.

    Attributes:
        years: The times at which a card for time to event gives its risks.
        tables: What the other writers show in its place.
        notes: What must stay with the model on paper, beyond its population and the finding.
    """

    title: str
    model: RuleModel
    years: Sequence[float] = ()
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    level: Prominence = "brief"


@dataclass(frozen=True)
class Heading:
    """A line that opens a part of the terminal's output."""

    text: str
    level: Prominence = "brief"


Shown = TypeVar("Shown")
Block = Text | Table | Figure | Calculator
Blocks = Iterable[Block | None]


@dataclass(frozen=True)
class Section:
    """One part of a task's report. It is left out where it has no block.

    Attributes:
        blocks: May yield None and empty tables, which are skipped.
        methods: Its paragraphs of the methods text.
    """

    name: str
    title: str
    blocks: Callable[[Result, TaskResult], Blocks]
    methods: Callable[[Result], Iterable[str]] | None = None


@dataclass(frozen=True)
class Part:
    """A section, with the blocks that it has for one result."""

    name: str
    title: str
    blocks: Sequence[Block]

    @property
    def is_folded(self) -> bool:
        return all(block.level == "detail" for block in self.blocks)


@dataclass(frozen=True)
class Chapter:
    """One page of the report: a task, the summary or the methods.

    Attributes:
        opening: The finding and the population.
        notes: What was done to the data on the way, and lesser cautions.
        terms: The abbreviations in those, spelled out.
        answer: The task whose models it shows.
    """

    name: str
    title: str
    opening: Sequence[Text]
    parts: Sequence[Part]
    notes: Sequence[str] = ()
    terms: str = ""
    answer: TaskResult | None = None

    @property
    def blocks(self) -> list[Block]:
        return [block for part in self.parts for block in part.blocks]

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]


def kept(blocks: Iterable[Shown | None]) -> list[Shown]:
    """Leave out None and every table with no rows."""
    return [block for block in blocks if block and (not isinstance(block, Table) or block.rows)]


def without_forms(blocks: Iterable[Shown]) -> list[Shown | Table]:
    """Put each calculator's tables in its place, for a writer that has no forms."""
    return kept(each for b in blocks for each in (b.tables if isinstance(b, Calculator) else [b]))
