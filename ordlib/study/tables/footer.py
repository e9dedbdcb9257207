"""Leave out the totals, statistics and footnotes below a table."""

import re

import numpy as np
import pandas as pd

from ordlib._common import listing
from ordlib.study.tables import cells, numerals

_SUMMARIES = 10  # closing rows that may hold statistics
_TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|sums?|means?)\W*(\(.*\)|n ?=.*)?")
_STATISTIC = re.compile(  # these are also answers, names and states, so the numbers must agree
    r"(?i)(?:(?P<mean>average|avg|overall)|(?P<sum>all|total .*|.* total)|(?P<count>count|n)"
    r"|(?P<std>s\.?d|st(an)?d(ard)?\W*(dev\w*)?)|(?P<sem>s\.?e|st\w*\W*err\w*)|(?P<var>var\w*)"
    r"|(?P<median>median|\d\d%)|(?P<min>min(imum)?)|(?P<max>max(imum)?))\W*(?:\(.*\))?"
)
_INNER_TOTALS = ["Total", "TOTAL", "Grand Total", "Subtotal"]
_FEW, _MANY = 2, 10  # terms that show a sum: in a row that stands out, and in any other


def without_footer(body: pd.DataFrame, lengths: pd.Series, notes: list[str]) -> pd.DataFrame:
    """Footnotes are lone cells set apart, by an empty line or by having no separators."""
    lines, filled = body.index, body.notna().to_numpy()
    end = lone = int(np.flatnonzero(filled.sum(axis=1) > 1).max(initial=-1)) + 1
    spacing = lines[end - 1] - lines[end - 2] if end > 1 else 1
    if not 0 < end < len(body) or (
        lines[end] - lines[end - 1] <= spacing and lengths.get(lines[end]) != 1
    ):
        end = len(body)  # the lone cells are rows whose other answers are missing
    used = body.loc[:, filled.any(axis=0)]
    closing = {*range(lone - _SUMMARIES, lone), *range(end - _SUMMARIES, end)}
    for position in sorted((p for p in closing if p > 0), reverse=True):
        row = used.iloc[position].dropna()
        stands_out = position >= lone or used.columns[0] not in row
        if len(row) and _is_summary(row, used.iloc[: position + 1]):
            end = position
        elif not (stands_out or _STATISTIC.fullmatch(str(row.iloc[0]))):
            break
    if end < len(body):
        notes.append(
            f"Line {listing(lines[end:])} was taken for a total or a footnote, and left out. "
            "If it is data, move it higher up."
        )
    labels = (used if used.size else body).iloc[:end, 0]
    totals = labels[labels.isin(_INNER_TOTALS)]
    if len(totals) == 1 or "Subtotal" in set(totals):  # else "Total" is a category
        notes.append(f"Line {totals.index[0]} may be a total, but was kept. If so, remove it.")
    return body.iloc[:end]


def _is_summary(row: pd.Series, table: pd.DataFrame) -> bool:
    """Whether the last row is called a total, or its numbers are statistics of the rows above."""
    above, label = table.iloc[:-1], str(row.iloc[0])
    if not cells.is_number(label) and (above[row.index[0]] == label).any():
        return False
    if _TOTAL.fullmatch(label):
        return True
    named = _STATISTIC.fullmatch(label)
    has_gap = above.drop(columns=row.index).notna().all().any()
    terms = 0
    for j in row.index[row.map(cells.is_number)]:
        *values, value = numerals.numbers(table[j]) or [np.nan]
        decimals = len(f"{value:.10g}".partition(".")[2])
        statistics = ["sum", "mean", "std"] if has_gap and decimals else ["sum"]
        statistics = list({"sum", named.lastgroup or "sum"}) if named else statistics
        found = pd.Series(np.array(values, float)).agg(statistics)
        if not np.isclose(found, value, rtol=1e-9, atol=0.501 / 10**decimals).any():
            return False
        terms += int(np.count_nonzero(values)) if named or value not in values else 0
    return terms >= (_FEW if named or has_gap else _MANY)
