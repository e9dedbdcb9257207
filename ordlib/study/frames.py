"""A frame's columns by name, and its complete rows."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordlib._common import listing, nearest, warn
from ordlib.exceptions import MissingDataWarning
from ordlib.inputs.frames import as_pandas


class Observations(NamedTuple):
    X: Any
    y: Any
    weights: Any


class Sources(NamedTuple):
    """The columns that a formula fit reads besides its predictors."""

    outcome: str
    groups: Mapping[str, list[str]]  # those that make each random intercept's factor
    weights: str | None = None
    sampling_weights: str | None = None
    cluster: str | None = None
    strata: str | None = None

    @property
    def of_survey(self) -> list[str]:
        names = self.cluster, self.strata, self.sampling_weights
        return [name for name in names if name is not None]

    @property
    def of_groups(self) -> list[str]:
        return [name for names in self.groups.values() for name in names]

    def outcome_in(self, frame: pd.DataFrame, given: Any) -> Any:
        return column_or_values(frame, self.outcome if given is None else given)

    def weights_in(self, frame: pd.DataFrame, given: Any) -> Any:
        """New rows may lack the fit's column of weights, or carry it with nothing in it."""
        own = self.weights or self.sampling_weights
        if given is not None or not (own and find_column(own, frame)):
            return column_or_values(frame, given)
        weights = column_or_values(frame, own)
        if isinstance(weights.dtype, pd.CategoricalDtype | pd.BooleanDtype):
            weights = weights.astype(float)  # those types cannot take a 0
        return weights if weights.fillna(0).any() else None


def column_or_values(frame: pd.DataFrame, given: Any) -> Any:
    return as_pandas(select(frame, [given])[given] if isinstance(given, str) else given)


def as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X := as_pandas(X), pd.DataFrame):
        return X
    if isinstance(X, Mapping):
        return pd.DataFrame(dict(X) if any(np.ndim(value) for value in X.values()) else [dict(X)])
    raise ValueError(f"A formula needs a data frame with named columns, not {type(X).__name__}.")


def find_column(name: Any, columns: Iterable[Any]) -> Any:
    """The column of this name, or the only one that has it but for case, or None."""
    if name in (columns := list(columns)):
        return name
    alike = {column for column in columns if str(column).casefold() == str(name).casefold()}
    return alike.pop() if len(alike) == 1 else None


def select(data: pd.DataFrame, names: Iterable[Any]) -> pd.DataFrame:
    """These columns, under the names that were asked for."""
    found = {name: name if name in data else find_column(name, data) for name in names}
    if absent := [name for name, column in found.items() if column is None]:
        raise ValueError(
            f"The data has no column {listing(absent)}.{nearest(absent[0], data)} It has "
            f"{listing(data.columns, 30)}."
        )
    table = data[list(found.values())]
    if table.shape[1] > len(found):
        repeated = listing(table.columns[table.columns.duplicated()].unique())
        raise ValueError(f"The data has several columns named {repeated}. Rename them.")
    return table.set_axis(list(found), axis=1)


def require_rows(table: pd.DataFrame) -> None:
    if not len(table):
        raise ValueError("The table has no rows. Check what selected them.")


def require_complete(table: pd.DataFrame) -> None:
    if incomplete := [name for name, column in table.items() if column.hasnans]:
        raise ValueError(f"X has missing values in column {listing(incomplete)}. Drop those rows.")


def without_missing(
    frame: pd.DataFrame, table: pd.DataFrame, y: Any, weights: Any
) -> tuple[Observations, str]:
    """The rows with nothing missing in `table`, y or the weights, and the text of any warning."""
    require_rows(table)
    missing = {str(name): column.isna().to_numpy() for name, column in table.items()}
    for role, values in {"y": y, "weights": weights}.items():
        if values is not None:
            if np.shape(values) != (len(table),):
                raise ValueError(f"{role} has shape {np.shape(values)}, for {len(table)} rows.")
            missing[getattr(values, "name", None) or role] = pd.Series(values).isna().to_numpy()
    keep = ~np.any([np.zeros(len(table), dtype=bool), *missing.values()], axis=0)
    counts = ", ".join(f"{name!r}: {rows.sum()}" for name, rows in missing.items() if rows.any())
    if not keep.any():
        raise ValueError(f"No complete row is left to fit. Missing values by column: {counts}.")
    if keep.all():
        return Observations(frame, y, weights), ""
    note = f"Dropped {(~keep).sum()} of {len(keep)} rows for missing values ({counts})."
    warn(MissingDataWarning(note))
    kept = (None if values is None else pd.Series(values)[keep] for values in (y, weights))
    return Observations(frame[keep], *kept), note
