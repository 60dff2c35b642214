"""Counting every class association rule, on bitsets."""
