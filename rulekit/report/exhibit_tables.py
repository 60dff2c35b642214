"""The exhibits of a study's optional parts, as tables of text."""

from rulekit._text import percent
from rulekit.evaluate.estimate import Estimate
from rulekit.report.table import Table
from rulekit.report.wording import decimal, decimal_range, percent_range
from rulekit.study.table import Cell, Exhibit


def exhibit_table(exhibit: Exhibit) -> Table:
    columns = list(exhibit.rows[0]) if exhibit.rows else []
    rows = [[_text(row[name], name in exhibit.shares) for name in columns] for row in exhibit.rows]
    words = [
        i for i, name in enumerate(columns) if any(isinstance(r[name], str) for r in exhibit.rows)
    ]
    headings = [name if name[1:2].isupper() else name[0].upper() + name[1:] for name in columns]
    return Table(exhibit.title, headings, rows, exhibit.notes, words)


def _text(cell: Cell, is_share: bool) -> str:
    if cell is None:  # such as the number of rules in a baseline
        return "n/a"
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Estimate):
        return percent_range(cell, 1) if is_share else decimal_range(cell, 3)
    if is_share:
        return percent(cell, 1)
    return f"{cell:,}" if isinstance(cell, int) else decimal(cell, 3)
