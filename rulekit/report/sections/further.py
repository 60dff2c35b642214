"""The tables of a study's optional analyses."""

from dataclasses import replace

from rulekit.report.blocks import Blocks, Section
from rulekit.study.results import Result, TaskResult


def _blocks(result: Result, answer: TaskResult) -> Blocks:
    return (replace(table, level="brief") for table in answer.exhibits)


def _methods(result: Result) -> list[str]:
    if any(answer.exhibits for answer in result.tasks):
        return ["Further analyses are described beside their tables."]
    return []


SECTION = Section("further", "Further analyses", _blocks, _methods)
