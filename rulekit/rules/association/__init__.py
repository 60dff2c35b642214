"""The few association rules worth reading, as a classifier."""
