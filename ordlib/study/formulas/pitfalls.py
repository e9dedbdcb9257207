"""Formulas and columns that formulaic accepts, but reads in a way that the user does not mean."""

import ast
import keyword
import re
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ordlib._common import Array, listing, mostly_numbers, nearest
from ordlib.exceptions import CollinearityWarning, LevelWarning, OrdlibWarning
from ordlib.inputs.labels import spelling
from ordlib.study.formulas.design import Design, plain_columns
from ordlib.study.formulas.text import KNOWN_NAMES, skeleton, variables

MAX_CATEGORIES = 2_000
_R_HABITS = {
    "C(x)": ["factor", "as.factor", "ordered", "as.character"],
    "cr(x, df=4, constraints='center'), a natural cubic spline": ["rcs", "ns", "s"],
    "C(x, contr.treatment('reference'))": ["relevel"],
    "np.where(condition, yes, no)": ["ifelse"],
    "np.minimum(a, b) or np.maximum(a, b)": ["pmin", "pmax"],
    "C(np.digitize(x, [10, 20]))": ["cut"],
    "I(1.0 * x)": ["as.numeric", "as.integer"],
    "poly(x, 2)": ["pol"],
    "cluster= or strata=, as arguments of fit_formula": ["cluster", "strata"],
}


def check_operators(formula: str) -> list[Warning]:
    """Outside a function, ** and * cross terms, and a term crossed with itself is unchanged."""
    bare = skeleton(formula)
    powers = re.finditer(r"(?<![\w.])(?:[\w.]+|\(\s*[\w.]+\s*\))\s*(?:\*\*|\^)\s*\d+", bare)
    found = [formula[slice(*match.span())] for match in powers]
    for match in re.finditer(r"(?<![\w.])(?=([\w.]+)\s*[*:]\s*([\w.]+))", bare):
        if formula[slice(*match.span(1))] == formula[slice(*match.span(2))]:
            found.append(formula[match.start(1) : match.end(2)])
    advice = "adds no power, since in a formula it crosses a term with itself. Write"
    return [OrdlibWarning(f"{text} {advice} I({_as_python(text)}).") for text in found]


def _as_python(text: str) -> str:
    return text.replace("^", "**").replace(":", "*")


def check_names(text: Any, columns: list[Any]) -> None:
    """The functions that a formula calls, and columns that Python cannot name as written."""
    right = text.split("~", 1)[-1] if isinstance(text, str) else ""
    for word in re.finditer(r"[\w.]+", skeleton(right)):
        if (expression := right[slice(*word.span())]).startswith("`") or "(" not in expression:
            continue
        code = re.sub(r"`.*?`|'.*?'|\".*?\"", "_", expression)
        for name in re.findall(r"`(.*?)`", expression):
            if keyword.iskeyword(name):
                raise ValueError(f"In {expression}, write Q({name!r}): Python reserves that word.")
        for name in set(re.findall(r"[\w.]+\.\w+", code)) & set(columns):
            raise ValueError(
                f"In {expression}, put `{name}` in backticks, for the sake of its dot."
            )
        for name in re.findall(r"(?<![\w.)\]])((?:as\.)?[^\W\d]\w*)\(", code):
            if name not in KNOWN_NAMES and not keyword.iskeyword(name):
                raise ValueError(f"A formula has no function {name}.{_equivalent(name)}")


def _equivalent(function: str) -> str:
    for ours, theirs in _R_HABITS.items():
        if function in theirs:
            return f" Write {ours}."
    if hasattr(np, function):
        return f" Write np.{function}."
    return nearest(function, sorted(KNOWN_NAMES)) or " Add its result to the table as a column."


def _expressions(terms: list[Any]) -> list[str]:
    return [f.expr for term in terms for f in term.factors if f.eval_method.value == "python"]


def check_columns(terms: list[Any], frame: pd.DataFrame) -> list[Warning]:
    """What can be told before the design is built."""
    frame, trouble = plain_columns(frame, terms), []
    _check_expressions(_expressions(terms), frame)
    for expression in dict.fromkeys(factor.expr for term in terms for factor in term.factors):
        if expression in frame and frame[expression].dtype.kind == "O":
            trouble += _check_text(frame[expression])
            _check_categories(frame[expression])
        elif (wrapped := re.match(r"C\(`?(.*?)`?[,)]", expression)) and wrapped[1] in frame:
            _check_categories(frame[wrapped[1]])
    return trouble


def _check_expressions(expressions: list[str], frame: pd.DataFrame) -> None:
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


def check_design(design: Design, frame: pd.DataFrame, matrix: Array) -> list[Warning]:
    """Every term must make a column, and give a row the same value when that row is alone."""
    trouble: list[Warning] = []
    start = 0
    for part in design.spec.structure:
        columns, start = matrix[:, start : start + len(part.columns)], start + len(part.columns)
        if not part.columns:
            trouble.append(
                CollinearityWarning(
                    f"The term {str(part.term)!r} makes no column, so it has no coefficient: the "
                    "rows of the fit have only one of its categories. Check what was dropped for "
                    "missing values, or remove the term."
                )
            )
        elif _expressions([part.term]):
            _check_row_by_row(design.only([part.term]), frame, columns)
    return trouble


def _check_row_by_row(design: Design, frame: pd.DataFrame, whole: Array) -> None:
    """A term that reads its whole column would be recomputed on whatever rows are predicted."""
    slack = 1e-8 * np.maximum(whole.max(0), -whole.min(0))
    # Clipping and ranking show in a column's extreme rows, and in those of the term itself.
    ranks = [frame[name].factorize(sort=True)[0] for name in design.variables] + [whole[:, 0]]
    extremes = [pick(rank) for rank in ranks for pick in (np.argmin, np.argmax)]
    for row in {*extremes, *np.linspace(0, len(frame) - 1, 4).astype(int)}:
        if not np.isclose(
            design.build(frame.iloc[[row]]), whole[row], atol=slack, equal_nan=True
        ).all():
            raise ValueError(
                f"The term {str(design.terms[0])!r} depends on the other rows, so its predictions "
                "would be wrong. Use center() or scale(), write the number itself, or add the "
                "term as a column."
            )


def empty_cells(design: Design, frame: pd.DataFrame) -> list[Warning]:
    """The combinations of interacting categories that no row has."""
    cells = []
    for term in design.terms:
        names = [name for name in variables([term], frame) if name in design.categories]
        if len(names) > 1:
            seen = set(frame[names].drop_duplicates().itertuples(index=False, name=None))
            for cell in product(*map(design.categories.get, names)):  # type: ignore[arg-type]
                if cell not in seen:
                    cells.append(" and ".join(f"{n} = {value}" for n, value in zip(names, cell)))
    message = f"No row has {listing(dict.fromkeys(cells))}, so the fit says nothing of that cell."
    advice = "Merge categories, or drop the interaction."
    return [CollinearityWarning(f"{message} {advice}")] if cells else []


def _check_text(column: pd.Series) -> list[Warning]:
    """Text becomes one indicator for each value, which is wrong for damaged numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return []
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
        return [LevelWarning(f"{message}, and count as different categories.")]
    return []


def _check_categories(column: pd.Series) -> None:
    if (n := column.nunique()) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {column.name!r} has {n:,} distinct values, past the limit of "
            f"{MAX_CATEGORIES:,} categories. Leave it out of the formula, or merge them."
        )
