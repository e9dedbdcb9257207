"""Read a table as people save it, and refuse to guess where a file is ambiguous."""

import codecs
import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from ordlib._common import listing, mostly_numbers
from ordlib.exceptions import OrdlibWarning

MAX_BYTES = 100_000_000
_MISSING = {"", "na", "n/a", "n.a.", "n.a", "nan", "null", "missing", "<na>", "\\n", ".", "?"}
_MISSING |= {"#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
_DASHES = {"-", "--", "–", "—"}  # missing too, unless the column is a scale with pluses
_NUMBER = (
    r"[-+]?(?:(?:\d+|[1-9]\d{{,2}}(?:[{1} '’]\d{{3}})+)(?:[{0}]\d*)?|[{0}]\d+)(?:[eE][-+]?\d+)?"
)
_SPELLINGS = {".": re.compile(_NUMBER.format(".", ",")), ",": re.compile(_NUMBER.format(",", "."))}
_UNIT = re.compile(r" ?[$€£¥%] ?")
_ACCOUNTANTS_MINUS = re.compile(r"\(([$€£¥]?\d[\d.,]*)\)|(\d*[.,]\d[\d.,]*|\d{3,})-")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)

Line = tuple[int, list[Any]]  # its number in the file, and its cells


def read_table(
    path: str | PathLike[str],
    *,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file of up to 100 MB, detecting how it was saved.

    Title rows, empty rows and stray spaces are removed. "NA", "n/a", "NULL", "." and the like are
    missing values, but "None" is an answer. Dates stay text.

    Args:
        path: The file.
        decimal: "." or ",", for a file whose numbers could be read either way.
        encoding: The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        sheet: Which sheet of a workbook to read. By default, the largest.
    """
    file = Path(path).expanduser()
    if decimal not in (None, *_SPELLINGS):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    _check_size(file.stat().st_size)
    raw, delimiter = file.read_bytes(), None
    if raw.startswith(b"PK\x03\x04"):
        rows = _workbook_rows(raw, sheet)
    else:
        rows, delimiter = _text_rows(_decode(raw, encoding))
    lines = [(number, [_tidy(cell) for cell in row]) for number, row in enumerate(rows, 1)]
    table = _body([line for line in lines if _filled(line[1])])
    if table.shape[1] == 1 and all(" " in str(cells[0]) for _, cells in lines if _filled(cells)):
        _warn("The file was read as one column. If spaces separate its values, save it as CSV.")
    return _with_numbers(table, decimal, delimiter).reset_index(drop=True)


def _with_numbers(table: pd.DataFrame, decimal: str | None, delimiter: str | None) -> pd.DataFrame:
    """A column that fits only one decimal mark settles it for the columns that fit both."""
    marks = {name: _decimal_marks(table[name], decimal) for name in table}
    evidence = {found[0] for found in marks.values() if len(found) == 1}
    if len(evidence) > 1:
        _warn(
            "Some columns have decimal points and others decimal commas. Check, or pass decimal=."
        )
    decimal = decimal or (evidence.pop() if len(evidence) == 1 else None)
    doubtful = "" if decimal else "," if delimiter == "," else ".,"
    if delimiter == "," == decimal:  # a quoted "1,2" may be a list, so it cannot overrule 3.125
        doubtful = "."
    for name in table:
        table[name] = _typed(table[name], marks[name], decimal, doubtful)
    return table


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"The table takes {size / 1e6:,.0f} MB, past the limit of {MAX_BYTES // 10**6} MB. "
            "Read it with pandas."
        )


def _warn(message: str) -> None:
    warnings.warn(message, OrdlibWarning, stacklevel=3)


def _workbook_rows(raw: bytes, sheet: str | None) -> list[list[Any]]:
    try:
        _check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist()))
        options = {"header": None, "dtype": object, "na_filter": False, "engine": "openpyxl"}
        sheets = pd.read_excel(io.BytesIO(raw), sheet_name=None, **options)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError):
        raise ValueError(
            "This is not a sound xlsx workbook. Save it again as xlsx or CSV."
        ) from None
    if sheet is None:
        sheet = max(sheets, key=lambda name: sheets[name].size)
        if sum(min(cells.shape) > 1 for cells in sheets.values()) > 1:
            _warn(f"Of the sheets {listing(sheets)}, {sheet!r} was read. Choose one with sheet=.")
    elif sheet not in sheets:
        raise ValueError(f"The workbook has no sheet {sheet!r}. It has {listing(sheets)}.")
    return sheets[sheet].fillna("").to_numpy().tolist()


def _decode(raw: bytes, encoding: str | None) -> str:
    if encoding is None and raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-32" if raw.startswith(codecs.BOM_UTF32_LE) else "utf-16"
    elif encoding is None and raw[:400].count(0) > len(raw[:400]) / 4:
        encoding = "utf-16-le" if raw[1:400:2].count(0) > raw[:400:2].count(0) else "utf-16-be"
    try:
        text = raw.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        # Detection cannot tell the Latin code pages apart on a few accents, so ask it only
        # whether the commonest is plausible.
        if encoding or not charset_normalizer.from_bytes(raw, cp_isolation=["cp1252"]):
            text = "\0"
        else:
            text = raw.decode("cp1252", errors="replace")
    if "\0" in text.rstrip("\0\x1a") or text == "\0":
        raise ValueError(
            "The file is not xlsx, nor text in UTF-8, UTF-16 or Windows-1252. Save it as xlsx or "
            "as 'CSV UTF-8', or give its encoding=."
        )
    return text.rstrip("\0\x1a").replace("\ufeff", "")


def _text_rows(text: str) -> tuple[list[list[Any]], str]:
    def reader(part: str, delimiter: str, strict: bool = False) -> Any:
        stream = io.StringIO(part, newline=None)
        return csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def regular_rows(delimiter: str) -> int:
        widths = Counter(len(row) for row in reader(text[:100_000], delimiter) if len(row) > 1)
        return max(widths.values(), default=0)

    delimiter = max("\t;,|", key=regular_rows)  # a tie goes to the mark that text holds less often
    if declared := re.match(r'"?sep=(.)"?\s*?[\r\n]', text):
        delimiter, text = declared[1], text[declared.end() - 1 :]
    # Spaces after a closing quote are harmless, but the strict reader would reject them.
    rows = reader(re.sub(rf'" +(?=[{re.escape(delimiter)}\r\n]|$)', '"', text), delimiter, True)
    try:
        return list(rows), delimiter
    except csv.Error as error:
        raise ValueError(f"Mend the quotation marks by line {rows.line_num}: {error}.") from None


def _tidy(cell: Any) -> Any:
    """Text without stray spaces. A workbook's numbers stay numbers."""
    if type(cell) in (int, float):
        return cell
    text = str(cell)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u200b", "").replace("−", "-")
    text = " ".join(text.split())
    if text.endswith((")", "-")) and (owed := _ACCOUNTANTS_MINUS.fullmatch(text)):
        return "-" + (owed[1] or owed[2])
    return text


def _filled(cells: list[Any]) -> int:
    return len(cells) - cells.count("")


def _is_number(cell: Any) -> bool:
    bare = _UNIT.sub("", str(cell), count=1)
    return any(pattern.fullmatch(bare) for pattern in _SPELLINGS.values())


def _header_position(lines: list[Line]) -> int:
    """The fullest row of words above the first full row with a number in it."""
    width = max(_filled(cells) for _, cells in lines[:200])
    top = [cells for _, cells in lines[:50]]
    words = [sum(not (_is_number(c) or str(c).lower() in _MISSING) for c in row) for row in top]
    words = [n + (n == width - 1 and row[0] == "") for n, row in zip(words, top)]  # a blank corner
    full = (i for i, row in enumerate(top) if _filled(row) == width and any(map(_is_number, row)))
    start = next(full, 0)
    if start and max(words[:start]) > width / 2:
        return words.index(max(words[:start]))
    position = next((i for i, cells in enumerate(top) if _filled(cells) > width / 2), 0)
    names, below = top[position], top[position + 1 :]
    numeric = [any(_is_number(c[j]) for c in below if j < len(c)) for j in range(len(names))]
    years = [str(name) for name in names if re.fullmatch(r"(19|20)\d\d", str(name))]
    by_year = len(years) == sum(numeric) > 1 and years == sorted(set(years))
    if any(numeric) and numeric == list(map(_is_number, names)) and not by_year:
        raise ValueError(f"Line {lines[position][0]} looks like data. Add a row of column names.")
    return position


def _body(lines: list[Line]) -> pd.DataFrame:
    """The cells under their column names, indexed by line number."""
    if len(lines) < 2:
        raise ValueError("The file has no table: it needs column names and at least one row.")
    (_, header), *body = lines[_header_position(lines) :]
    body = _without_footer([line for line in body if line[1] != header], _filled(header))
    for number, cells in body:
        if _filled(cells[len(header) :]):
            raise ValueError(
                f"Line {number} has {len(cells)} cells, but there are {len(header)} column names. "
                "Quote any value that holds the separator, or add the missing name."
            )
    rows = [(cells + [""] * len(header))[: len(header)] for _, cells in body]
    names = [str(name) or f"column {j + 1}" for j, name in enumerate(header)]
    table = pd.DataFrame(rows, [number for number, _ in body], names, dtype=object)
    if table.columns.has_duplicates:
        repeated = listing(table.columns[table.columns.duplicated()])
        raise ValueError(f"More than one column is named {repeated}. Rename them.")
    table = table[
        [name for name, given in zip(names, header) if given or (table[name] != "").any()]
    ]
    return table.apply(_without_missing).astype(object).dropna(how="all")


def _without_footer(body: list[Line], width: int) -> list[Line]:
    """Leave out closing notes, which are lone cells set apart, and a last row of totals."""
    end = len(body)
    while end and width > 1 and _filled(body[end - 1][1]) == 1:
        end -= 1
    first_cells = [str(cells[0]) for _, cells in body[:end]]
    if end > 1 and _TOTAL.fullmatch(first_cells[-1]) and first_cells.count(first_cells[-1]) == 1:
        end -= 1
    elif not 0 < end < len(body) or (body[end][0] == body[end - 1][0] + 1 and body[end][1][1:]):
        end = len(body)  # the lone cells are rows whose other answers are missing
    if footer := [number for number, _ in body[end:]]:
        _warn(f"Line {listing(footer)} was taken for a total or a footnote, and left out.")
    return body[:end]


def _without_missing(column: pd.Series) -> pd.Series:
    values = column.unique()
    missing = _MISSING if {"+", "++"} & set(values) else _MISSING | _DASHES
    return column.mask(column.isin([cell for cell in values if str(cell).lower() in missing]))


def _texts(column: pd.Series) -> list[str]:
    return [cell for cell in column.dropna().unique() if isinstance(cell, str)]


def _decimal_marks(column: pd.Series, given: str | None) -> list[str]:
    """The decimal marks under which every cell is a number, in one unit."""
    texts = _texts(column)
    if len({"".join(_UNIT.findall(cell)).strip() for cell in texts}) > 1:
        return []
    bare = [_UNIT.sub("", cell) for cell in texts]
    return [mark for mark in given or _SPELLINGS if all(map(_SPELLINGS[mark].fullmatch, bare))]


def _typed(column: pd.Series, marks: list[str], decimal: str | None, doubtful: str) -> pd.Series:
    """Numbers where possible. `doubtful` holds the marks whose meaning the file leaves open."""
    texts = _texts(column)
    if not marks:
        return _text(column, texts)
    unclear = [cell for cell in texts if any(mark in cell for mark in doubtful)]
    if len(marks) == 2 and unclear:
        raise ValueError(
            f"In column {column.name!r}, {unclear[0]!r} on line {column.eq(unclear[0]).idxmax()} "
            "is ambiguous: its mark could separate decimals or thousands. Pass decimal='.' or "
            "decimal=','."
        )
    mark = decimal if decimal and decimal in marks else marks[0]
    numbers = {cell: _number(cell, mark) for cell in texts}
    return pd.to_numeric(pd.Series([numbers.get(c, c) for c in column], column.index, object))


def _number(cell: str, mark: str) -> float:
    digits = re.sub(rf"[^-+\deE{mark}]", "", cell).replace(mark, ".")
    value = int(digits) if digits.lstrip("+-").isdigit() else float(digits)
    return value / 100 if "%" in cell else value


def _text(column: pd.Series, texts: list[str]) -> pd.Series:
    column = column.map(str, na_action="ignore")
    if set(column.dropna().str.lower().unique()) <= {"true", "false"}:
        truth = column.str.lower().map({"true": True, "false": False})
        return truth.astype("boolean" if truth.isna().any() else bool)
    words = [cell for cell in texts if not _is_number(cell)]
    if mostly_numbers(column.nunique(), len(words)):
        line = np.argmax(column.isin(words))
        cause = f"{listing(words)} (line {column.index[line]})" if words else "mixed marks or units"
        _warn(f"Column {column.name!r} is mostly numbers, but stays text because of {cause}.")
    return column
