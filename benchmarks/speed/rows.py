"""Measurements as rows of a Markdown table."""

from dataclasses import astuple, dataclass, fields, replace
from fractions import Fraction


@dataclass(frozen=True)
class Row:
    step: str = ""
    input: str = ""
    by: str = ""
    seconds: str = ""
    peak_GB: str = ""
    growth: str = ""
    ratio: str = ""
    target: str = ""
    answer: str = ""
    check: str = ""


def header():
    titles = [each.name.replace("_", " ") for each in fields(Row)]
    return "\n".join([_line(t[0].upper() + t[1:] for t in titles), _line(["---"] * len(titles))])


def markdown(row):
    return _line(astuple(row))


def our_row(step, measured, judged, at_a_tenth):
    """``at_a_tenth`` is our measurement on a tenth of this input, if there is one."""
    row = _measured("rulekit", measured)
    if measured.problem:
        return row
    limits = ((step.seconds, measured.seconds, "s"), (step.gigabytes, measured.gigabytes, "GB"))
    verdicts = [
        f"under {limit:g} {unit}: {_verdict(value < limit)}"
        for limit, value, unit in limits
        if limit and judged
    ]
    grew = at_a_tenth and not at_a_tenth.problem
    growth = _times(measured.seconds / at_a_tenth.seconds) if grew else ""
    return replace(row, target="; ".join(verdicts), growth=growth)


def peer_row(peer, theirs, ours, judged, checks):
    """``checks`` holds whether each passed, and what it saw."""
    scaled = f" ({Fraction(peer.fraction).limit_denominator()} run)" if peer.fraction < 1 else ""
    row = _measured(peer.name + scaled, theirs)
    if theirs.problem or ours.problem:
        return row
    ratio = theirs.seconds / ours.seconds
    target = f"{peer.target:g}x: {_verdict(ratio >= peer.target)}" if peer.target and judged else ""
    check = "; ".join(text if passed else f"**FAILED: {text}**" for passed, text in checks)
    return replace(row, ratio=_times(ratio), target=target, check=check)


def _measured(name, measured):
    if measured.problem:
        return Row(by=name, answer=f"**{measured.problem}**")
    answer = measured.answer.get("summary", "")
    if "accuracy" in measured.answer:
        answer = f"accuracy {measured.answer['accuracy']:.2%}"
    return Row(
        by=name,
        seconds=_rounded(measured.seconds),
        peak_GB=f"{measured.gigabytes:.2f}",
        answer=answer,
    )


def _verdict(met):
    return "met" if met else "**missed**"


def _times(ratio):
    return f"{_rounded(ratio)}x"


def _rounded(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _line(cells):
    return f"| {' | '.join(cells)} |"
