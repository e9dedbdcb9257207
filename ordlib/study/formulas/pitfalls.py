"""Formulas and columns that formulaic accepts, but reads in a way that the user does not mean."""

import ast
import keyword
import re
from collections.abc import Hashable
from itertools import product

import numpy as np
import pandas as pd
from formulaic.parser.types import Factor, Term

from ordlib._common import Array, listing, nearest
from ordlib.exceptions import CollinearityWarning
from ordlib.study.formulas.design import Design, plain_columns
from ordlib.study.formulas.factors import (
    BACKTICKED,
    KNOWN_NAMES,
    code_in,
    reads,
    short_name,
    tree,
    variables,
)
from ordlib.study.formulas.text import symbol, tokens
from ordlib.study.matching import refuse_respellings
from ordlib.study.wording import mostly_numbers

MAX_CATEGORIES = 2_000
_R_HABITS = {
    "C(x)": ["factor", "as.factor", "ordered", "as.character"],
    "cr(x, df=4, constraints='center'), a natural cubic spline": ["rcs", "ns", "s"],
    "C(x, contr.treatment('reference'))": ["relevel"],
    "np.where(condition, yes, no)": ["ifelse"],
    "np.minimum(a, b) or np.maximum(a, b)": ["pmin", "pmax"],
    "C(np.digitize(x, [10, 20]))": ["cut"],
    "poly(x, 2)": ["pol"],
    "cluster= or strata=, as arguments of fit_formula": ["cluster", "strata"],
}


def check_names(text: str, columns: list[Hashable]) -> None:
    """Refuse R's functions, and columns that Python cannot name as written, before any parsing."""
    found = tokens(text)
    start = max((i for i, token in enumerate(found) if "~" in symbol(token)), default=0)
    for expression in (token.token for token in found[start:] if token.kind.value == "python"):
        code = re.sub(r"`.*?`|'.*?'|\".*?\"", "_", expression)
        for name in BACKTICKED.findall(expression) + re.findall(r"\w+", code):
            if keyword.iskeyword(name) and name in columns:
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
    if function in ("as.numeric", "as.integer", "as.double"):
        return " Numbers need none. Labelled categories count by position as I(1.0 * x.cat.codes)."
    if hasattr(np, function):
        return f" Write np.{function}."
    return nearest(function, sorted(KNOWN_NAMES)) or " Add its result to the table as a column."


def check_columns(terms: list[Term], frame: pd.DataFrame) -> None:
    """Refuse what can be seen to be wrong before the design is built."""
    frame = plain_columns(frame, terms)
    _check_code(code_in(terms), frame)
    for factor in dict.fromkeys(factor for term in terms for factor in term.factors):
        if factor.expr in frame and frame[factor.expr].dtype.kind == "O":
            _check_text(frame[factor.expr])
            _check_categories(frame[factor.expr])
        elif short_name(factor) != factor.expr and short_name(factor) in frame:
            _check_categories(frame[short_name(factor)])
        # A term that works on the text, or lists its categories, says what each spelling means.
        if not re.search(r"\.(str\.|map\(|replace\()|levels=", factor.expr):
            for name in reads(factor, list(frame)):
                refuse_respellings(frame[name])


def _check_code(factors: list[Factor], frame: pd.DataFrame) -> None:
    """Check the Python inside a formula's functions, and the names that formulaic would confuse."""
    backticked = {name for factor in factors for name in BACKTICKED.findall(factor.expr)}
    names = pd.Series(sorted(backticked), dtype=object)
    alike = names[names.str.replace(r"\W", "_", regex=True).duplicated(keep=False)].tolist()
    if alike:
        raise ValueError(f"A formula would confuse the columns {listing(alike)}. Rename one.")
    truths = [name for name in frame if frame[name].dtype == bool]

    def is_truth(node: ast.AST) -> bool:
        return isinstance(node, ast.Compare) or (isinstance(node, ast.Name) and node.id in truths)

    for factor in factors:
        if not reads(factor, list(frame)):
            raise ValueError(
                f"The term {factor.expr} reads no column. Remove it, since the thresholds absorb "
                "any constant, or add its values to the table."
            )
        _check_calls(factor, list(frame))
        for node in (node for node in ast.walk(tree(factor)) if isinstance(node, ast.BinOp)):
            logical = is_truth(node.left) and is_truth(node.right)
            if isinstance(node.op, ast.BitXor) and not logical:
                raise ValueError(f"In {factor.expr}, write ** for a power. ^ is exclusive or.")
            if isinstance(node.op, ast.Add) and logical:
                raise ValueError(f"In {factor.expr}, + means 'or'. To count, write 1*a + 1*b.")


def _check_calls(factor: Factor, columns: list[str]) -> None:
    for node in ast.walk(tree(factor)):
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func)
            if name in columns:
                raise ValueError(
                    f"In {factor.expr}, the column {name!r} hides the function. Rename the column."
                )
            # NumPy would write its result into a spare argument, such as R's base of a logarithm.
            function = getattr(np, name.removeprefix("np."), None)
            if isinstance(function, np.ufunc) and len(node.args) > function.nin:
                raise ValueError(
                    f"In {factor.expr}, {name} has too many arguments: it takes {function.nin}. "
                    "For a logarithm to another base, write log10(a) or I(log(a) / log(b))."
                )


def check_design(design: Design, frame: pd.DataFrame, matrix: Array) -> list[Warning]:
    """Every term must make a column, and give a row the same value when that row is alone."""
    warnings: list[Warning] = []
    start = 0
    for part in design.spec.structure:
        columns = matrix[:, start : start + len(part.columns)]
        start = start + len(part.columns)
        if not part.columns:
            warnings.append(
                CollinearityWarning(
                    f"The term {str(part.term)!r} makes no column, so it has no coefficient: the "
                    "rows of the fit have only one of its categories. Check what was dropped for "
                    "missing values, or remove the term."
                )
            )
        elif code_in([part.term]):
            _check_row_by_row(design.only([part.term]), frame, columns)
    return warnings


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
    """Return the combinations of interacting categories that no row has."""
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


def _check_text(column: pd.Series) -> None:
    """Text becomes one indicator for each value, which is wrong for damaged numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return
    values = pd.Series(column.unique(), dtype=object)
    words = values[pd.to_numeric(values, errors="coerce").isna()]
    if mostly_numbers(len(values) - len(words), words.tolist()):
        culprits = f" because of {listing(words)}" if len(words) else ""
        raise ValueError(
            f"Column {column.name!r} looks numeric but is text{culprits}. If that is no answer, "
            f"pass read_table missing={ {column.name: words.tolist()[:10]} }. Or correct it with "
            f"pd.to_numeric, or write C(`{column.name}`) to treat it as categories."
        )


def _check_categories(column: pd.Series) -> None:
    n = column.nunique()
    if n > MAX_CATEGORIES:
        raise ValueError(
            f"Column {column.name!r} has {n:,} distinct values, past the limit of "
            f"{MAX_CATEGORIES:,} categories. Leave it out of the formula, or merge them."
        )
