"""Find the tables in a file, folder, archive or DataFrame."""

import io
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath
from typing import IO, cast

import pandas as pd

from rulekit.errors import InputError
from rulekit.tables.binary import (
    LOADED_SUFFIXES,
    LoadedSource,
    SheetChooser,
    load_file,
    load_pandas,
)
from rulekit.tables.delimited import DelimitedSource
from rulekit.tables.source import Source, check_size, damage_reported

_TABLES = {".csv", ".tsv", ".tab", ".txt", ".gz"} | LOADED_SUFFIXES
_TARS = (".tar", ".tar.gz", ".tgz")


def find_sources(
    source: str | Path | pd.DataFrame, choose: SheetChooser | None = None
) -> list[Source]:
    """Return the table in a file or DataFrame, or every table in a folder or archive, by name."""
    if isinstance(source, pd.DataFrame):
        return [LoadedSource("the DataFrame", partial(load_pandas, source))]
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"There is no file or folder at {path}. Check the path.")
    if not path.is_dir():
        return _in_file(path, path.name, choose)
    sources = []
    for file in sorted(path.rglob("*")):
        name = file.relative_to(path)
        if file.is_file() and _is_listed(name, _TABLES | {".zip", *_TARS}):
            sources += _in_file(file, name.as_posix(), choose)
    return sources


def _is_listed(name: PurePath, suffixes: set[str]) -> bool:
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts)
    return name.suffix.lower() in suffixes and not hidden


def _in_file(path: Path, name: str, choose: SheetChooser | None) -> list[Source]:
    if path.suffix.lower() == ".zip":
        return _in_zip(path, name, choose)
    check_size(name, size := path.stat().st_size)
    if path.name.lower().endswith(_TARS):
        return _in_tar(path, name, choose)
    return [_source(name, lambda: path.open("rb", buffering=1 << 20), choose, size)]


def _in_tar(path: Path, name: str, choose: SheetChooser | None) -> list[Source]:
    """Unpack the tables into memory in one pass, since a compressed tar can only be read so."""
    contents, size = {}, 0
    with damage_reported(name), tarfile.open(path) as archive:
        for member in archive:
            check_size(name, size := size + member.size)
            place = PurePath(member.name)
            if member.isfile() and _is_listed(place, _TABLES):
                contents[place.as_posix()] = cast(IO[bytes], archive.extractfile(member)).read()
        # tarfile takes a cut between members for the end, which a whole archive marks with zeros.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError
    return [
        _source(f"{name}/{member}", partial(io.BytesIO, contents[member]), choose)
        for member in sorted(contents)
    ]


def _in_zip(path: Path, name: str, choose: SheetChooser | None) -> list[Source]:
    with damage_reported(name), zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if _is_listed(PurePath(m.filename), _TABLES)]
    for member in members:
        check_size(member.filename, member.file_size)
    return [
        _source(f"{name}/{member}", partial(_open_member, path, member), choose)
        for member in sorted(member.filename for member in members)
    ]


def _open_member(path: Path, member: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # an open member keeps the archive's file open
        try:
            return archive.open(member)
        except RuntimeError as error:  # a password, or a compression that Python lacks
            raise InputError(f"{member} in {path.name} cannot be unpacked. Unzip it.") from error


def _source(
    name: str, open_bytes: Callable[[], IO[bytes]], choose: SheetChooser | None, size: int = 0
) -> Source:
    suffix = PurePath(name).suffix.lower()
    if suffix in LOADED_SUFFIXES:
        return LoadedSource(name, partial(load_file, name, open_bytes, suffix, choose))
    return DelimitedSource(name, open_bytes, size)
