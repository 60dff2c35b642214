"""Metrics, intervals, and the evidence for a rule."""
