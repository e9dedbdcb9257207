"""Find the lines that name the columns."""

import re
from itertools import count
from typing import Any

import pandas as pd

from ordlib._common import listing
from ordlib.study.tables.cells import is_among, is_blank, is_number

SAMPLE = 200  # rows that show what a column holds
_TITLES = 50  # rows that may stand above the header
_PROMPTS = ["Response", "Open-Ended Response"]  # SurveyMonkey's second row, under plain questions
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")  # Qualtrics's last row of names
_QUALTRICS = {("StartDate", "Start Date"), ("ResponseId", "Response ID")}  # names and questions
_OVERRULE = "If that is wrong, give the line of column names as header=."


class _Top:
    """The first rows that are not empty, counted from 0, and what kind of cell each one is."""

    def __init__(self, grid: pd.DataFrame, missing: list[Any]) -> None:
        top = grid.iloc[:SAMPLE].reset_index(drop=True)
        self.cells = top = top.loc[:, (top != "").any()]
        self.filled = top != ""
        self.numbers = top.map(is_number)
        self.words = ~self.numbers & ~top.map(is_blank)
        if missing:
            self.words &= ~top.apply(is_among, answers=missing)
        steps = grid.index[:SAMPLE].to_series().reset_index(drop=True).diff()
        self.apart = steps > steps.shift(-1)  # after an empty line, in a file not double-spaced

    def repeats(self, row: int) -> pd.Series:
        """Which cells come again as answers. A ticked box repeats its name, so does not count."""
        same = self.cells[row + 1 :] == self.cells.loc[row]
        varies = (~same & self.filled[row + 1 :]).any()
        return same[~same.all(axis=1)].any() & varies & self.filled.loc[row]


def guess(grid: pd.DataFrame, missing: list[Any], notes: list[str]) -> tuple[list[int], int]:
    """The lines to join into names, and the last line that is not data."""
    top, lines = _Top(grid, missing), grid.index.tolist()
    row = _first_row(top)
    for last in range(row + 1, min(row + 3, len(lines))):
        if any(_IMPORT_ID.match(str(cell)) for cell in top.cells.loc[last]):
            return [lines[row]], lines[last]
    for upper in range(max(row - 1, 0), min(row + 1, len(lines) - 2)):
        if _is_split(top, upper):
            first, second = lines[upper : upper + 2]
            if top.filled.iat[upper + 1, 0] or not top.cells.loc[upper + 1].isin(_PROMPTS).any():
                notes.append(f"Lines {first} and {second} were joined into names. {_OVERRULE}")
            return [first, second], second
    _check_names(top, row, lines[row], notes)
    if row + 2 >= len(lines) or top.numbers.loc[row + 1].any() or top.repeats(row + 1).any():
        return [lines[row]], lines[row]
    first, second = lines[row : row + 2]
    given, below = top.cells.loc[row], top.cells.loc[row + 1]
    if any(pair in _QUALTRICS for pair in zip(given, below)):
        return [first], second
    numeric = top.numbers[row + 2 :].any() & ~top.words[row + 2 :].any()
    if (numeric & top.words.loc[row + 1]).sum() < 2 or given.equals(below):
        return [first], first
    notes.append(f"Line {second} was taken for more of the header, not for data. {_OVERRULE}")
    return [first] if given.is_unique else [first, second], second


def _first_row(top: _Top) -> int:
    """The fullest row of words above the first full row with a number, unless it is data."""
    filled = top.filled.sum(axis=1)
    width = filled.max()
    start = ((filled == width) & top.numbers.any(axis=1))[:_TITLES].idxmax()
    counts = top.words[:start].sum(axis=1)
    counts += (counts == width - 1) & ~top.filled.iloc[:start, 0]  # a blank corner
    if not (counts > width / 2).any():
        return (filled > width / 2).idxmax()
    first, fullest = (counts > width / 2).idxmax(), (2 * counts + top.apart[:start]).idxmax()
    if fullest == first or (top.apart[fullest] and counts[fullest] > counts[first]):
        return fullest
    above_numbers = top.numbers[fullest + 1 :] & ~top.words[fullest + 1 :].cummax()
    names_numbers = (above_numbers.any() & top.words.loc[fullest]).any()
    return fullest if names_numbers and not top.repeats(fullest).any() else first


def _is_split(top: _Top, row: int) -> bool:
    """Whether a row holds questions, and the next their items."""
    upper, lower, items = top.filled.loc[row], top.filled.loc[row + 1], top.cells.loc[row + 1]
    if upper.sum() < 2 or top.apart[row + 1] or top.repeats(row + 1).any():
        return False
    has_numbers = top.numbers.loc[row + 1].any()
    if items.isin(_PROMPTS).any() and upper.iloc[0]:
        return not lower.iloc[0] or not (has_numbers or items.is_unique)
    gaps = ~upper & upper.cummax()
    spanned = gaps | gaps.shift(-1, fill_value=False)
    incomplete = (upper & ~lower).any() or not items.is_unique
    return gaps.any() and lower[spanned].all() and incomplete and not has_numbers


def _check_names(top: _Top, row: int, line: int, notes: list[str]) -> None:
    numeric = top.numbers[row + 1 :].any()
    years = [str(name) for name in top.cells.loc[row] if re.fullmatch(r"(19|20)\d\d", str(name))]
    by_year = len(years) == numeric.sum() > 1 and years == sorted(set(years))
    if numeric.any() and numeric.equals(top.numbers.loc[row]) and not by_year:
        raise ValueError(f"Line {line} looks like data. Add column names, or pass header=.")
    title = top.words[:row].mean(axis=1).max()  # the widest row left out, as a share
    rivals = top.cells.index[top.apart & top.words.all(axis=1) & (top.cells.index > row)]
    rival = title == 1 or any(not top.repeats(other).any() for other in rivals[:1])
    if rival or (title > 1 / 2 and not top.apart[row]) or top.repeats(row).mean() >= 1 / 2:
        notes.append(f"Line {line} was taken for the column names. {_OVERRULE}")


def names(rows: pd.DataFrame, notes: list[str]) -> list[str]:
    """One distinct name a column. An upper row's name spans the blanks to its right."""
    given, spanning = [], [""] * len(rows)
    for j, column in zip(rows, rows.to_numpy().T):
        parts = list(map(str, column))
        first = next((i for i, part in enumerate(parts) if part), 0)
        spanning[first:] = parts[first:]
        kept = [part for i, part in enumerate(spanning) if part and not (i and part in _PROMPTS)]
        given.append(" - ".join(dict.fromkeys(kept)) or f"column {j + 1}")
    distinct: dict[str, None] = {}
    reserved = set(given)
    for name in given:
        copies = (f"{name} ({n})" for n in count(2))
        free = (new for new in copies if new not in distinct and new not in reserved)
        distinct[next(free) if name in distinct else name] = None
    if renamed := [name for name in distinct if name not in reserved]:
        notes.append(f"Some columns share a name, so the later ones are now {listing(renamed)}.")
    return list(distinct)
