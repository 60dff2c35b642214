"""Results drawn in the terminal. Every cell goes in as ``Text``, so none is read as markup."""

from collections.abc import Iterable, Iterator
from typing import Any

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table as RichTable
from rich.text import Text

from rulekit.report.table import Table
from rulekit.report.wording import SYNTHETIC


class Heading(str):
    """A line that opens a section."""


Block = Table | Heading | str
_WIDTH_WHEN_PIPED = 110


def show(result: Any, full: bool = False, *, synthetic: bool | None = None) -> None:
    from rulekit.report import forecast_outline, outline, person_outline

    outlines: dict[str, Any] = {
        "Result": outline.study_outline,
        "Inspection": outline.inspection_outline,
        "Predictions": person_outline.prediction_outline,
        "Explanation": person_outline.explanation_outline,
        "Forecast": forecast_outline.forecast_outline,
    }
    blocks: Iterable[Block] = result
    if synthetic is None:
        blocks, synthetic = outlines[type(result).__name__](result), result.synthetic
    console = Console()
    if not console.is_terminal:
        console.width = max(console.width, _WIDTH_WHEN_PIPED)
    warning = [Text(SYNTHETIC, style="bold yellow")] * synthetic
    for part in (*warning, *(part for block in blocks for part in _drawn(block)), "", *warning):
        console.print(part)


def _drawn(block: Block) -> Iterator[Text | RichTable]:
    if isinstance(block, Heading):
        yield Text(f"\n{block}", style="bold cyan")
    elif isinstance(block, str):
        yield Text(block)
    elif block.rows:
        yield Text(f"\n{block.title}", style="bold")
        yield _grid(block)
        yield from (Text(note, style="dim") for note in block.notes)


def _grid(table: Table) -> RichTable:
    is_tall = any("\n" in cell for row in table.rows for cell in row)
    grid = RichTable(
        box=box.HORIZONTALS if is_tall else box.SIMPLE_HEAD,
        show_lines=is_tall,
        show_edge=False,
        pad_edge=False,
        padding=(0, 1, 0, 0),
        border_style="dim",
    )
    for place, column in enumerate(table.columns):
        is_words = place in table.words
        longest = max(len(line) for row in table.rows for line in row[place].split("\n"))
        # Prose gives way first, and a figure that must wrap is folded, never cut short.
        figures = None if is_words else min(longest, 14)
        justify: JustifyMethod = "left" if is_words else "right"
        grid.add_column(Text(column), justify=justify, overflow="fold", min_width=figures)
    for row in table.rows:
        grid.add_row(*map(Text, row))
    return grid
