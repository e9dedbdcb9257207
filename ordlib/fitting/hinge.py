"""The plain hinge: round its corner, minimise, and sharpen the corner again and again."""

from dataclasses import replace

import numpy as np

from ordlib._common import Array
from ordlib.fitting.newton import Minimum, minimize
from ordlib.fitting.objective import Objective
from ordlib.fitting.stopping import Stop, Stopping

_SHARPENING = 5.0
_SMALLEST_GAP = 1e-9  # Beyond this, margins near the corner are lost in rounding.


def minimize_hinge(objective: Objective, start: Array, stopping: Stopping) -> Minimum:
    """Minimise an objective whose loss has a corner.

    At the minimum of a rounded objective its slopes are feasible for the dual of the quadratic
    programme, and the duality gap is at most the excess of the rounded objective over the true one.
    """
    d = objective.rows.n_features
    vanished = 0.0 if objective.alpha else _SMALLEST_GAP * objective.rows.total_weight
    point = start
    previous = None
    radius = 0.5
    gap = 1.0
    n_iter = 0
    while True:
        rounded = replace(objective, loss=objective.loss.rounded(radius))
        tol = max(1e-3 * gap / max(len(start), 1), 1e-15)
        found = minimize(rounded, point, Stopping(tol, stopping.max_iter))
        n_iter += found.n_iter
        value = objective(found.point).value
        gap = (found.value - value) / value if value > vanished else 0.0
        stopping.report(f"corner radius {radius:.0e}: objective {value:.12g}, gap {gap:.1e}")
        reached = gap <= max(stopping.tol, _SMALLEST_GAP)
        if reached or radius < 1e-13 or found.n_iter == stopping.max_iter:
            stop = Stop.STUCK if found.converged and not reached else found.stop
            return found._replace(value=value, n_iter=n_iter, stop=stop)
        point = found.point
        radius = radius / _SHARPENING
        gap = min(gap, 1.0)
        if previous is not None:  # The minimum moves almost linearly with the radius.
            point = point + (point - previous) / _SHARPENING
            if objective.ordered:
                point[d:] = np.maximum.accumulate(point[d:])
        previous = found.point
