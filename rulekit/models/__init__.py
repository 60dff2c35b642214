"""The classifiers by name, each behind the scikit-learn API."""
