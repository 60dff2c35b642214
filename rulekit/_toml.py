"""Read the TOML files that users write: settings, maps and rules."""

import tomllib
from importlib.resources.abc import Traversable
from typing import Any

from rulekit.errors import InputError


def read_toml(file: Traversable) -> dict[str, Any]:
    """Return a file's content, or refuse it with the cause. A byte order mark is allowed."""
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot open {file}: {error.strerror}. Check the path.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{file} is not valid TOML in UTF-8: {error}. Mend that place.") from None
