"""Read a table as people save it, and refuse to guess where a file is ambiguous."""

import warnings
from collections.abc import Iterable
from numbers import Integral, Real
from os import PathLike
from pathlib import Path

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
    spaces,
    workbooks,
)
from ordlib.study.tables.formats import MAX_BYTES
from ordlib.study.tables.options import Options, listed

__all__ = ["MAX_BYTES", "read_table"]


def read_table(
    path: str | PathLike[str],
    *,
    header: int | Iterable[int] | None = None,
    footer: int | None = None,
    missing: str | float | Iterable[str | float] = (),
    text: str | Iterable[str] = (),
    numbers: str | Iterable[str] = (),
    decimal: str | None = None,
    separator: str | None = None,
    quotes: bool | None = None,
    pad: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, Stata, SPSS or Parquet file, detecting how it was saved.

    Titles, totals that add up, footnotes, empty rows and stray spaces are removed. "NA", "n/a",
    "NULL", "." and the like are missing values, but "None" is an answer. Value labels become
    categories. Most files need no argument but the path. A file that can be read in two ways is
    refused, and the message shows the argument that settles it.

    Parameters
    ----------
    path : str or path-like
        The file, which may be compressed. The limit is 100 MB, unpacked.
    header : int or list of int, optional
        The line of column names, counted from 1, or several lines to join.
    footer : int, optional
        How many of the last rows are not data, not counting empty ones. With 0, no row is taken
        for a total or a footnote.
    missing : str, number or list of them, optional
        More answers that mean none, such as "Don't know" or -99, in every column.
    text : str or list of str, optional
        Columns to keep as typed, so that 007, 1.10 and NA stay as they are. Only their empty
        cells, and the answers in `missing`, are missing.
    numbers : str or list of str, optional
        Columns to read as numbers. In these, (2) is -2, and a labelled code is its number.
    decimal : {".", ","}, optional
        The decimal mark, for a file whose numbers could be read either way.
    separator : str, optional
        The character between the cells of a text file. One space stands for any run of spaces,
        and two spaces for a run of two or more.
    quotes : bool, optional
        Whether quotation marks enclose cells, or are characters like any other. By default they
        enclose cells, but a cell whose lines look like rows is refused.
    pad : bool, default False
        Whether a row with too few cells lacks its last ones, which are then missing.
    encoding : str, optional
        The encoding of text that is not UTF-8 and has no byte-order mark. By default it is read
        as Windows-1252, with a warning.
    sheet : str, optional
        The sheet of a workbook. By default it is the one visible sheet that holds a table.

    Returns
    -------
    pandas.DataFrame
        One column for each in the file, with rows numbered from 0. A column with value labels is
        a Categorical, which is ordered if its codes are the even steps of a scale.

    Raises
    ------
    ValueError
        If the file is ambiguous, damaged, too large or in another format.
    OSError
        If the file cannot be opened.

    Examples
    --------
    >>> import ordlib
    >>> file = ordlib.datasets.path("anes96.csv")
    >>> survey = ordlib.read_table(file)
    >>> len(survey)
    944
    >>> survey["age"].head(3).tolist()
    [36, 20, 24]
    >>> ordlib.read_table(file, text="age")["age"].head(3).tolist()
    ['36', '20', '24']
    """
    options = Options(
        header=None if header is None else listed(header, (Integral,), "header", "a line number"),
        footer=footer,
        missing=listed(missing, (str, Real), "missing", "a text or a number"),
        text=listed(text, (str,), "text", "the name of a column"),
        numbers=listed(numbers, (str,), "numbers", "the name of a column"),
        decimal=decimal,
        separator=separator,
        quotes=quotes,
        pad=pad,
        encoding=encoding,
        sheet=sheet,
    )
    raw = formats.unpacked(Path(path).expanduser())
    notes: list[str] = []
    reader = labelled.reader_for(raw)
    if reader is not None:
        table = labelled.read(reader, raw, options, notes)
    elif raw.startswith(formats.ZIP):
        table = _read_workbook(raw, options, notes)
    else:
        table = _read_text(raw, options, notes)
    for note in notes:
        warnings.warn(note, OrdlibWarning, stacklevel=2)
    return table.reset_index(drop=True)


def _read_workbook(raw: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    rows, merged = workbooks.sheet_cells(raw, options.sheet)
    table = grid.find_table(rows, options, notes, merged=merged)
    workbooks.refuse_lost_values(table, options)
    return numerals.typed(table, options, None, notes)


def _read_text(raw: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    content = decoding.content(raw, options.encoding, notes)
    content, separator = delimited.find_separator(content, options)
    rows, whole = _split(content, separator, options)
    table = grid.find_table(rows, options, notes, whole=whole)
    return numerals.typed(table, options, separator, notes)


def _split(
    content: str, separator: str, options: Options
) -> tuple[list[list[str]], pd.DataFrame | None]:
    """The rows of a text. If pandas can split it, these are the first, and come with the whole."""
    if separator in spaces.SEPARATORS:
        return spaces.rows(content, separator, options.quotes), None
    by_pandas = quick.split(content, separator, options)
    if by_pandas is not None:
        return by_pandas
    return delimited.rows(content, separator, options.quotes), None
