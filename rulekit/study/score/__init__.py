"""A score card, and the evidence for it."""
