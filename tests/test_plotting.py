import subprocess
import sys

import matplotlib
from matplotlib.figure import Figure

from rulekit._plotting import bars, intervals


def test_importing_the_style_does_not_load_matplotlib():
    code = "import sys, rulekit._plotting; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_bars_draw_on_the_callers_axes_and_leave_the_settings_alone():
    before, ax = dict(matplotlib.rcParams), Figure().add_subplot()
    assert bars(["$a_{$", "b"], [2, 1], "$x^{$", ax) is ax
    ax.figure.draw_without_rendering()  # either label would be a syntax error as mathtext
    assert [bar.get_width() for bar in ax.patches] == [2, 1]
    assert ax.yaxis_inverted()
    assert dict(matplotlib.rcParams) == before


def test_an_undefined_value_leaves_its_row_empty():
    ax = intervals(["a", "b"], {"s": [(2, 1, 4), (None, None, None)]}, "x", Figure().add_subplot())
    drawn = [segment.tolist() for segment in ax.collections[0].get_segments() if len(segment)]
    assert drawn == [[[1, 0], [4, 0]]]
