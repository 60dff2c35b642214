"""The population graph network."""
