"""Let pandas split a long, regular file. Its cells then pass the same checks as any other's."""

import csv
import io
import re
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ordlib.study.tables.cells import is_number
from ordlib.study.tables.delimited import reader
from ordlib.study.tables.header import SAMPLE

_DECIMAL = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))(e.*)?")  # no point of thousands looks so
_PROOFS = 10  # so many distinct decimals settle the mark, whatever missing= takes away
_ABSENT = ["", "NA", "NaN", "nan", "N/A", "n/a", "NULL", "."]
_EXACT = {"float_precision": "round_trip"} if re.match(r"2\.|3\.0", pd.__version__) else {}


def split(text: str, delimiter: str) -> tuple[list[list[str]], pd.DataFrame] | None:
    """The first rows, and all rows from line 2 with plain numbers parsed. None, if in any doubt."""
    mark = re.escape(delimiter)
    text = (text.replace("\r\n", "\n") if "\r" in text else text).rstrip("\n") + "\n"
    parts = re.split(rf'("(?<![^{mark}\n]")[^"]*+(?:""[^"]*+)*+")(?=[{mark}\n])', text)
    bare, quoted = "x".join(parts[::2]), parts[1::2]
    count = bare.count("\n")
    if count <= SAMPLE or '"' in bare or "\r" in text or re.search(rf"\n[\s{mark}]*\n", bare):
        return None
    try:
        head = list(islice(reader(text, delimiter), SAMPLE))
    except csv.Error:
        return None
    separators = bare.count(delimiter) / count
    hides_rows = any("\n" in cell and cell.count(delimiter) >= separators for cell in quoted)
    if hides_rows or {len(row) for row in head} != {separators + 1}:
        return None
    columns = {j: cells for j, (name, *cells) in enumerate(zip(*head)) if not is_number(name)}
    floats = [j for j in columns if len(set(filter(_DECIMAL.fullmatch, columns[j]))) > _PROOFS]
    integers = [j for j in columns if all(map(str.isdigit, columns[j]))]
    kinds = {j: float if j in floats else str for j in range(len(head[0])) if j not in integers}
    options: dict[str, Any] = {"sep": delimiter, "header": None, "skiprows": 1, "low_memory": False}
    options |= {"keep_default_na": False, "na_values": dict.fromkeys(floats, _ABSENT), **_EXACT}
    raw = text.encode()
    try:
        body = pd.read_csv(io.BytesIO(raw), dtype=kinds, **options)
        if mixed := [j for j in integers if body[j].dtype != np.int64]:
            body[mixed] = pd.read_csv(io.BytesIO(raw), dtype=str, usecols=mixed, **options)
    except (ValueError, OverflowError):  # a word among the decimals, or a row that is too long
        return None
    if len(body) != count - 1 or np.isinf(body[floats].to_numpy(float)).any():
        return None
    return head, body.set_axis(range(2, count + 1))
