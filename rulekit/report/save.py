"""Files land in the output folder whole or not at all, and never destroy another result."""

import logging
import os
import shutil
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from filelock import FileLock

from rulekit.errors import InputError

PRIVATE = "private"
"""The only folder that may hold a participant's identifier or values."""
EARLIER = "earlier"
_STAGING = ".saving-"

Files = Mapping[str, str | bytes]
Move = tuple[Path, Path]


def check_folder(out: Path) -> None:
    """Refuse a folder that cannot be written, before any work is done."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot save in {out}: {nearest} is not a writable folder. Name another.")


def save(out: Path, name: str, files: Files) -> None:
    """Write ``files`` by their relative paths, as the result called ``name``.

    If what was last saved under that name differs in any byte, as after other data, other
    settings or an edit, it moves under ``earlier/``. Other files are never touched.
    """
    contents = {path: v.encode() if isinstance(v, str) else v for path, v in files.items()}
    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".lock"):
            _save(out, name, contents)
    except OSError as error:
        raise InputError(f"Cannot save in {out}: {error.strerror}. Name another place.") from None


def _save(out: Path, name: str, contents: dict[str, bytes]) -> None:
    for leftover in [*out.glob(f"{_STAGING}*"), *out.glob(f"{PRIVATE}/{_STAGING}*")]:
        shutil.rmtree(leftover)  # from a save that was killed
    has_private = any(map(_is_private, contents))
    if has_private:
        _hide_from_git(out)
    earlier = _earlier_files(out, name, list(contents))
    if all((out / path).read_bytes() == contents.get(path) for path in earlier):
        earlier = []
    shelf = _free_shelf(out, name)
    moves = [(out / path, _shelved(out, shelf, path)) for path in earlier]

    listing = PurePosixPath(name).with_name(f".{PurePosixPath(name).name}.files")
    contents = {**dict(reversed(contents.items())), str(listing): "\n".join(contents).encode()}
    with TemporaryDirectory(dir=out / PRIVATE if has_private else out, prefix=_STAGING) as staging:
        for number, (path, content) in enumerate(contents.items()):
            if path in earlier or path == str(listing) or not (out / path).is_file():
                Path(staging, str(number)).write_bytes(content)
                moves.append((Path(staging, str(number)), out / path))
        with _uninterrupted():
            _move_all(moves)
    if earlier:
        places = sorted(
            {str(_shelved(out, shelf, PRIVATE if _is_private(p) else "")) for p in earlier}
        )
        logging.getLogger("rulekit").warning(
            "An earlier, different result had the same name. It is now in %s.", " and ".join(places)
        )


def _is_private(path: str) -> bool:
    return PurePosixPath(path).parts[:1] == (PRIVATE,)


def _hide_from_git(out: Path) -> None:
    """Make git ignore the private folder, from outside it if a user's own file there does not."""
    (out / PRIVATE).mkdir(exist_ok=True)
    inner, outer = out / PRIVATE / ".gitignore", out / ".gitignore"
    if not inner.exists():
        inner.write_text("*\n", encoding="utf-8")
    elif b"*" not in inner.read_bytes().splitlines() and not outer.exists():
        outer.write_text(f"/{PRIVATE}/\n", encoding="utf-8")


def _earlier_files(out: Path, name: str, paths: list[str]) -> list[str]:
    """Return the files in the way of ``paths``, and the others that were saved under the name."""
    for listing in ((out / name).with_name(f".{Path(name).name}.files"), out / name / ".files"):
        if listing.is_file():
            paths = paths + listing.read_text(encoding="utf-8").splitlines()
            break
    inside = (path for path in paths if (out / path).resolve().is_relative_to(out.resolve()))
    return [path for path in dict.fromkeys(inside) if (out / path).is_file()]


def _free_shelf(out: Path, name: str) -> str:
    shelves = (f"{EARLIER}/{Path(name).name}-{number}" for number in count(1))
    return next(s for s in shelves if not ((out / s).exists() or (out / PRIVATE / s).exists()))


def _shelved(out: Path, shelf: str, path: str) -> Path:
    if _is_private(path):
        return out / PRIVATE / shelf / PurePosixPath(path).relative_to(PRIVATE)
    return out / shelf / path


def _move_all(moves: Sequence[Move]) -> None:
    """Make every move or, if one fails, take back those already made."""
    done: list[Move] = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
    finally:
        for folder in {path.parent for move in moves for path in move}:
            with suppress(OSError):  # only an empty folder goes
                os.removedirs(folder)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and a request to stop, while old files give way to new ones."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    held = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(kind, lambda number, _: received.append(number)) for kind in held]
    try:
        yield
    finally:
        for kind, handler in zip(held, handlers, strict=True):
            signal.signal(kind, handler)
        for number in received:
            signal.raise_signal(number)
