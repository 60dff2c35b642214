"""Attributions of a model's output, and their agreement with rules."""
