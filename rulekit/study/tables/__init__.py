"""The names and flat tables that results are written with."""
