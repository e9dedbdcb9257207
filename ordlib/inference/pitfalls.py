"""Formulas and columns that formulaic accepts, but reads in a way that the user does not mean."""

import ast
import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from ordlib._common import listing, mostly_numbers
from ordlib.exceptions import LevelWarning
from ordlib.models.labels import spelling

MAX_CATEGORIES = 2_000


def check_expressions(expressions: list[str], frame: pd.DataFrame) -> None:
    """The Python inside a formula's functions, and the names that formulaic would confuse."""
    quoted = pd.Series(sorted(set(re.findall("`(.*?)`", " ".join(expressions)))), dtype=object)
    alike = quoted[quoted.str.replace(r"\W", "_", regex=True).duplicated(keep=False)].tolist()
    if alike:
        raise ValueError(f"A formula would confuse the columns {listing(alike)}. Rename one.")
    truths = [name for name in frame if frame[name].dtype == bool]

    def is_truth(node: ast.AST) -> bool:
        return isinstance(node, ast.Compare) or getattr(node, "id", None) in [*truths, "_truth"]

    for expression in expressions:
        code = re.sub("`(.*?)`", lambda name: "_truth" if name[1] in truths else "_", expression)
        for node in ast.walk(ast.parse(code)):
            if not isinstance(node, ast.BinOp):
                continue
            logical = is_truth(node.left) and is_truth(node.right)
            if isinstance(node.op, ast.BitXor) and not logical:
                raise ValueError(f"In {expression}, write ** for a power. ^ is exclusive or.")
            if isinstance(node.op, ast.Add) and logical:
                raise ValueError(f"In {expression}, + means 'or'. To count, write 1*a + 1*b.")


def check_row_by_row(build: Callable[[pd.DataFrame], pd.DataFrame], frame: pd.DataFrame) -> None:
    """A term that reads its whole column would be recomputed on whatever rows are predicted."""
    whole = build(frame)
    slack = 1e-8 * np.abs(np.nan_to_num(whole, posinf=0, neginf=0)).max(0, initial=0)
    for row in np.linspace(0, len(frame) - 1, 6).astype(int):
        alone = build(frame.iloc[[row]]).iloc[0]
        same = np.isclose(alone, whole.iloc[row], atol=slack, equal_nan=True)
        if not same.all():
            raise ValueError(
                f"The term {listing(whole.columns[~same])} depends on the other rows, so its "
                "predictions would be wrong. Use center() or scale(), or add it as a column."
            )


def check_text(column: pd.Series) -> None:
    """Text becomes one indicator for each value, which is wrong for damaged numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return
    values = pd.Series(column.unique(), dtype=object)
    words = values[pd.to_numeric(values, errors="coerce").isna()]
    if mostly_numbers(len(values), len(words)):
        culprits = f" because of {listing(words)}" if len(words) else ""
        raise ValueError(
            f"Column {column.name!r} looks numeric but is text{culprits}. Correct it with "
            f"pd.to_numeric, or write C(`{column.name}`) to treat it as categories."
        )
    if len(alike := values[values.map(spelling).duplicated(keep=False)]):
        message = f"In column {column.name!r}, {listing(alike)} differ only in case or spaces"
        warnings.warn(f"{message}, and count as different categories.", LevelWarning, stacklevel=2)


def check_categories(column: pd.Series) -> None:
    if (n := column.nunique()) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {column.name!r} has {n:,} distinct values, past the limit of "
            f"{MAX_CATEGORIES:,} categories. Leave it out of the formula, or merge them."
        )
