"""The steps of a study. Each measures one thing about a fitted task."""
