"""Files become a Cohort, and a Cohort becomes a Task."""
