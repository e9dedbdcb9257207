"""Turn the text of cells into numbers, truth values and missing values."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ordlib._common import listing
from ordlib.study._common import mostly_numbers

_MISSING = {"", "na", "n/a", "n.a.", "n.a", "nan", "null", "missing", "<na>", "\\n", ".", "?"}
_MISSING |= {"#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
# Spreadsheets keep adding errors, and translate them: #SPILL!, #WERT!, #¡VALOR!, #NV, Err:502.
_ERROR = re.compile(r"#[¡¿]?[^\W\da-z][^\sa-z#!?]+[!?]|#(NV|\w/\w|GETTING_DATA)|Err:[57]\d\d")
_DASHES = {"-", "--", "–", "—"}  # missing too, unless the column is a scale with pluses
_PLUSES = re.compile(r"\d?\++|\+/?-|±")
_NUMBER = (
    r"[-+]?(?:(?:\d+|[1-9]\d{{,2}}(?:[{1} '’]\d{{3}})+)(?:[{0}]\d*)?|[{0}]\d+)(?:[eE][-+]?\d+)?"
)
_SPELLINGS = {".": re.compile(_NUMBER.format(".", ",")), ",": re.compile(_NUMBER.format(",", "."))}
_ANY_NUMBER = re.compile("|".join(spelling.pattern for spelling in _SPELLINGS.values()))
_NUMERALS = re.compile(r"[-+.,\deE '’$€£¥%()]++")  # a quick first test of a number
_UNIT = re.compile(r" ?[$€£¥%] ?")
_ACCOUNTANTS_MINUS = re.compile(r"\(([$€£¥]?\d[\d.,]*)\)|(\d*[.,]\d[\d.,]*|\d{3,})-")
_CHOICES = re.compile(r"[^,]*|[1-9]\d?,[1-9]\d?")  # "1,2" may be two ticked boxes
_CODE = re.compile(r"[-+]?\d{1,15}(\.(?!\d{3}$)\d+)?")  # a number under either decimal mark
_WHOLE = re.compile(r"[-+]?\d{1,99}")
_POINTED = re.compile(r"[-+]?\d+\.\d+")  # a code too, where the cells are stored as numbers
_WORKBOOK_ROUNDING = 1e-14  # it keeps 15 digits
_EXACT = 2**53  # floats skip whole numbers beyond this


def tidy(cell: str) -> str:
    """Text without stray spaces."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\u200b", "").replace("−", "-")
    return " ".join(cell.split())


def tidied(column: pd.Series) -> pd.Series:
    texts = _texts(column)
    joined = "|".join(["", *texts, ""])
    if tidy(joined) == joined and " |" not in joined and "| " not in joined:  # all at once
        return column
    return _replaced(column, {cell: tidy(cell) for cell in texts})


def _replaced(column: pd.Series, new: dict[str, Any]) -> pd.Series:
    if not new:
        return column
    codes, values = pd.factorize(column)
    values = np.array([new.get(cell, cell) for cell in values.tolist()], object)
    return pd.Series(values[codes], column.index, object, column.name)


def is_number(cell: Any) -> bool:
    return bool(_ANY_NUMBER.fullmatch(_UNIT.sub("", _signed(str(cell)), count=1)))


def is_blank(cell: Any) -> bool:
    return _means_missing(str(cell)) or cell in _DASHES


def _means_missing(cell: str) -> bool:
    return cell.lower() in _MISSING or bool(_ERROR.fullmatch(cell))


def is_among(column: pd.Series, answers: list[Any]) -> pd.Series:
    """Which cells are one of the answers, whatever their case, and as text or as numbers."""
    keys = set(map(key, answers))
    if column.dtype.kind in "iuf" or infer_dtype(column) == "decimal":
        codes = [k for k in keys if not isinstance(k, str) or _POINTED.fullmatch(k)]
        values = column.fillna(0).to_numpy(float if column.dtype.kind == "O" else None)
        return column.notna() & np.any([_equals(values, code) for code in codes], axis=0)
    texts = column.astype(str)
    return texts.isin([text for text in texts.dropna().unique() if key(text) in keys])


def _equals(values: np.ndarray, code: Any) -> np.ndarray:
    """Compare in the type of the cells, which NumPy does for a number of Python's own."""
    if values.dtype.kind != "f":
        return values == (code if isinstance(code, int) else float(code))
    with np.errstate(over="ignore"):  # a code may be too large for the type
        number, single = float(code), np.float32(code)
        found = values == number
    if float(str(single)) == number != float(single):  # 99.9 that was once a float32 is 99.9000015
        found |= np.isclose(values, single, rtol=_WORKBOOK_ROUNDING, atol=0)
    return found


def key(answer: Any) -> int | float | str:
    """What is left of an answer without its spelling."""
    text = tidy(str(answer)).lower().replace("’", "'")
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if not isinstance(answer, str) or _CODE.fullmatch(text) else text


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


def _texts(column: pd.Series) -> list[str]:
    """The distinct cells, but for a workbook's numbers and those that pandas has parsed."""
    values = column.unique().tolist() if column.dtype.kind == "O" else []
    return [cell for cell in values if type(cell) is str]


def without_missing(column: pd.Series) -> pd.Series:
    texts = _texts(column)
    blanks = set(filter(_means_missing, texts))
    if dashes := _DASHES.intersection(texts):
        graded = any(map(_PLUSES.fullmatch, texts)) and not any(map(is_number, texts))
        blanks |= set() if graded or {"+", "++"} & set(texts) else dashes
    return column.mask(column.isin(blanks)) if blanks else column


def _readings(column: pd.Series, decimal: str | None, notes: list[str]) -> tuple[pd.Series, str]:
    """The column, and the decimal marks under which every cell is a number in one unit."""
    if column.dtype == float:  # pandas has read its points
        return column, "."
    if not all(map(is_number, column.iloc[:1])) or not all(map(is_number, _texts(column))):
        return column, ""
    signed = _with_signs(column, notes)
    texts = _texts(signed)
    bare = [_UNIT.sub("", cell) for cell in texts]
    units = {"".join(_UNIT.findall(cell)).strip() for cell in texts}
    marks = "".join(m for m in decimal or ".," if all(map(_SPELLINGS[m].fullmatch, bare)))
    return (signed, marks) if marks and len(units) < 2 else (column, "")


def _signed(cell: str) -> str:
    owed = _ACCOUNTANTS_MINUS.fullmatch(cell)
    return "-" + (owed[1] or owed[2]) if owed else cell


def _with_signs(column: pd.Series, notes: list[str]) -> pd.Series:
    """Read (2.5) and 2.5- as negative among amounts, but not in ratings or bands."""
    owed = {cell: _signed(cell) for cell in _texts(column) if _signed(cell) != cell}
    whole, every = all(cell[1:].isdigit() for cell in owed.values()), column.isin(owed).all()
    if not owed or (whole and every):
        return column
    if whole or every:
        notes.append(
            f"In column {column.name!r}, {listing(owed, 3)} was read as negative, as in accounts. "
            "If it is not, remove the brackets or the dash."
        )
    return _replaced(column, owed)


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
    if unclear := [cell for cell in _texts(column) if any(mark in cell for mark in doubtful)]:
        raise ValueError(
            f"In column {column.name!r}, {unclear[0]!r} on line {column.eq(unclear[0]).idxmax()} "
            "is ambiguous: its mark could separate decimals or thousands. Pass decimal='.' or "
            "decimal=','."
        )


def _numbers(column: pd.Series, mark: str) -> pd.Series:
    found = {cell: _number(cell, mark) for cell in _texts(column)}
    values = _replaced(column, found)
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
    unsigned = any(_signed(cell) == cell for cell in numeric)  # or else they are ratings or bands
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


def is_long(column: pd.Series) -> bool:
    """Whether it has numbers that floats cannot tell from the next whole one."""
    return bool((column.astype(float).abs() >= _EXACT).any())
