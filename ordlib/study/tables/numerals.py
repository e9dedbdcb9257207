"""Turn columns of text into numbers and truth values."""

import re
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from ordlib._common import listing
from ordlib.study._common import mostly_numbers
from ordlib.study.tables.cells import (
    SPELLINGS,
    UNIT,
    distinct_texts,
    is_among,
    is_long,
    is_number,
    key,
    replaced,
    signed,
)

_NUMERALS = re.compile(r"[-+.,\deE '’$€£¥%()]++")  # a quick first test of a number
_CHOICES = re.compile(r"[^,]*|[1-9]\d?,[1-9]\d?")  # "1,2" may be two ticked boxes


def typed(
    table: pd.DataFrame, missing: list[Any], decimal: str | None, commas: bool, notes: list[str]
) -> pd.DataFrame:
    """Numbers where possible. `commas` says whether commas separated the cells."""
    given, marks = {name: table[name].dropna() for name in table}, {}
    for name, column in given.items():
        column = column[~is_among(column, missing)] if missing else column
        given[name], marks[name] = _readings(column, decimal, notes)
    codes = [k for k in map(key, missing) if not isinstance(k, str)]  # "1.000" may not be 1
    mark, doubtful = (decimal, "") if decimal else _settle_mark(given, marks, commas, notes)
    for name, column in given.items():
        if len(marks[name]) == 2:
            _refuse_ambiguous(column, doubtful)
        if marks[name]:
            values = _numbers(column, mark if mark in marks[name] else marks[name])
            given[name] = values[~is_among(values, codes)] if codes else values
        else:
            given[name] = _text(column, notes)
    return pd.DataFrame({name: _with_gaps(given[name], table.index) for name in table})


def numbers(column: pd.Series) -> list[float]:
    """A column's numbers, under the first decimal mark that fits them, or else nothing."""
    column, marks = _readings(column.dropna(), None, [])
    return _numbers(column, marks[0]).astype(float).tolist() if marks else []


def _readings(column: pd.Series, decimal: str | None, notes: list[str]) -> tuple[pd.Series, str]:
    """The column, and the decimal marks under which every cell is a number in one unit."""
    if column.dtype == float:  # pandas has read its points
        return column, "."
    if not all(map(is_number, column.iloc[:1])) or not all(map(is_number, distinct_texts(column))):
        return column, ""
    amounts = _with_signs(column, notes)
    texts = distinct_texts(amounts)
    bare = [UNIT.sub("", cell) for cell in texts]
    units = {"".join(UNIT.findall(cell)).strip() for cell in texts}
    marks = "".join(m for m in decimal or ".," if all(map(SPELLINGS[m].fullmatch, bare)))
    return (amounts, marks) if marks and len(units) < 2 else (column, "")


def _with_signs(column: pd.Series, notes: list[str]) -> pd.Series:
    """Read (2.5) and 2.5- as negative among amounts, but not in ratings or bands."""
    owed = {cell: signed(cell) for cell in distinct_texts(column) if signed(cell) != cell}
    whole, every = all(cell[1:].isdigit() for cell in owed.values()), column.isin(owed).all()
    if not owed or (whole and every):
        return column
    if whole or every:
        notes.append(
            f"In column {column.name!r}, {listing(owed, 3)} was read as negative, as in accounts. "
            "If it is not, remove the brackets or the dash."
        )
    return replaced(column, owed)


def _settle_mark(
    columns: dict[str, pd.Series], marks: dict[str, str], commas: bool, notes: list[str]
) -> tuple[str, str]:
    """The decimal mark, from columns that fit only one, and the marks that stay in doubt."""
    evidence = {found for found in marks.values() if len(found) == 1}
    if len(evidence) > 1:
        notes.append("Some columns have decimal points and others decimal commas. Pass decimal=.")
    if len(evidence) != 1:
        return ".", "," if commas else ".,"
    if evidence == {"."} or not commas:
        return evidence.pop(), ""
    quoted = [name for name in marks if marks[name] == ","]
    if not all(_CHOICES.fullmatch(cell) for name in quoted for cell in columns[name]):
        return ",", "."  # quoted commas cannot overrule 3.125
    notes.append(
        f"The commas in {listing(quoted)} were read as decimal marks. Pass decimal=',' if they "
        "are, or decimal='.' if they list several answers."
    )
    return ",", ".,"


def _refuse_ambiguous(column: pd.Series, doubtful: str) -> None:
    if unclear := [
        cell for cell in distinct_texts(column) if any(mark in cell for mark in doubtful)
    ]:
        raise ValueError(
            f"In column {column.name!r}, {unclear[0]!r} on line {column.eq(unclear[0]).idxmax()} "
            "is ambiguous: its mark could separate decimals or thousands. Pass decimal='.' or "
            "decimal=','."
        )


def _numbers(column: pd.Series, mark: str) -> pd.Series:
    found = {cell: _number(cell, mark) for cell in distinct_texts(column)}
    values = replaced(column, found)
    # pandas 2 would turn integers past 64 bits into floats.
    return values.infer_objects() if infer_dtype(values) == "integer" else pd.to_numeric(values)


def _number(cell: str, mark: str) -> float:
    digits = re.sub(rf"[^-+\deE{mark}]", "", cell).replace(mark, ".")
    value = int(digits) if digits.lstrip("+-").isdigit() else float(digits)
    return value / 100 if "%" in cell else value


def _text(column: pd.Series, notes: list[str]) -> pd.Series:
    column = column.astype(str)
    values = column.unique().tolist()
    if all(cell.lower() in ("true", "false") for cell in values):
        return column.str.lower() == "true"
    numeric = set(filter(is_number, filter(_NUMERALS.fullmatch, values)))
    unsigned = any(signed(cell) == cell for cell in numeric)  # or else they are ratings or bands
    if unsigned and mostly_numbers(len(values), len(values) - len(numeric)):
        cause = "it mixes marks or units. Spell them alike, or pass decimal="
        if words := [cell for cell in values if cell not in numeric]:
            line = column.isin(words).idxmax()
            cause = f"it has {listing(words)} (line {line}). If that is no answer, pass missing="
        notes.append(f"Column {column.name!r} is mostly numbers, but stays text: {cause}.")
    return column


def _with_gaps(values: pd.Series, index: pd.Index) -> pd.Series:
    """The answers back among the missing cells, in a type that can hold both."""
    if len(values) < len(index) and values.dtype == bool:
        values = values.astype("boolean")
    elif len(values) < len(index) and values.dtype.kind in "iu" and is_long(values):
        values = values.map(str)
    return values.reindex(index)
