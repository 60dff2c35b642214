"""Synthetic cohorts, written in the real file formats."""
