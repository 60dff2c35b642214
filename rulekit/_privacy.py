"""The least number of people that anything shared may come from."""

FEWEST_PEOPLE = 10
"""No text, band, mean, quantile, curve or verdict comes from fewer."""
