from tests.explain.conftest import cohort, forest

__all__ = ["cohort", "forest"]
