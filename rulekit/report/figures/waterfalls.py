"""shap's own plots, which mark single people and so belong under ``private/``."""

from collections.abc import Iterable
from copy import copy
from typing import Any

import numpy as np

from rulekit._plotting import style
from rulekit._threads import global_seed
from rulekit.report.figures.render import images, quietly

_MOST_ROWS = 12


def shap_images(
    explanation: Any, title: str, formats: Iterable[str], *, synthetic: bool
) -> dict[str, bytes]:
    """Return a waterfall of one person's ``shap.Explanation``, or a beeswarm of a group's."""
    with quietly():
        import shap
        from matplotlib import pyplot, rc_context

        plot = shap.plots.waterfall if explanation.values.ndim == 1 else shap.plots.beeswarm
        # shap writes its own labels in mathtext, draws on pyplot's current figure, and jitters.
        with style(), rc_context({"text.parse_math": True}), pyplot.ioff(), global_seed(0):
            canvas = pyplot.figure()
            try:
                plot(_without_mathtext(explanation), max_display=_MOST_ROWS, show=False)
                canvas.suptitle(title, parse_math=False)
                return images(canvas, title, formats, synthetic=synthetic, bbox_inches="tight")
            finally:
                pyplot.close(canvas)


def _without_mathtext(explanation: Any) -> Any:
    def escaped(texts: Iterable[object]) -> list[str]:
        return [str(text).replace("$", r"\$") for text in texts]

    plain = copy(explanation)
    plain.feature_names = escaped(explanation.feature_names)
    if explanation.values.ndim == 1 and explanation.display_data is not None:
        plain.display_data = np.array(escaped(explanation.display_data), dtype=object)
    return plain
