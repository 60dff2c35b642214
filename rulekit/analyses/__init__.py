"""Optional analyses, chosen with ``--part``.

Each public module here is one, and offers ``exhibits(cohort, analysis, scorer) -> list[Exhibit]``.
One that can speak of a single person also offers ``sentences(cohort, analysis, person)``.
"""
