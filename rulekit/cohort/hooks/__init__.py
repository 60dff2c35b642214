"""The code that a spec names to place a cohort's rows in time."""
