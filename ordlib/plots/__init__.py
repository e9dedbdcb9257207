"""Figures. Each function draws on ``ax``, or on a new figure, and returns the Axes.

`probabilities`, `odds_ratios`, `scores`, `calibration` and `proportional_odds` show a fitted model.
The rest are the notebooks' chores, which keep one colour for each model.
"""

from ordlib.plots.canvas import color, curves, panels, regions, segments
from ordlib.study.plots.fits import calibration, probabilities, scores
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
]
