"""Checks for notebooks. Each prints one line that names its claim, or raises `AssertionError`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ordlib._common import Array

__all__ = ["agree", "gradient", "hessian", "holds", "identity"]


def holds(claim: str, condition: Any, detail: str = "it does not hold") -> None:
    """`condition` is true, or is a non-empty array of true values."""
    truth = np.asarray(condition)
    if truth.dtype != bool or not truth.size:
        raise TypeError(f"{claim}: the condition must be one or more booleans.")
    if not truth.all():
        raise AssertionError(f"✗ {claim}: {detail}")
    print(f"✓ {claim}")


def agree(claim: str, a: ArrayLike, b: ArrayLike, *, rtol: float = 1e-9, atol: float = 0) -> None:
    """Each entry of `a` is within ``atol + rtol * abs(b)`` of `b`, which may be one number."""
    first, second = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    if second.ndim and first.shape != second.shape:
        holds(claim, False, f"the shapes are {first.shape} and {second.shape}")
    with np.errstate(invalid="ignore"):
        detail = f"they differ by up to {np.abs(first - second).max(initial=0):.3g}"
    holds(claim, np.isclose(first, second, rtol=rtol, atol=atol), detail)


def gradient(
    claim: str, function: Callable, derivative: Callable, *, at: ArrayLike, rtol: float = 1e-6
) -> None:
    """`derivative` matches central differences of `function`, to `rtol` of its largest entry."""
    point = np.asarray(at, dtype=float)
    numerical = _central_differences(function, point)
    given = np.asarray(derivative(point), dtype=float)
    if given.shape != numerical.shape:
        holds(claim, False, f"the derivative has shape {given.shape}, not {numerical.shape}")
    agree(
        claim,
        given,
        numerical,
        rtol=0,
        atol=rtol * np.abs(np.nan_to_num(numerical, posinf=0)).max(),
    )


def hessian(
    claim: str, derivative: Callable, second: Callable, *, at: ArrayLike, rtol: float = 1e-6
) -> None:
    """The matrix `second` matches central differences of the gradient `derivative`."""
    gradient(claim, derivative, second, at=at, rtol=rtol)


def identity(claim: str, left: Any, right: Any) -> None:
    """SymPy simplifies ``left - right`` to 0. Lists are compared entry by entry."""
    if isinstance(left, list | tuple):
        pairs = list(zip(left, right, strict=True))
    else:
        pairs = [(left, right)]
    remainders = [_simplified(one - other) for one, other in pairs]
    holds(claim, [remainder == 0 for remainder in remainders], f"SymPy is left with {remainders}")


def _simplified(difference: Any) -> Any:
    import sympy

    remainder = sympy.simplify(difference)
    if remainder != 0 and remainder.has(sympy.log):
        # SymPy is slow to merge logarithms. Wherever both sides are real, their difference is 0
        # exactly when its exponential is 1.
        ratio = sympy.simplify(sympy.exp(sympy.expand(difference, log=False)))
        return 0 if ratio == 1 else remainder
    return remainder


def _central_differences(function: Callable, point: Array) -> Array:
    columns = []
    for index in np.ndindex(point.shape):
        step = np.zeros_like(point)
        step[index] = 1e-6 * np.maximum(1.0, np.abs(point[index]))
        rise = np.asarray(function(point + step)) - np.asarray(function(point - step))
        columns.append(rise / (2 * step[index]))
    return np.stack(columns, axis=-1).reshape(columns[0].shape + point.shape)
