"""A study as a Word document, for its authors to edit into a paper."""

from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from rulekit._text import printable
from rulekit.report.blocks import Chapter, Figure, Text, without_forms
from rulekit.report.format import RESEARCH_ONLY, SYNTHETIC, heading
from rulekit.report.sections.methods import methods_paragraphs
from rulekit.study.finding import finding
from rulekit.study.results import Result
from rulekit.study.table import Table
from rulekit.study.tables.names import cohort_name

_UNBROKEN_ROWS = 15
_FOR_THE_AUTHORS = (
    "To add: the background, setting and dates, ethical approval, funding, each cohort's required "
    "acknowledgment, and the discussion. The report's TRIPOD+AI table lists these by item."
)


def manuscript(
    result: Result, chapters: Sequence[Chapter], png: Callable[[Chapter, Figure], bytes]
) -> bytes:
    """Return the finding, the methods, and the tables and figures that the chapters hold."""
    writer = _Writer(result.synthetic)
    document = writer.document
    document.add_heading(printable(f"{chapters[-1].title} in {cohort_name(result.data)}"), 0)
    document.add_heading("Summary", 1)
    writer.paragraph(summary := " ".join(finding(result)))
    document.add_heading("Methods", 1)
    for text in methods_paragraphs(result):
        writer.paragraph(text)
    document.add_heading("Results", 1)
    for chapter in chapters:
        document.add_heading(
            "All questions" if chapter.name == "all" else printable(chapter.title), 2
        )
        unsaid = [text.text for text in chapter.opening if text.text not in summary]
        writer.paragraph(" ".join([*unsaid, *chapter.notes]))
        for block in without_forms(chapter.blocks):
            if isinstance(block, Table):
                writer.table(block)
            elif isinstance(block, Figure):
                writer.figure(block, png(chapter, block))
            elif isinstance(block, Text):
                writer.paragraph(block.text)
    writer.paragraph(_FOR_THE_AUTHORS, "Quote")
    return _undated(document)


class _Writer:
    """Numbers the tables and figures as it adds them."""

    def __init__(self, synthetic: bool) -> None:
        self.document = Document()
        self.tables = self.figures = 0
        page = self.document.sections[0]
        page.left_margin = page.right_margin = Inches(1)
        page.header.paragraphs[0].text = SYNTHETIC if synthetic else RESEARCH_ONLY
        footer = page.footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
        self.document.core_properties.author = self.document.core_properties.comments = ""

    def paragraph(self, text: str, style: str | None = None) -> Any:
        return self.document.add_paragraph(printable(text), style)

    def table(self, table: Table) -> None:
        self.tables += 1
        caption = self.paragraph(f"Table {self.tables}. {table.title}", "Caption")
        caption.paragraph_format.keep_with_next = True
        rows = [[heading(column) for column in table.columns], *table.texts()]
        grid = self._grid(len(rows), [*zip(*rows, strict=True)])
        is_words = [table.is_words(column) for column in table.columns]
        for row, texts in zip(grid.rows, rows, strict=True):
            for cell, text, words in zip(row.cells, texts, is_words, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph.add_run(printable(text)).font.size = Pt(9)
                paragraph.paragraph_format.keep_with_next = len(rows) <= _UNBROKEN_ROWS
                if not words:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        self.paragraph("").add_run(printable(" ".join(table.notes))).font.size = Pt(9)

    def _grid(self, n_rows: int, columns: Sequence[Sequence[str]]) -> Any:
        """Add a table as journals set one: no shading, and its headings on every page."""
        grid = self.document.add_table(n_rows, len(columns), "Light Shading")
        grid.autofit = False
        look = grid._tbl.tblPr.find(qn("w:tblLook"))
        for name, value in {"val": "0620", "firstColumn": "0", "noHBand": "1"}.items():
            look.set(qn(f"w:{name}"), value)
        grid.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        widths = [min(max(map(len, column)), 30) + 22 for column in columns]
        for column, width in zip(grid.columns, widths, strict=True):
            # LibreOffice reads the column's width, and Word each cell's.
            for part in (column, *column.cells):
                part.width = Inches(6.5 * width / sum(widths))
        return grid

    def figure(self, figure: Figure, png: bytes) -> None:
        self.figures += 1
        self.document.add_picture(BytesIO(png), width=Inches(figure.size[0]))
        self.document.paragraphs[-1].paragraph_format.keep_with_next = True
        self.paragraph(f"Figure {self.figures}. {figure.title}. {figure.caption}", "Caption")


def _undated(document: Any) -> bytes:
    """Pack the document again without the clock's time, so that a result has one set of bytes."""
    dated, packed = BytesIO(), BytesIO()
    document.save(dated)
    with ZipFile(dated) as source, ZipFile(packed, "w") as archive:
        for name in source.namelist():
            archive.writestr(ZipInfo(name), source.read(name), ZIP_DEFLATED)
    return packed.getvalue()
