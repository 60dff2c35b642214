"""Notice binary files that were cut off, where their parsers would lose rows or crash."""

import numpy as np

_STATA_START, _STATA_END = b"<stata_dta>", b"</stata_dta>"
_XLS_START = bytes.fromhex("d0cf11e0a1b11ae1")
_XLS_HEADER = 512
_XPT_RECORD = 80


def stata_is_cut(content: bytes) -> bool:
    """The value labels come last, and pyreadstat does not miss them."""
    return content.startswith(_STATA_START) and not content.endswith(_STATA_END)


def xpt_is_cut(content: bytes, row_length: int) -> bool:
    """A transport file states no row count, but only blanks may follow its last whole row."""
    rows = len(content) - content.find(b"HEADER RECORD*******OBS") - _XPT_RECORD
    rest = content[len(content) - rows % row_length :]
    return len(content) % _XPT_RECORD > 0 or len(rest) >= _XPT_RECORD or bool(rest.strip(b" "))


def xls_is_cut(content: bytes) -> bool:
    """An .xls file is made of sectors, and holds a table of those that are in use."""
    if not content.startswith(_XLS_START):
        return False
    if len(content) < _XLS_HEADER:
        return True
    size = 4096 if content[30] == 12 else 512
    sectors = np.frombuffer(content + bytes(-len(content) % size), "<i4").reshape(-1, size // 4)[1:]
    header = np.frombuffer(content, "<i4", _XLS_HEADER // 4)
    table_length = int(header[11])
    places = header[19:][:table_length]  # of the table's own sectors; at most the first 109
    if (places >= len(sectors)).any() or (table_length - 1) * size // 4 >= len(sectors):
        return True
    following = sectors[places[places >= 0]].ravel()  # the sector that follows each
    return bool((following >= len(sectors)).any())
