"""Take the cells from one sheet of a workbook."""

import io
import re
from typing import Any

import pandas as pd

from ordlib._common import listing
from ordlib.study.tables.formats import members, reading

# A workbook escapes control characters and "_". Any other such text, as in pos_x1000_, is literal.
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")


def workbook_rows(raw: bytes, sheet: str | None, notes: list[str]) -> list[list[Any]]:
    """The cells of one sheet. Its numbers stay numbers, and all else is text."""
    members(raw)  # checks the size of a workbook that was itself in a zip file
    with reading("xlsx workbook"):
        stored = pd.ExcelFile(io.BytesIO(raw), "openpyxl")
        typed = pd.ExcelFile(io.BytesIO(raw), "openpyxl", engine_kwargs={"data_only": False})
        sheets = pd.read_excel(stored, None, header=None, dtype=object, na_filter=False)
    if sheet is None:
        visible = [name for name in sheets if stored.book[name].sheet_state == "visible"]
        sheet = max(visible or sheets, key=lambda name: sheets[name].size)
        if sum(min(sheets[name].shape) > 1 for name in visible) > 1:
            notes.append(f"Of the sheets {listing(visible)}, {sheet!r} was read. Pass sheet=.")
    elif sheet not in list(sheets):
        raise ValueError(f"The workbook has no sheet {sheet!r}. It has {listing(sheets)}.")
    typed.book[sheet].reset_dimensions()  # some writers declare too small a range
    if unstored := [
        formula.coordinate
        for pair in zip(typed.book[sheet].rows, stored.book[sheet].rows)
        for formula, result in zip(*pair)
        if formula.data_type == "f" and result.value is None and result.data_type != "str"
    ]:
        notes.append(
            f"The formulas in {listing(unstored)} have no stored value, and were read as missing. "
            "Open the workbook in a spreadsheet program and save it."
        )
    rows = sheets[sheet].fillna("").to_numpy().tolist()
    return [[cell if type(cell) in (int, float) else _text(cell) for cell in row] for row in rows]


def _text(cell: Any) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), str(cell))
