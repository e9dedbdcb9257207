"""Checks for notebooks. Each prints one line that names its claim, or raises `AssertionError`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ordlib._common import Array, notebooks_extra

__all__ = ["agree", "gradient", "hessian", "holds", "identity"]

_FALSE = "it does not hold"


def holds(claim: str, condition: Any, detail: str = _FALSE) -> None:
    """`condition` is true, or is a non-empty array of true values."""
    truth = np.asarray(condition)
    if truth.dtype != bool or not truth.size:
        raise TypeError(f"{claim}: the condition must be one or more booleans.")
    if not truth.all():
        if truth.ndim and detail == _FALSE:
            detail += (
                f" at entry {np.argwhere(~truth)[0].tolist()}, one of {(~truth).sum()} that fail"
            )
        raise AssertionError(f"✗ {claim}: {detail}")
    try:
        print(f"✓ {claim}")
    except UnicodeEncodeError:  # a console in Windows-1252, say
        print(f"ok {claim}".encode("ascii", "backslashreplace").decode())


def agree(claim: str, a: ArrayLike, b: ArrayLike, *, rtol: float = 1e-9, atol: float = 0) -> None:
    """Each entry of `a` is within ``atol + rtol * abs(b)`` of `b`, which may be one number."""
    first, second = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    if second.ndim and first.shape != second.shape:
        holds(claim, False, f"the shapes are {first.shape} and {second.shape}")
    first, second = np.broadcast_arrays(first, second)
    close, detail = np.isclose(first, second, rtol=rtol, atol=atol), ""
    if not close.all():
        with np.errstate(invalid="ignore"):
            worst = np.unravel_index(np.where(close, -1, abs(first - second)).argmax(), close.shape)
        entry = f"entry {[int(i) for i in worst]}" if worst else "the value"
        detail = f"{entry} is {first[worst]:.12g}, where {second[worst]:.12g} was expected"
        if close.size > 1:
            detail += f" ({(~close).sum()} of {close.size} entries differ)"
    holds(claim, close, detail)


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
    for entry, (one, other) in enumerate(pairs):
        plainly_differ, values = _at_one_point(one, other)
        if plainly_differ or _simplified(one - other) != 0:  # SymPy can take minutes to give up
            proof = "" if plainly_differ else ", and SymPy cannot prove them equal"
            place = f"in entry {entry}, " if len(pairs) > 1 else ""
            holds(claim, False, place + values + proof)
    holds(claim, np.ones(len(pairs), dtype=bool))


def _at_one_point(left: Any, right: Any) -> tuple[bool, str]:
    """Whether the sides differ at a point that the symbols' assumptions allow, and their values."""
    with notebooks_extra():
        import sympy

    sides = sympy.Tuple(left, right)
    symbols = sorted(sides.free_symbols, key=str)
    point = {symbol: sympy.Rational(3 + 4 * i, 10) for i, symbol in enumerate(symbols)}
    a, b = (side.subs(point).evalf(8) for side in sides)
    allowed = all(sympy.check_assumptions(value, symbol) for symbol, value in point.items())
    differ = allowed and a.is_Float and b.is_Float and abs(a - b) > 1e-6 * (1 + abs(b))
    where = ", ".join(f"{symbol} = {float(value)}" for symbol, value in point.items())
    values = f"the left side is {a} and the right {b}"
    return bool(differ), f"at {where} {values}" if where else values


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
