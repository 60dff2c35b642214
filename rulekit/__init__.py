"""Short, readable rules and score cards from Alzheimer's cohort data, with evidence that they hold.

The public names are listed in ``__init__.pyi``, where editors and type checkers find them. Each is
imported on first use, so that ``rulekit --help`` does not wait for scikit-learn.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
