"""Results written to the terminal. Every cell goes in as plain text, so none is read as markup."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, JustifyMethod, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text as Line

from rulekit._text import plural, printable
from rulekit.report.blocks import Block, Calculator, Heading, Text, kept
from rulekit.report.contents import Printable, outline
from rulekit.report.format import SYNTHETIC, heading
from rulekit.study.table import Table

Shown = Heading | Text | Table

_MOST_LINES, _CROWDED = 61, 65  # with the list of saved files, about 70
_ROW_LIMITS = (30, 15, 10, 8, 6, 5, 4, 3, 2, 1)
_INDENT, _GAP, _NARROWEST_PROSE, _WIDEST_FIGURE = 3, 2, 16, 30
_LEAST_SHARE = 0.45  # of its longest cell, below which a first column counts as squeezed


def show(result: Printable, full: bool = False, reword: Callable[[str], str] = str) -> None:
    """Print the finding and the main evidence, or with ``full`` every table.

    Paragraphs and notes pass through ``reword``, which may name settings as options.
    """
    console = Console()
    blocks = [_reworded(block, reword) for block in _written_out(outline(result, full))]
    if result.synthetic:
        blocks.insert(0, Text(SYNTHETIC, "brief", caution=True))
    if full:
        _print(console, _page(blocks, console.width))
        return
    brief = [block for block in blocks if block.level == "brief"]
    for limit in _ROW_LIMITS:
        shown = [_shortened(block, limit) for block in brief]
        if (lines := len(console.render_lines(_page(shown, console.width)))) <= _MOST_LINES:
            break
    more = "every table"
    if lines > _CROWDED and (asides := [b for b in shown if isinstance(b, Text) and b.aside]):
        shown = [block for block in shown if block not in asides]
        more += f", and {plural(len(asides), 'note')} on the data"
    if shown != blocks:
        shown.append(Text(f"Add --full for {more}."))
    _print(console, _page(shown, console.width))


def _print(console: Console, page: Group) -> None:
    """Print without the spaces with which rich pads its lines."""
    with console.capture() as captured:
        console.print(page)
    console.file.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


def _written_out(blocks: Iterable[Block | Heading]) -> Iterator[Shown]:
    for block in blocks:
        if isinstance(block, Calculator):
            yield from kept(block.tables)
        elif isinstance(block, Heading | Text | Table):
            yield block


def _reworded(block: Shown, reword: Callable[[str], str]) -> Shown:
    if isinstance(block, Table):
        return replace(block, notes=[*map(reword, block.notes)])
    return replace(block, text=reword(block.text))


def _shortened(block: Shown, limit: int) -> Shown:
    if not (isinstance(block, Table) and block.ranked and len(block.rows) > limit):
        return block
    title = f"{block.title} (first {limit} of {len(block.rows):,})"
    return replace(block, title=title, rows=block.rows[:limit])


def _page(blocks: Sequence[Shown], width: int) -> Group:
    parts: list[RenderableType] = []
    for previous, block in zip([None, *blocks], blocks, strict=False):
        if previous and (isinstance(previous, Table) or not isinstance(block, Text)):
            parts.append("")
        if isinstance(block, Heading):
            parts.append(_line(block.text, "bold cyan"))
        elif isinstance(block, Text):
            parts.append(_line(block.text, "yellow" if block.caution else ""))
        else:
            parts += [_line(block.title, "bold"), *_laid_out(block, width)]
            if block.notes:
                parts.append(_line(" ".join(block.notes), "dim"))
    return Group(*parts)


def _laid_out(table: Table, width: int) -> Iterator[RenderableType]:
    """Where the first column would be squeezed, give it a line of its own above the figures."""
    rows = [[heading(column) for column in table.columns], *table.texts()]
    first, *others = (max(map(cell_len, column)) + _GAP for column in zip(*rows, strict=True))
    room = width + _GAP - sum(others)
    if room >= first * _LEAST_SHARE or room < _INDENT or max(others, default=0) > _WIDEST_FIGURE:
        yield _grid(table, rows, width)
        return
    for number, (label, *cells) in enumerate(rows):
        if number:
            yield _line(label)
        padded = (c + " " * (size - cell_len(c)) for c, size in zip(cells, others, strict=True))
        figures = _line("".join(padded).rstrip(), "" if number else "dim")
        yield Padding.indent(figures, _INDENT)


def _grid(table: Table, rows: Sequence[Sequence[str]], width: int) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    is_words = [table.is_words(column) for column in table.columns]
    sizes = _fitted(list(zip(*rows, strict=True)), is_words, width - _GAP * (len(is_words) - 1))
    for title, words, size in zip(rows[0], is_words, sizes, strict=True):
        justify: JustifyMethod = "left" if words else "right"
        grid.add_column(_line(title), justify=justify, overflow="fold", width=size)
    for row in rows[1:]:
        grid.add_row(*map(_cell, row, sizes))
    return grid


def _cell(text: str, width: int) -> Line:
    """Wrap by textwrap, which unlike rich respects a no-break space."""
    lines = textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)
    return Line("\n".join(lines).replace("\N{NO-BREAK SPACE}", " "))


def _fitted(columns: Sequence[Sequence[str]], is_words: Sequence[bool], width: int) -> list[int]:
    """Narrow prose and headings first, then figures. rich's own fitting may crop a number."""

    def widest(texts: Iterable[str]) -> int:
        return max([1, *map(cell_len, texts)])

    sizes = [widest(column) for column in columns]
    unbroken = [widest(" ".join(column).split()) for column in columns]
    easy = [
        max(word, _NARROWEST_PROSE if words else widest(column[1:]))
        for column, words, word in zip(columns, is_words, unbroken, strict=True)
    ]
    for floors in (easy, unbroken, [1] * len(columns)):
        while sum(sizes) > width and (wide := [i for i, s in enumerate(sizes) if s > floors[i]]):
            # The fewest lines come of widths that grow as the root of each column's text.
            sizes[max(wide, key=lambda i: sizes[i] ** 2 / len(" ".join(columns[i])))] -= 1
    return sizes


def _line(text: str, style: str = "") -> Line:
    return Line(printable(text), style=style)
