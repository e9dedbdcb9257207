"""Read a table as people save it, and refuse to guess where a file is ambiguous."""

import warnings
from collections.abc import Iterable
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ordlib.exceptions import OrdlibWarning
from ordlib.study.tables import (
    decoding,
    delimited,
    formats,
    grid,
    labelled,
    numerals,
    quick,
    workbooks,
)
from ordlib.study.tables.formats import MAX_BYTES
from ordlib.study.tables.header import SAMPLE

__all__ = ["MAX_BYTES", "read_table"]


def read_table(
    path: str | PathLike[str],
    *,
    header: int | Iterable[int] | None = None,
    missing: str | float | Iterable[str | float] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, Stata, SPSS or Parquet file, detecting how it was saved.

    Title rows, empty rows and stray spaces are removed. "NA", "n/a", "NULL", "." and the like are
    missing values, but "None" is an answer. Value labels become ordered categories.

    Args:
        path: The file, which may be compressed. The limit is 100 MB, unpacked.
        header: The line of column names, counted from 1, or several lines to join.
        missing: More answers that mean none, such as "Don't know" or -99.
        decimal: "." or ",", for a file whose numbers could be read either way.
        encoding: The encoding of text that is not Unicode. By default Windows-1252, and a warning.
        sheet: Which sheet of a workbook to read. By default, the largest visible one.
    """
    lines = None if header is None else _listed(header, Integral, "header", "a line number")
    answers = _listed(missing, (str, Real), "missing", "a text or a number")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    raw = formats.unpacked(Path(path).expanduser())
    notes: list[str] = []
    if reader := labelled.reader_for(raw):
        if header is not None:
            raise ValueError("This file stores its own column names. Leave out header=.")
        table = labelled.read(reader, raw, encoding, answers, notes)
    else:
        delimiter = whole = None
        if raw.startswith(formats.ZIP):
            rows = workbooks.workbook_rows(raw, sheet, notes)
        else:
            content, delimiter = delimited.delimited(decoding.content(raw, encoding, notes))
            can_hurry = decimal != "," and max(lines or [1]) < SAMPLE
            hurried = quick.split(content, delimiter) if can_hurry else None
            rows, whole = hurried or (delimited.rows(content, delimiter, notes), None)
        table = grid.find_table(rows, whole, lines, answers, notes)
        table = numerals.typed(table, answers, decimal, delimiter == ",", notes)
    for note in notes:
        warnings.warn(note, OrdlibWarning, stacklevel=2)
    return table.reset_index(drop=True)


def _listed(value: Any, kind: Any, option: str, what: str) -> list[Any]:
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)
    items = list(value) if several else [value]
    if any(isinstance(item, bool) or not isinstance(item, kind) for item in items):
        raise ValueError(f"{option}= takes {what}, or a list of them, not {value!r}.")
    return items
