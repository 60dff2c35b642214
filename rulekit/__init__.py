"""Short, readable rules from Alzheimer's cohort data, with the evidence that they hold."""

__version__ = "0.1.0"
