"""The sections of a task's report, in order. Every writer follows this one list."""

from rulekit.report.sections import (
    card,
    explanations,
    further,
    models,
    people,
    rules,
    validation,
    variables,
)

SECTIONS = (
    *card.SECTIONS,
    rules.POINT_SCORE,
    rules.SECTION,
    models.SECTION,
    validation.SECTION,
    further.SECTION,
    people.SECTION,
    variables.SECTION,
    explanations.SECTION,
)
