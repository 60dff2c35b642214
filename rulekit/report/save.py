"""Files land in the output folder whole, or not at all."""

import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rulekit.errors import InputError

PRIVATE = "private"
"""The only folder that may hold a participant's identifier or values."""

Files = Mapping[str, str | bytes]


def check_folder(out: Path) -> None:
    """Refuse a folder that cannot be written, before any work is done."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot save in {out}: {nearest} is not a writable folder. Name another.")


def save(out: Path, name: str, files: Files) -> None:
    """Write ``files`` by their relative paths, in place of those last saved under ``name``.

    All are written aside first. Files that rulekit did not write are never touched.
    """
    if any(path.startswith(f"{PRIVATE}/") for path in files):
        files = {f"{PRIVATE}/.gitignore": "*\n", **files}
    try:
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out, prefix=".saving-") as aside:
            staged = {path: Path(aside, str(number)) for number, path in enumerate(files)}
            for path, content in files.items():
                staged[path].write_bytes(content.encode() if isinstance(content, str) else content)
                (out / path).parent.mkdir(parents=True, exist_ok=True)
            with _uninterrupted():
                _replace(out, name, staged)
    except OSError as error:
        raise InputError(f"Cannot save in {out}: {error.strerror}. Name another place.") from None


def _replace(out: Path, name: str, staged: Mapping[str, Path]) -> None:
    for path, written in staged.items():
        written.replace(out / path)
    folders = (f"{name}/", f"{PRIVATE}/{name}/")
    own = sorted(path for path in staged if path.startswith(folders))
    listing = out / name / ".files"
    if listing.exists():  # a figure or model left from other settings would pass for a current one
        stale = set(listing.read_text(encoding="utf-8").splitlines()) - set(own)
        for file in [file for folder in folders for file in (out / folder).rglob("*")]:
            if file.relative_to(out).as_posix() in stale:
                file.unlink()
    if own:
        listing.parent.mkdir(exist_ok=True)
        listing.write_text("\n".join(own), encoding="utf-8")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C for the instant in which old files give way to new ones."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
