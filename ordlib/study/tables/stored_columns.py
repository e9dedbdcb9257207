"""Take the missing answers from a column that has its own type, and apply its value labels."""

from collections import Counter
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from ordlib._common import listing
from ordlib.study.tables import cells


def cleaned(
    column: pd.Series, labels: dict[Any, str], missing: list[Any], notes: list[str]
) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _categories(column, missing)
    return _with_labels(column, labels, missing, notes) if labels else _answers(column, missing)


def _tidied(column: pd.Series) -> pd.Series:
    if infer_dtype(column) != "string":
        return column
    return cells.tidied(column.dropna().astype(object)).reindex(column.index).astype(column.dtype)


def _answers(column: pd.Series, missing: list[Any]) -> pd.Series:
    """The cells as a text file would give them, but in their own type."""
    column = _tidied(column)
    if infer_dtype(column) == "string":
        column = column.mask(cells.without_missing(column.astype(object)).isna())
    if not missing or not (absent := cells.is_among(column, missing)).any():
        return column
    if column.dtype.kind == "b" or (column.dtype.kind in "iu" and cells.is_long(column)):
        column = column.convert_dtypes()  # to a type that has room for a gap
    return column.mask(absent)


def _categories(column: pd.Series, missing: list[Any]) -> pd.Series:
    """Levels that differ only in spaces become one."""
    levels = _levels(pd.Series(column.cat.categories), missing)
    places, distinct = pd.factorize(levels)
    codes = pd.Series(places, levels.index).reindex(column.cat.codes, fill_value=-1)
    return pd.Series(pd.Categorical.from_codes(codes, distinct, column.cat.ordered))


def _levels(names: pd.Series, missing: list[Any]) -> pd.Series:
    """Those of the names, in their order, that are answers."""
    names = _tidied(names)
    kept = _answers(names, missing).notna()
    # In "low", "-", "high", the mark stands for a step of the scale.
    steps = kept.cummax() & kept[::-1].cummax() & names.astype(str).str.fullmatch(r"\W+")
    return names[kept | (steps & ~cells.is_among(names, missing))]


def _with_labels(
    column: pd.Series, labels: dict[Any, str], missing: list[Any], notes: list[str]
) -> pd.Series:
    labels = {cells.tidy(c) if isinstance(c, str) else c: v for c, v in labels.items()}
    given = pd.Series(labels).loc[sorted(labels, key=_rank)]
    names = _levels(given, missing)
    names = names[~cells.is_among(names.index.to_series(), ["", *missing])]
    column = _tidied(column)  # a label decides for its code, as where "NA" is North America
    answered = _answers(column, missing).notna() & ~column.isin(given.index)
    column = column.where(answered | column.isin(names.index))
    seen = set(column.dropna())
    bare, named = sorted(seen - set(names.index)), names[names.index.isin(seen)].to_dict()
    if len(named) <= len(bare):
        if named:
            notes.append(
                f"Column {column.name!r} keeps its codes, as only some have labels: {named}. "
                "If these are not answers, list them in missing=."
            )
        return column
    if bare:
        notes.append(
            f"Column {column.name!r} has no label for {listing(bare)}, so the code is the level. "
            "If it is not an answer, list it in missing=."
        )
    codes = {c: str(c).removesuffix(".0") for c in sorted({*bare, *names.index}, key=_rank)}
    levels = [names.get(code, spelt) for code, spelt in codes.items()]
    if len(codes) > 2 and any(isinstance(cells.key(code), str) for code in codes):
        notes.append(
            f"Column {column.name!r} has text for codes, which gave the order {listing(levels)}. "
            "If it is a scale in another order, give that as classes=."
        )
    uses = Counter(levels)
    distinct = [f"{v} ({c})" if uses[v] > 1 else v for c, v in zip(codes.values(), levels)]
    return column.astype(pd.CategoricalDtype(list(codes), True)).cat.rename_categories(distinct)


def _rank(code: Any) -> tuple[bool, Any, str]:
    """Numbers first and by size, even if they are stored as text."""
    value = cells.key(code)
    return isinstance(value, str), value, str(code)
