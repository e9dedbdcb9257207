"""The one rule that matches a column's values to the categories and groups of a fit.

Values match if they are equal, however they are stored: 1, 1.0 and True are one value, and so are
0.1 and its single-precision twin. Text never matches a number.
"""

from collections.abc import Sequence
from datetime import date
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from ordlib._common import Array, warn
from ordlib.exceptions import OrdlibWarning
from ordlib.inputs.order import same_number


def distinct(column: pd.Series) -> tuple[Array, list[Any]]:
    """Each row's place among the column's values, or −1 if missing, and those as plain Python."""
    codes, found = pd.factorize(column)
    values = np.asarray(found)
    if values.dtype.kind == "f" and (np.spacing(abs(values)) > 1).any():
        message = f"Column {column.name!r} holds labels as floats that have too few digits for them"
        warn(OrdlibWarning(f"{message}, so some may have merged. Store them as text or Int64."))
    return codes, [pd.Timestamp(v) if isinstance(v, date) else v for v in found.tolist()]


def places_among(known: Sequence[Any], column: pd.Series) -> Array:
    """Each row's place among the known values, or −1."""
    codes, values = distinct(column)
    place_of = {pd.Timestamp(v) if isinstance(v, date) else v: i for i, v in enumerate(known)}
    if values and not set(map(_kind, values)) & set(map(_kind, place_of)):
        raise ValueError(
            f"Column {column.name!r} holds {_kind(values[0])} that the fit never saw, such as "
            f"{values[0]!r}. It had {_kind(next(iter(place_of)))} there, so none would be "
            "recognised. Convert the column."
        )
    fractions = {np.float32(value): value for value in place_of if _is_fraction(value)}
    for value in filter(_is_fraction, values):
        if (twin := fractions.get(np.float32(value))) and same_number(*np.array([twin, value])):
            place_of.setdefault(value, place_of[twin])
    return np.array([*(place_of.get(value, -1) for value in values), -1])[codes]


def _is_fraction(value: Any) -> bool:
    return isinstance(value, float | np.floating) and bool(value % 1)


def _kind(value: Any) -> str:
    if isinstance(value, Number | np.bool_):
        return "numbers"
    return "text" if isinstance(value, str) else f"values of type {type(value).__name__}"
