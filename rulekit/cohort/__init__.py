"""Cells and a specification become a Cohort."""
