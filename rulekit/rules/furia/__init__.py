"""FURIA: fuzzy rules for each class against the rest."""
