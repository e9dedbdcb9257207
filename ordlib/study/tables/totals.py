"""Tell whether a row holds totals or statistics of other rows."""

import re
from enum import Enum
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordlib.study.tables import cells, numerals

_NOTE = r"\W*(?:\(.*\)|n ?=.*)?"  # This matches the end of "Total (n = 200)".
_TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|sums?)" + _NOTE)
_MEAN = re.compile(r"(?i)(?:(?P<mean>means?)|(?P<median>medians?))" + _NOTE)
# These words are also answers, names and states, so by themselves they raise no doubt.
_STATISTIC = re.compile(
    r"(?i)(?:(?P<mean>average|avg)|(?P<sum>all|overall|total .*|.* total)|(?P<count>count|n)"
    r"|(?P<std>s\.?d|st(an)?d(ard)?\W*(dev\w*)?)|(?P<sem>s\.?e|st\w*\W*err\w*)|(?P<var>var\w*)"
    r"|(?P<median>\d\d%)|(?P<min>min(imum)?)|(?P<max>max(imum)?))" + _NOTE
)
_INNER_TOTAL = re.compile(r"(?i)(.* )?(sub-?)?totals?\W*( .*)?")
_NEVER_DATA = re.compile(r"(?i)(grand|sub)[ -]?totals?\W*")
_FEW = 3  # A sum of so many terms seldom equals a cell by chance.
_MANY = 10  # With so many terms, nor does a mean or a count.
_HALF_A_DIGIT = 0.501  # A number that was rounded is off by at most this much of its last digit.


class Verdict(Enum):
    DATA = "data"
    DOUBTFUL = "doubtful"
    SUMMARY = "summary"


class _Agreement(NamedTuple):
    """How one cell agrees with a statistic of its column."""

    statistic: str
    n_terms: int  # This counts the cells of the column that are not 0.
    is_new: bool  # No cell of the column has this value.
    is_finer: bool  # It has more decimals than any cell of the column.
    has_decimals: bool

    def is_telling(self) -> bool:
        """Whether an answer would seldom agree so by chance."""
        if not self.is_new or self.n_terms < _FEW:
            return False
        if self.statistic == "sum" or self.is_finer:
            return True
        return self.n_terms >= _MANY and (self.has_decimals or self.statistic == "count")


def label_of(row: pd.Series) -> str:
    """The first word of a row without gaps, or else nothing. A quartile's "25%" is a word."""
    for position, cell in enumerate(row):
        if not cells.is_number(cell) or (position == 0 and _STATISTIC.fullmatch(str(cell))):
            return "" if cell == cells.UNCALCULATED else str(cell)
    return ""


def is_called_a_summary(label: str) -> bool:
    return any(pattern.fullmatch(label) for pattern in (_TOTAL, _MEAN, _STATISTIC))


class Totals:
    """Compares rows of one table with the rest. A column is parsed once, and only if needed."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self._readings: dict[int, list[pd.Series]] = {}

    def readings(self, j: int) -> list[pd.Series]:
        """The numbers in a column, under each decimal mark that fits them."""
        if j not in self._readings:
            self._readings[j] = numerals.readings(self.table[j])
        return self._readings[j]

    def judge(self, position: int, end: int, is_apart: bool) -> Verdict:
        """Whether the row at `position` sums up the first `end` rows."""
        row = self.table.iloc[position].dropna()
        above = self.table.iloc[:end]
        label = label_of(row)
        if label and above[row.eq(label).idxmax()].eq(label).any():
            return Verdict.DATA
        numeric = [j for j, cell in row.items() if cells.is_number(cell) and cell != label]
        if not is_called_a_summary(label):
            first = above.iloc[:, 0]
            is_unlabelled = first.name not in row.index and first.notna().all()
            return self._judge_unnamed(numeric, position, end, is_unlabelled)

        named = _MEAN.fullmatch(label) or _STATISTIC.fullmatch(label)
        is_total = bool(_TOTAL.fullmatch(label)) or (named is not None and named.lastgroup == "sum")
        says_so = bool(_TOTAL.fullmatch(label) or _MEAN.fullmatch(label))
        if not numeric:
            if row.eq(cells.UNCALCULATED).any():
                return Verdict.SUMMARY
            return Verdict.DOUBTFUL if says_so else Verdict.DATA
        # A row of totals often has a mean or a count where a sum would make no sense.
        statistics = ["sum", "mean", "count"]
        if named and not is_total:
            statistics = [str(named.lastgroup)]
        found = [self._agreement(j, position, end, statistics) for j in numeric]
        agreed = [each for each in found if each]
        telling = [each.statistic for each in agreed if each.is_telling()]
        if len(agreed) < len(found):
            if "sum" in telling:
                return Verdict.SUMMARY
            return Verdict.DOUBTFUL if says_so or is_apart else Verdict.DATA
        adds_up = any(each.statistic == "sum" for each in agreed)
        if telling or is_apart or (says_so and (adds_up or not is_total)):
            return Verdict.SUMMARY
        return Verdict.DOUBTFUL

    def _judge_unnamed(
        self, numeric: list[int], position: int, end: int, is_unlabelled: bool
    ) -> Verdict:
        """With no word to say so, every number must agree, and by more than chance."""
        statistics = ["sum", "mean", "std"] if is_unlabelled else ["sum"]
        agreed = []
        for j in numeric:
            found = self._agreement(j, position, end, statistics)
            if found is None:
                return Verdict.DATA
            if found.is_new and (found.statistic == "sum" or found.has_decimals):
                agreed.append(found)
        if not is_unlabelled:
            n_terms = sum(each.n_terms for each in agreed)
            return Verdict.SUMMARY if n_terms >= _MANY else Verdict.DATA
        telling = [each for each in agreed if each.is_telling()]
        if len(telling) > 1 or any(each.statistic == "sum" or each.is_finer for each in telling):
            return Verdict.SUMMARY
        return Verdict.DOUBTFUL if agreed else Verdict.DATA

    def _agreement(
        self, j: int, position: int, end: int, statistics: list[str]
    ) -> _Agreement | None:
        """The first of the statistics that a cell equals, to the digits that it shows."""
        for column in self.readings(j):
            value = column.iloc[position]
            values = column.iloc[:end].dropna()
            decimals = _decimals(value)
            for statistic in statistics:
                if statistic == "count":
                    expected = self.table[j].iloc[:end].count()
                else:
                    expected = values.agg(statistic)
                if np.isclose(expected, value, rtol=1e-9, atol=_HALF_A_DIGIT / 10**decimals):
                    return _Agreement(
                        statistic=statistic,
                        n_terms=int(np.count_nonzero(values)),
                        is_new=not values.eq(value).any(),
                        is_finer=all(decimals > _decimals(other) for other in values.unique()),
                        has_decimals=decimals > 0,
                    )
        return None

    def judge_inner(self, is_total: pd.Series, labels: list[str]) -> Verdict:
        """Whether the marked rows add up their sections of the table, or the whole of it."""
        is_doubtful = any(map(_NEVER_DATA.fullmatch, labels))
        columns_agree = []
        for j in self.table:
            readings = [each for each in self.readings(j) if each[is_total].notna().any()]
            found = [_inner_sums(each, is_total) for each in readings]
            for agrees, is_telling in found:
                if agrees.all() and is_telling.any():
                    return Verdict.SUMMARY
                if agrees.mean() > 1 / 2 and is_telling.any():
                    is_doubtful = True
            if found:
                columns_agree.append(any(agrees.all() for agrees, _ in found))
        if is_doubtful or (columns_agree and all(columns_agree)):
            return Verdict.DOUBTFUL
        return Verdict.DATA


def inner_labels(texts: list[str]) -> list[str]:
    """Those of a column's distinct cells that may mark a total, such as "North total"."""
    if "total" not in " ".join(texts).lower():
        return []
    return list(filter(_INNER_TOTAL.fullmatch, texts))


def _inner_sums(column: pd.Series, is_total: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Which marked cells are sums, and which of those could hardly be so by chance."""
    data = column.mask(is_total).fillna(0)
    given = column[is_total]
    tolerance = _HALF_A_DIGIT / 10.0 ** given.map(_decimals)
    agrees = pd.Series(False, given.index)
    is_telling = agrees.copy()
    for sums, n_terms in zip(_sections(data, is_total), _sections(data.ne(0), is_total)):
        equal = ((sums - given).abs() <= tolerance) & (n_terms > 0)
        agrees |= equal
        is_telling |= equal & (n_terms >= (_FEW if len(given) == 1 else 2))
    is_telling &= given.abs() > data.abs().max()
    if is_telling.any():
        agrees |= given.eq(0)  # A section of zeros has no terms, but it adds up.
    return agrees[given.notna()], is_telling


def _sections(data: pd.Series, is_total: pd.Series) -> list[pd.Series]:
    """For each marked row, the sums of the section above, of all above, and of the one below."""
    all_above = data.cumsum()[is_total]
    section_above = all_above - all_above.shift(1, fill_value=0)
    section_below = all_above.shift(-1, fill_value=data.sum()) - all_above
    return [section_above, all_above, section_below]


def _decimals(value: float) -> int:
    return len(f"{value:.10g}".partition(".")[2])
