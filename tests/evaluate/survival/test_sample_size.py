"""The expected sizes are those of the pmsampsize package."""

from rulekit.evaluate.survival.sample_size import riley
