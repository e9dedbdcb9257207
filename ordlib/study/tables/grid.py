"""Find the table among a file's rows: under its header, and above any totals and footnotes."""

from typing import Any

import numpy as np
import pandas as pd

from ordlib._common import listing
from ordlib.study.tables import cells, header
from ordlib.study.tables.footer import without_footer
from ordlib.study.tables.formats import check_size


def find_table(
    rows: list[list[Any]],
    whole: pd.DataFrame | None,
    lines: list[int] | None,
    missing: list[Any],
    notes: list[str],
) -> pd.DataFrame:
    """The cells under their names, by line number. Given the `whole`, `rows` are only its start."""
    lengths = pd.Series(list(map(len, rows)), range(1, len(rows) + 1), int)
    most = max(lengths, default=0)
    check_size(len(rows) * most)
    padded = np.array([[*row, *[""] * (most - len(row))] for row in rows], object)
    grid = pd.DataFrame(padded, lengths.index, dtype=object).apply(cells.tidied)
    grid = grid[(grid.to_numpy() != "").any(axis=1)]
    if len(grid) < 2:
        raise ValueError("The file has no table: it needs column names and at least one row.")
    if lines is None:
        lines, last = header.guess(grid, missing, notes)
    elif lines and len(set(lines) & set(grid.index[:-1])) == len(lines):
        last = max(lines)
    else:
        raise ValueError(
            f"header= must name distinct lines that hold text and have rows below, not {lines}. "
            f"Lines count from 1, and this file's run from {grid.index[0]} to {grid.index[-1]}."
        )
    body = (grid if whole is None else whole.apply(cells.tidied)).loc[last + 1 :]
    for _, row in grid.loc[min(lines) : last].iterrows():  # repeated on each page, or by pasting
        suspects = body[body[row.ne("").idxmax()] == row[row != ""].iloc[0]]
        body = body.drop(suspects.index[(suspects == row).all(axis=1)])
    named, width = (grid.loc[lines] != "").any(), lengths[lines].max()
    used = [j for j in body if named[j] or (body[j] != "").any()]
    body = pd.DataFrame({j: cells.without_missing(body[j]) for j in used})
    body = without_footer(body, lengths, notes) if named.sum() > 1 else body
    body = body.dropna(how="all")
    if len(long := body.index[body.loc[:, width:].notna().any(axis=1)]):
        raise ValueError(
            f"Line {long[0]} has {lengths[long[0]]} cells, but there are {width} column names. "
            "Quote any value that holds the separator, or add the missing name."
        )
    if len(short := body.index.intersection(lengths.index[lengths <= named[::-1].idxmax()])):
        notes.append(f"Line {listing(short)} has too few cells. The last were read as missing.")
    used = [j for j in used if j < width]
    if len(used) == 1 and all(" " in str(cell) for cell in grid[used[0]]):
        notes.append("The file was read as one column. If spaces part its values, save it as CSV.")
    return body[used].set_axis(header.names(grid.loc[lines, used], notes), axis=1)
