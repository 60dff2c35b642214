"""rulekit's speed beside its peers'. docs/benchmarks.md gives the method."""
