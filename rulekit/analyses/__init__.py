"""Optional analyses, chosen by the setting ``parts``.

Each public module here is one, and offers ``exhibits(cohort, analysis, measures) -> list[Table]``.
For ``explain`` it may also offer ``sentences(cohort, analysis, person)``, to speak of one person,
or ``subject(cohort, settings, key)``, to have a model of its own explained.
"""
