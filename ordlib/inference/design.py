"""From a formula and a frame of raw columns to a numeric design, through formulaic."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec
from formulaic.errors import DataMismatchWarning, FormulaicError

from ordlib._common import listing
from ordlib.inference.pitfalls import (
    check_categories,
    check_expressions,
    check_row_by_row,
    check_text,
)

MAX_DESIGN_ENTRIES = 250_000_000
_GRAMMAR = (
    "Write it as 'outcome ~ a + b', with `backticks` around names that have spaces. "
    "Inside a function, some such names need renaming to letters, digits and _."
)


@contextmanager
def _plain_errors(advice: str) -> Iterator[None]:
    """Raise formulaic's complaints as ValueError. Alone, it encodes a new category as zeros."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except DataMismatchWarning as error:
        unseen = re.search(r"\{.*\}", str(error))
        found = unseen[0] if unseen else error
        raise ValueError(f"The fit never saw the categories {found}. Drop those rows.") from None
    except (FormulaicError, SyntaxError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"The formula cannot be evaluated: {cause} {advice}") from error


def parse(formula: str, columns: Iterable[Any]) -> tuple[str, Any]:
    """The name of the outcome column, and the right-hand side."""
    names = [str(name) for name in columns]
    if "1" in names and re.search(r"`1`|[~+(]\s*\.(?!\d)", formula):
        raise ValueError("A formula would mistake the column '1' for the intercept. Rename it.")
    with _plain_errors(_GRAMMAR):
        context = {"__formulaic_variables_available__": names}
        sides = Formula.from_spec(formula, context=context)
    left = [factor for term in getattr(sides, "lhs", []) for factor in term.factors]
    if len(left) != 1 or left[0].eval_method.value != "lookup" or isinstance(sides.rhs, tuple):
        raise ValueError(f"Write the formula as 'outcome ~ a + b', not {formula!r}.")
    return left[0].expr, sides.rhs


def variables(terms: Any, columns: Any) -> list[str]:
    """The columns that the terms read. formulaic's own list omits one named, say, `scale`."""
    names = [name for term in terms for factor in term.factors for name in _reads(factor, columns)]
    return list(dict.fromkeys(names))


def _reads(factor: Any, columns: Any) -> list[str]:
    if factor.eval_method.value != "python":
        return [factor.expr] if factor.eval_method.value == "lookup" else []
    quoted = [match[0] or match[2] for match in re.findall(r"`(.*?)`|Q\((.)(.*?)\2\)", factor.expr)]
    nodes = list(ast.walk(ast.parse(re.sub("`.*?`", "_", factor.expr))))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    plain = [node.id for node in nodes if isinstance(node, ast.Name) and node not in called]
    return quoted + [name for name in plain if name in columns]


def select(data: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    if absent := [name for name in names if name not in data.columns]:
        raise ValueError(
            f"The data has no column {listing(absent)}. It has {listing(data.columns, 30)}."
        )
    if repeated := [name for name in names if data[name].ndim > 1]:
        raise ValueError(f"The data has several columns named {listing(repeated)}. Rename them.")
    return data[list(dict.fromkeys(names))]


def learn(terms: Any, frame: pd.DataFrame) -> tuple[ModelSpec, dict[str, list[Any]]]:
    """How to build the design, and the categories of each categorical column, reference first."""
    frame = _plain_columns(frame)
    factors = [factor for term in terms for factor in term.factors]
    check_expressions([f.expr for f in factors if f.eval_method.value == "python"], frame)
    for factor in factors:
        if factor.expr in frame and frame[factor.expr].dtype.kind == "O":
            check_text(frame[factor.expr])
            check_categories(frame[factor.expr])
        elif (wrapped := re.match(r"C\(`?(.*?)`?[,)]", factor.expr)) and wrapped[1] in frame:
            check_categories(frame[wrapped[1]])
    with _plain_errors(_GRAMMAR):  # a sparse trial shows the size without filling memory
        spec = ModelSpec(formula=terms, na_action="ignore", output="sparse")
        spec = spec.get_model_matrix(frame, context={}).model_spec
    if len(frame) * len(spec.column_names) > MAX_DESIGN_ENTRIES:
        raise ValueError(
            f"The formula makes {len(spec.column_names):,} columns for {len(frame):,} rows, past "
            f"the limit of {MAX_DESIGN_ENTRIES:,} entries. Fit a sparse one-hot encoding instead."
        )
    categories = {name: [False, True] for name in frame if frame[name].dtype == bool}
    for factor in factors:
        known = spec.encoder_state.get(factor.expr, (None, {}))[1].get("categories")
        for name in _reads(factor, frame.columns):
            values = frame[name].drop_duplicates().tolist()
            if known is not None and set(known) == set(values):
                categories[name] = list(known)
            elif frame[name].dtype.kind == "O":
                categories.setdefault(name, sorted(values, key=str))
    spec = spec.update(output="numpy")
    check_row_by_row(lambda rows: build(spec, categories, rows), frame)
    return spec, categories


def build(spec: ModelSpec, categories: dict[str, list[Any]], frame: pd.DataFrame) -> pd.DataFrame:
    """The design, without the intercept, whose part the thresholds play."""
    frame = _plain_columns(frame)
    for name, known in categories.items():
        if unseen := set(frame[name].drop_duplicates().tolist()) - set(known):
            raise ValueError(
                f"Column {name!r} has the category {listing(sorted(unseen, key=str))}, which the "
                f"fit never saw. It knows {listing(known)}."
            )
        own = {category: category for category in known}  # so that 1 finds True, and True finds 1
        if frame[name].dtype.kind != "O":
            frame[name] = frame[name].map(own.get)
    with _plain_errors("Give columns of the types, and within the spline ranges, of the fit."):
        matrix = np.asarray(spec.get_model_matrix(frame, context={}), dtype=float)
    start = int("1" in spec.term_indices)
    return pd.DataFrame(matrix[:, start:], columns=spec.column_names[start:])


def _plain_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame in dtypes that formulaic reads as a user means them."""
    if incomplete := [name for name in frame if frame[name].isna().any()]:
        raise ValueError(f"X has missing values in column {listing(incomplete)}. Drop those rows.")
    columns = {}
    for name, column in frame.reset_index(drop=True).items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns[name] = column.cat.remove_unused_categories()
        elif column.dtype.kind in "Mm":
            raise ValueError(f"Column {name!r} holds dates. Convert it to a number, such as days.")
        else:
            values = pd.Series(column.to_numpy()).infer_objects()
            if values.dtype.kind in "iu":  # integers wrap around, but name categories better
                values = values.astype(np.int64 if values.between(-9999, 9999).all() else float)
            columns[name] = values.astype(object) if values.dtype.kind == "O" else values
    return pd.DataFrame(columns, index=range(len(frame)))
