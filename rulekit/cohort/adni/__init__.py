"""ADNI downloads, read under NACC's names and coding."""
