"""Results as terminal tables, JSON, CSV, figures and HTML."""
