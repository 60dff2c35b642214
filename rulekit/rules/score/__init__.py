"""The points score."""
