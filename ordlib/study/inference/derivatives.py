"""How a design changes with one of the table's columns, through any transform."""

from typing import Any

import numpy as np
import pandas as pd

from ordlib._common import Array
from ordlib.inputs.features import require_finite
from ordlib.study.result import Result


def design_with(fit: Result, design: Array, frame: pd.DataFrame, name: str, values: Any) -> Array:
    """The design with one variable changed. Only the terms that read it are built again."""
    design, changed = design.copy(order="K"), frame.assign(**{name: values})
    for term in fit.layout.terms:
        if name in term.variables:
            design[:, term.columns] = columns = fit.layout.columns_of(term, changed)
            require_finite(columns.astype(float), [term.name] * len(term.columns))
    return design


def design_slope(fit: Result, design: Array, frame: pd.DataFrame, name: str) -> Array:
    """The derivative of the design in one variable."""
    x = frame[name].to_numpy(dtype=float)
    spread = x.std() or abs(x[0]) or 1.0
    nudge = 1e-5 * np.clip(np.abs(x), 1e-3 * spread, spread)
    ends = (x.min(), x.max()) if np.ptp(x) else (-np.inf, np.inf)  # splines and roots end there
    low, high, further = (np.clip(x + k * nudge, *ends) for k in (-1, 1, 4))
    below, above, beyond = (
        design_with(fit, design, frame, name, to) for to in (low, high, further)
    )
    # Over so short a nudge a smooth column is straight. A step bends it by its whole height, and a
    # root's cusp shows when four nudges give about twice the rise of one, and not four times.
    jump = np.abs(above + below - 2 * design).max(0) > 0.01 * np.abs(design).max(0)
    cusp = np.abs(beyond - design).sum(0) < 3 * np.abs(above - design).sum(0)
    if np.any(jump | cusp) or (np.ptp(x) and np.array_equal(above, below)):
        raise ValueError(
            f"The formula has a step or an infinite slope in {name!r}, so a derivative would "
            "mislead. Compare chosen values with adjusted_predictions, or add that term to the "
            "table as a column of its own and refit."
        )
    return (above - below) / (high - low)[:, None]
