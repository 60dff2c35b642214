"""Optional analyses, chosen with ``--part``.

Each public module here is one, and offers ``exhibits(cohort, analysis, scorer) -> list[Exhibit]``.
"""
