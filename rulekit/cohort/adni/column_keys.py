"""The spellings under which a header's names are matched with the maps'."""

from rulekit.tables.cells import fold


def column_key(name: str) -> str:
    """Return a column's name in upper case with underscores. R writes DX_bl as DX.bl."""
    return "_".join(name.upper().replace(".", " ").split())


def bare_key(name: str) -> str:
    """Return the spelling by which columns are matched, whatever their case and word breaks."""
    return fold(name.replace(".", " "))
