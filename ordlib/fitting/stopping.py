"""When Newton's method stops, and why.

The decrement gᵀH⁻¹g is about twice the objective's height above its minimum, in any units of X.
"""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

ROUNDING = 1e-16
# This is below the curvature of any direction that is not nearly singular.
_HARMLESS_DAMPING = 1e-6
_HOPELESS_DAMPING = 1e6  # With so much damping, the step says nothing about the Hessian.
# Standard errors use the Hessian from before the last step, so the decrement must have shrunk this
# much in one step. A penalised fit has no standard errors, and can stop sooner.
_SHRINKAGE = 1e-5
_PENALISED_SHRINKAGE = 1e-2


class Stopping(NamedTuple):
    tol: float = 1e-11
    max_iter: int = 200
    report: Callable[[str], None] = lambda line: None


class Stop(Enum):
    SETTLED = "the decrement is small and falling fast"
    NOTHING_LEFT = "the loss or its gradient is 0"
    ROUNDING = "the decrement is small, and rounding hides any further gain"
    STUCK = "no step lowers the objective"
    MAX_ITER = "it used all its steps"

    @property
    def converged(self) -> bool:
        return self not in (Stop.STUCK, Stop.MAX_ITER)


def is_close(decrement: float, damping: float, value: float, tol: float) -> bool:
    """Damping shrinks the decrement, and must not pass for convergence, so undo its worst."""
    undamped = abs(decrement) * max(1, damping / _HARMLESS_DAMPING)
    return undamped <= tol * value and damping < _HOPELESS_DAMPING


def has_settled(decrement: float, previous: float, value: float, penalised: bool) -> bool:
    """A decrement that shrinks slowly is a sign of a distant minimum, however small it is."""
    shrinkage = _PENALISED_SHRINKAGE if penalised else _SHRINKAGE
    return decrement <= max(shrinkage * previous, ROUNDING * value)
