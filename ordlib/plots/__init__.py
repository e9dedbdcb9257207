"""Figures. Each function draws on ``ax``, or on a new figure, and returns the Axes.

`probabilities`, `odds_ratios`, `scores`, `calibration` and `proportional_odds` show a fitted model.
The rest are the notebooks' chores, which keep one colour for each model. `sliders` makes a figure
move.
"""

from typing import TYPE_CHECKING

from ordlib import _lazy
from ordlib._common import notebooks_extra

with notebooks_extra():
    from ordlib.plots.canvas import color, curves, panels, regions, segments
    from ordlib.plots.moving import sliders

if TYPE_CHECKING:
    from ordlib.study.plots.calibration import calibration
    from ordlib.study.plots.fits import probabilities, scores
    from ordlib.study.plots.forests import odds_ratios, proportional_odds

__all__ = [
    "calibration",
    "color",
    "curves",
    "odds_ratios",
    "panels",
    "probabilities",
    "proportional_odds",
    "regions",
    "scores",
    "segments",
    "sliders",
]

_STUDY = {
    "calibration": "ordlib.study.plots.calibration:calibration",
    "probabilities": "ordlib.study.plots.fits:probabilities",
    "scores": "ordlib.study.plots.fits:scores",
    "odds_ratios": "ordlib.study.plots.forests:odds_ratios",
    "proportional_odds": "ordlib.study.plots.forests:proportional_odds",
}
__getattr__, __dir__ = _lazy.names(__name__, _STUDY)
