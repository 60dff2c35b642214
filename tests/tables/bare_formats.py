"""The least that makes a file of each format for which no installed library has a writer."""

import zipfile
from struct import pack

import pandas as pd


def _rows(table):
    """Return the header and rows, each as (column, value) without the missing cells."""
    rows = [list(table.columns), *table.astype(object).to_numpy().tolist()]
    return [[(column, cell) for column, cell in enumerate(row) if pd.notna(cell)] for row in rows]


def _write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def write_ods(table, path):
    def cell(value):
        if isinstance(value, bool):
            about = f'"boolean" office:boolean-value="{str(value).lower()}"'
        else:
            about = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        words = f"<text:p>{value}</text:p>"
        return f"<table:table-cell office:value-type={about}>{words}</table:table-cell>"

    def row(cells):
        places = range(table.shape[1])
        text = "".join(cell(cells[i]) if i in cells else "<table:table-cell/>" for i in places)
        return f"<table:table-row>{text}</table:table-row>"

    rows = "".join(row(dict(cells)) for cells in _rows(table))
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    _write_zip(path, {"mimetype": kind, "META-INF/manifest.xml": "<m/>", "content.xml": content})


def write_xlsb(table, path):
    def record(kind, data=b""):
        sevens = ([n] if n < 128 else [n % 128 + 128, n // 128] for n in (kind, len(data)))
        return b"".join(map(bytes, sevens)) + data

    def text(words):
        return pack("<I", len(words)) + words.encode("utf-16-le")

    def cell(column, value):
        place = pack("<II", column, 0)
        if isinstance(value, str):
            return record(6, place + text(value))
        if isinstance(value, bool):
            return record(4, place + bytes([value]))
        return record(5, place + pack("<d", value))

    sheet = record(148, pack("<4I", 0, len(table), 0, table.shape[1] - 1)) + record(145)
    for row, cells in enumerate(_rows(table)):
        sheet += record(0, pack("<I13x", row)) + b"".join(cell(*each) for each in cells)
    listed = record(156, pack("<II", 0, 1) + text("rId1") + text("Data"))
    link = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'.format
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    members = {
        "_rels/.rels": link(f"{kind}officeDocument", "xl/workbook.bin"),
        "xl/workbook.bin": listed + record(144) + record(132),
        "xl/_rels/workbook.bin.rels": link(f"{kind}worksheet", "worksheets/sheet1.bin"),
        "xl/worksheets/sheet1.bin": sheet + record(146),
    }
    _write_zip(path, members)


def write_xls(table, path):
    def record(kind, data=b""):
        return pack("<HH", kind, len(data)) + data

    def cell(row, column, value):
        place = pack("<3H", row, column, 0)
        if isinstance(value, str):
            return record(0x204, place + pack("<HB", len(value), 1) + value.encode("utf-16-le"))
        if isinstance(value, bool):
            return record(0x205, place + bytes([value, 0]))
        return record(0x203, place + pack("<d", value))

    book, sheet = (record(0x809, pack("<HH12x", 0x600, kind)) for kind in (0x05, 0x10))
    book += record(0x85, pack("<I2xBx4s", 40, 4, b"Data")) + record(0x0A)  # 40 bytes long
    sheet += b"".join(cell(row, *each) for row, cells in enumerate(_rows(table)) for each in cells)
    path.write_bytes(_compound_file(book + sheet + record(0x0A)))


def _compound_file(stream):
    """Return a header, a sector that chains the others, a directory and then the stream."""

    def entry(name, kind, child, start, size):
        about = (name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, -1, -1, child, start, size)
        return pack("<64sHBB3i36xiQ", *about)

    sectors = max(8, -(-len(stream) // 512))  # a shorter stream would be stored another way
    header = bytes.fromhex("d0cf11e0a1b11ae1") + pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    header += pack("<9i", 1, 1, 0, 4096, -2, 0, -2, 0, 0)
    chain = pack(f"<{sectors + 2}i", -3, -2, *range(3, sectors + 2), -2)
    directory = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 512 * sectors)
    start = header.ljust(512, b"\xff") + chain.ljust(512, b"\xff") + directory.ljust(512, b"\0")
    return start + stream.ljust(512 * sectors, b"\0")


def write_sas7bdat(table, path):
    """Write SAS's 32-bit layout: a header, a page that describes the columns and a page of rows."""
    formats = ["16s" if kind == "str" else "d" for kind in table.dtypes]
    widths = [16 if each == "16s" else 8 for each in formats]
    n = len(widths)
    names = b"".join(name.encode().ljust(8) for name in table)
    name_places = b"".join(pack("<3H2x", 0, 36 + 8 * i, len(name)) for i, name in enumerate(table))
    layout = b"".join(pack("<2I2xBx", sum(widths[:i]), w, w // 8) for i, w in enumerate(widths))
    parts = [
        b"\xf7" * 4 + pack("<16x2I8xI440x", sum(widths), len(table), n),
        b"\xf6" * 4 + pack("<I4x", n),
        *(
            pack("<iH6x", kind, len(data) + 8) + data + bytes(8)
            for kind, data in ((-3, bytes(28) + names), (-1, name_places), (-4, layout))
        ),
        *[pack("<i48x", -1026)] * n,  # no format and no label
    ]
    starts = [24 + 12 * len(parts) + sum(map(len, parts[:i])) for i in range(len(parts))]
    pointers = [pack("<2I4x", start, len(part)) for start, part in zip(starts, parts, strict=True)]
    cells = table.map(lambda cell: cell.encode().ljust(16) if isinstance(cell, str) else cell)
    rows = [pack("<" + "".join(formats), *row) for row in cells.itertuples(index=False)]
    pages = [
        pack("<16x3H2x", 0, len(parts), len(parts)) + b"".join(pointers + parts),
        pack("<16x3H2x", 256, len(rows), 0) + b"".join(rows),
    ]
    header = bytes(12) + bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011")
    header += pack("<5xBxc30xB13x8s64x8s32x", 1, b"1", 20, b"SAS FILE", b"DATA    ")
    header += pack("<3I8x8s", 1024, 8192, len(pages), b"9.0401M0")
    path.write_bytes(header.ljust(1024, b"\0") + b"".join(p.ljust(8192, b"\0") for p in pages))
