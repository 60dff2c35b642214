"""A result as one HTML file that needs no network, and reads without scripts."""

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from rulekit.report.blocks import Chapter, Figure
from rulekit.report.calculator import form_of
from rulekit.report.format import RESEARCH_ONLY, SYNTHETIC, heading
from rulekit.study.results import Result
from rulekit.study.table import Table

_PHONE_CHARACTERS = 44
_INDENT = re.compile(rb"(?<=>)\n *(?=<)")


def page_html(
    result: Result, chapters: Sequence[Chapter], svg: Callable[[Chapter, Figure], bytes]
) -> str:
    style, script = _asset("page.css"), _asset("calculator.js")
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return (
        _environment()
        .get_template("page.html")
        .render(
            result=result,
            chapters=chapters,
            anchors={chapter.title: chapter.name for chapter in chapters},
            svg=lambda chapter, figure: _INDENT.sub(b"", svg(chapter, figure)),
            style=style,
            script=script,
            policy=policy,
        )
    )


def _is_wide(table: Table) -> bool:
    """Whether its longest words side by side overfill a phone, where its rows are then stacked."""
    columns = zip(table.columns, *table.texts(), strict=True)
    longest = (max(map(len, " ".join(column).split()), default=0) for column in columns)
    return sum(length + 2 for length in longest) > _PHONE_CHARACTERS


def _asset(name: str) -> str:
    return (files("rulekit.report") / "templates" / name).read_text(encoding="utf-8")


def _base64(content: bytes) -> str:
    return b64encode(content).decode()


def _hash(text: str) -> str:
    return f"'sha256-{_base64(sha256(text.encode()).digest())}'"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("rulekit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"warning": SYNTHETIC, "research_only": RESEARCH_ONLY}
    environment.tests["wide"] = _is_wide
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "prose_columns": lambda table: [table.is_words(column) for column in table.columns],
        "heading": heading,
        "base64": _base64,
        "form": form_of,
    }
    return environment
