"""A Cohort becomes a Task: who is included, and what their outcome is."""
