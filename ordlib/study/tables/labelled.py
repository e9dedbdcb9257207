"""Read the formats that store their own names, types and value labels."""

import io
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ordlib._common import listing
from ordlib.study.tables.cells import is_among
from ordlib.study.tables.formats import check_size, reading

_STATA_MISSING = 2_147_483_621  # labels from this code up belong to ".", ".a" and so on
_CELL_BYTES = 8

Labelled = tuple[pd.DataFrame, dict[str, dict[Any, str]]]  # codes, and each column's labels
Reader = Callable[[bytes, str | None], Labelled]


def _stata(raw: bytes, encoding: str | None) -> Labelled:
    with reading("Stata file"), pd.read_stata(io.BytesIO(raw), iterator=True) as file:
        table = file.read(convert_categoricals=False, preserve_dtypes=False)
        sets = file.value_labels()
    # pandas has no public record of which set a column uses. If this one goes, it goes loudly.
    sets = {name: sets.get(key, {}) for name, key in zip(table, file._lbllist)}
    return table, {n: {int(c): v for c, v in sets[n].items() if c < _STATA_MISSING} for n in sets}


def _spss(raw: bytes, encoding: str | None) -> Labelled:
    with TemporaryDirectory() as folder:
        file = Path(folder, "table.sav")  # older versions of pyreadstat read only from a path
        file.write_bytes(raw)
        with reading("SPSS file"):
            read_sav = partial(import_module("pyreadstat").read_sav, str(file), encoding=encoding)
            _, about = read_sav(metadataonly=True, user_missing=True)
        check_size((about.number_rows or 0) * about.number_columns * _CELL_BYTES)
        with reading("SPSS file"):
            table, _ = read_sav()
    labels = dict(about.variable_value_labels)
    for name, spans in about.missing_ranges.items():  # codes that the file declares missing
        pairs = labels.get(name, {}).items()
        labels[name] = {c: v for c, v in pairs if not any(s["lo"] <= c <= s["hi"] for s in spans)}
    return table, labels


def _parquet(raw: bytes, encoding: str | None) -> Labelled:
    with reading("Parquet file"):
        from pyarrow.parquet import read_metadata

        about = read_metadata(io.BytesIO(raw))
    check_size(about.num_rows * about.num_columns * _CELL_BYTES)
    check_size(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
    with reading("Parquet file"):
        table = pd.read_parquet(io.BytesIO(raw))
    return table.reset_index([n for n in table.index.names if n and n not in table]), {}


_READERS = {
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": _stata,
    rb"\$FL[23]@": _spss,
    rb"PAR1\x15": _parquet,
}


def reader_for(raw: bytes) -> Reader | None:
    return next((reader for start, reader in _READERS.items() if re.match(start, raw)), None)


def read(
    reader: Reader, raw: bytes, encoding: str | None, missing: list[Any], notes: list[str]
) -> pd.DataFrame:
    """The table without the missing answers, and with value labels as ordered categories."""
    table, labels = reader(raw, encoding)
    missing = missing if reader is _parquet else ["", *missing]  # Stata and SPSS have no null text
    for name, column in table.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.cat.categories.to_series()
            table[name] = column.cat.remove_categories(levels[is_among(levels, missing)])
        elif missing:
            column = column.mask(is_among(column, missing))
            table[name] = _with_labels(column, labels.get(name, {}), missing, notes)
    return table


def _with_labels(
    column: pd.Series, labels: dict[Any, str], missing: list[Any], notes: list[str]
) -> pd.Series:
    if not labels:
        return column
    names = pd.Series(labels)
    absent = is_among(names, missing) | is_among(names.index.to_series(), missing)
    column, names = column.mask(column.isin(names.index[absent])), names[~absent]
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
    codes = {code: str(code).removesuffix(".0") for code in sorted({*bare, *names.index})}
    levels = [names.get(code, text) for code, text in codes.items()]
    uses = Counter(levels)
    distinct = [f"{v} ({c})" if uses[v] > 1 else v for c, v in zip(codes.values(), levels)]
    return column.astype(pd.CategoricalDtype(list(codes), True)).cat.rename_categories(distinct)
