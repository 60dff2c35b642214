"""SIRUS: rules from a forest of shallow trees."""
