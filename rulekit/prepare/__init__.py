"""Transformers that filter, fill in, encode and select columns."""
