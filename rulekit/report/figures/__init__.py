"""Figures, each drawn by a function that takes matplotlib axes."""
