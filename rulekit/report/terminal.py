"""Results written to the terminal. Every cell goes in as plain text, so none is read as markup."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text as Styled

from rulekit._text import plural, printable
from rulekit.report.blocks import Heading, Text, without_forms
from rulekit.report.contents import Printable, outline
from rulekit.report.format import SYNTHETIC, heading
from rulekit.study.table import Table

Shown = Heading | Text | Table
Lines = Iterator[tuple[str, str]]
"""Each line with its style."""

_MOST_LINES = 70
_ROW_LIMITS = (30, 20, 15, 12, 10, 8, 6, 5, 4, 3)
_INDENT, _GAP, _NARROWEST_PROSE, _WIDEST_FIGURE = 3, 2, 16, 30
_LEAST_SHARE = 0.45  # of its longest cell, below which a first column counts as squeezed


def show(
    result: Printable, full: bool = False, reword: Callable[[str], str] = str, spare: int = 6
) -> None:
    """Print the finding and the main evidence, or with ``full`` every table.

    Paragraphs and notes pass through ``reword``, which may name settings as options. ``spare``
    lines are left for what the caller prints next.
    """
    console = Console()
    content = without_forms(outline(result, full))
    blocks = [_reworded(block, reword) for block in content if isinstance(block, Shown)]
    if result.synthetic:
        blocks.insert(0, Text(SYNTHETIC, "brief", caution=True))
    for shown, is_tight in [(blocks, False)] if full else _ever_shorter(blocks):
        lines = list(_page(shown, console.width, is_tight))
        if len(lines) + spare <= _MOST_LINES:
            break
    console.print(Styled("\n").join(Styled(*line) for line in lines), soft_wrap=True)


def _reworded(block: Shown, reword: Callable[[str], str]) -> Shown:
    if isinstance(block, Table):
        return replace(block, notes=[*map(reword, block.notes)])
    return replace(block, text=reword(block.text))


def _ever_shorter(blocks: list[Shown]) -> Iterator[tuple[list[Shown], bool]]:
    """Yield what to show and whether to set it tight, giving up the least that is needed.

    First go the last rows of ranked tables, then asides, then whole tables from the end, and at
    last rows of the first table. The finding and the cautions always stay.
    """
    brief = [block for block in blocks if block.level == "brief"]
    asides = [block for block in brief if isinstance(block, Text) and block.aside]
    tables = [block for block in brief if isinstance(block, Table)]

    def without(omitted: Sequence[Shown], limit: int, *, any_table: bool = False) -> list[Shown]:
        shown = [_shortened(b, limit, any_table) for b in brief if b not in omitted]
        notes = f", and {plural(len(asides), 'note')} on the data" if omitted and asides else ""
        return shown if shown == blocks else [*shown, Text(f"Add --full for every table{notes}.")]

    yield from ((without((), limit), False) for limit in _ROW_LIMITS if limit >= 10)
    yield from ((without((), limit), True) for limit in _ROW_LIMITS)
    for count in range(len(tables), 0, -1):
        yield from ((without([*asides, *tables[count:]], n), True) for n in _ROW_LIMITS)
    yield from ((without([*asides, *tables[1:]], n, any_table=True), True) for n in _ROW_LIMITS)


def _shortened(block: Shown, limit: int, any_table: bool) -> Shown:
    if not (isinstance(block, Table) and (block.ranked or any_table) and len(block.rows) > limit):
        return block
    title = f"{block.title} (first {limit} of {len(block.rows):,})"
    return replace(block, title=title, rows=block.rows[:limit])


def _page(blocks: Sequence[Shown], width: int, is_tight: bool) -> Lines:
    """A tight page runs its sentences together, and has no rule under a table's headings."""
    blocks = _run_together(blocks) if is_tight else blocks
    for previous, block in zip([None, *blocks], blocks, strict=False):
        if previous and (isinstance(previous, Table) or not isinstance(block, Text)):
            yield "", ""
        if isinstance(block, Heading):
            yield from _paragraph(block.text, width, "bold cyan")
        elif isinstance(block, Text):
            yield from _paragraph(block.text, width, "yellow" if block.caution else "")
        else:
            yield from _paragraph(block.title, width, "bold")
            yield from _table(block, width, is_tight)
            yield from _paragraph(" ".join(block.notes), width, "dim")


def _run_together(blocks: Sequence[Shown]) -> list[Shown]:
    joined: list[Shown] = []
    for block in blocks:
        last = joined[-1] if joined else None
        if isinstance(block, Text) and isinstance(last, Text) and block.caution == last.caution:
            joined[-1] = replace(last, text=f"{last.text} {block.text}")
        else:
            joined.append(block)
    return joined


def _table(table: Table, width: int, is_tight: bool) -> Lines:
    """Where the first column would be squeezed, give it a line of its own above the figures."""
    titles, *rows = cells = [[heading(column) for column in table.columns], *table.texts()]
    columns = [[*map(printable, column)] for column in zip(*cells, strict=True)]
    first, *others = (max(map(cell_len, column)) + _GAP for column in columns)
    room = width + _GAP - sum(others)
    if _INDENT <= room < first * _LEAST_SHARE and max(others, default=0) <= _WIDEST_FIGURE:
        sizes, flush_left = [_INDENT - _GAP, *(n - _GAP for n in others)], [True] * len(titles)
        yield from _row(["", *titles[1:]], sizes, flush_left, "dim")
        for label, *figures in rows:
            yield from _paragraph(label, width)
            yield from _row(["", *figures], sizes, flush_left)
        return
    is_words = [table.is_words(column) for column in table.columns]
    sizes = _fitted(columns, is_words, width - _GAP * (len(titles) - 1))
    yield from _row(titles, sizes, is_words, "dim")
    if not is_tight:
        yield "\N{BOX DRAWINGS LIGHT HORIZONTAL}" * (sum(sizes) + _GAP * (len(sizes) - 1)), "dim"
    for row in rows:
        yield from _row(row, sizes, is_words)


def _row(
    cells: Sequence[str], sizes: Sequence[int], flush_left: Sequence[bool], style: str = ""
) -> Lines:
    for texts in zip_longest(*map(_wrapped, cells, sizes), fillvalue=""):
        gaps = (" " * (size - cell_len(text)) for text, size in zip(texts, sizes, strict=True))
        parts = zip(texts, gaps, flush_left, strict=True)
        padded = (text + gap if left else gap + text for text, gap, left in parts)
        yield (" " * _GAP).join(padded).rstrip(), style


def _paragraph(text: str, width: int, style: str = "") -> Lines:
    return ((line, style) for line in _wrapped(text, width))


def _wrapped(text: str, width: int) -> list[str]:
    """Wrap by textwrap, which unlike rich respects a no-break space."""
    lines = textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)
    plain = (line.replace("\N{NO-BREAK SPACE}", " ") for line in lines)
    return [piece for line in plain for piece in chop_cells(line, width)]


def _fitted(columns: Sequence[Sequence[str]], is_words: Sequence[bool], width: int) -> list[int]:
    """Narrow prose and headings first, then figures."""

    def widest(texts: Iterable[str]) -> int:
        return max([1, *map(cell_len, texts)])

    sizes, lengths = [*map(widest, columns)], [len(" ".join(column)) for column in columns]
    unbroken = [widest(" ".join(column).split()) for column in columns]
    easy = [
        max(word, _NARROWEST_PROSE if words else widest(column[1:]))
        for column, words, word in zip(columns, is_words, unbroken, strict=True)
    ]
    for floors in (easy, unbroken, [1] * len(columns)):
        while sum(sizes) > width and (wide := [i for i, s in enumerate(sizes) if s > floors[i]]):
            # The fewest lines come of widths that grow as the root of each column's text.
            sizes[max(wide, key=lambda i: sizes[i] ** 2 / lengths[i])] -= 1
    return sizes
