"""Unpack a file within the size limit, and take the cells from a workbook."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from ordlib._common import listing

MAX_BYTES = 100_000_000
ZIP = b"PK\x03\x04"
_STREAMS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
# A workbook escapes control characters and "_". Any other such text, as in pos_x1000_, is literal.
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        limit = f"the limit of {MAX_BYTES // 10**6} MB"
        raise ValueError(f"The table, unpacked, is past {limit}. Read it with pandas.")


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """Give one message for the many errors that libraries raise on a damaged file."""
    try:
        yield
    except ImportError as error:
        raise ValueError(
            f"To read this {kind}, run in ordlib's folder: pip install '.[files]'"
        ) from error
    except Exception as error:
        raise ValueError(f"This is not a sound {kind} ({error}). Save it again.") from error


def unpacked(file: Path) -> bytes:
    """The file's bytes, or those of the one file that it compresses."""
    check_size(file.stat().st_size)
    raw = file.read_bytes()
    for signature, module in _STREAMS.items():
        if re.match(signature, raw):
            with reading("compressed file"), module.open(io.BytesIO(raw)) as stream:
                raw = stream.read(MAX_BYTES + 1)
            check_size(len(raw))
    if raw.startswith(ZIP) and "[Content_Types].xml" not in (names := _members(raw)):
        if "mimetype" in names:
            raise ValueError("This is an OpenDocument file. Save it as xlsx or CSV.")
        if len(names) != 1:
            raise ValueError(f"The zip file holds {listing(names) or 'nothing'}. Unpack one table.")
        with reading("zip file"):
            raw = zipfile.ZipFile(io.BytesIO(raw)).read(names[0])
    return raw


def _members(raw: bytes) -> list[str]:
    with reading("xlsx workbook or zip file"):
        parts = zipfile.ZipFile(io.BytesIO(raw)).infolist()
    check_size(sum(part.file_size for part in parts))
    return [p.filename for p in parts if not re.search(r"/$|__MACOSX|\.DS_Store", p.filename)]


def workbook_rows(raw: bytes, sheet: str | None, notes: list[str]) -> list[list[Any]]:
    """The cells of one sheet. Its numbers stay numbers, and all else is text."""
    _members(raw)  # checks the size of a workbook that was itself in a zip file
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
