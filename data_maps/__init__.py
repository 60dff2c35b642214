"""Codebooks, the NACC-ADNI crosswalk and study recipes, as plain files."""
