"""From terms and a frame of raw columns to a numeric design, through formulaic."""

import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.materializers import PandasMaterializer
from sklearn.utils import gen_batches

from ordlib._common import Array, listing, nearest
from ordlib.inputs.frames import as_pandas, require_complete, select
from ordlib.study.formulas.text import FUNCTIONS, plain_errors, reads, variables

MAX_DESIGN_ENTRIES = 250_000_000
_BATCH_ENTRIES = 2**21  # formulaic holds several copies of what it builds
_NEEDS_INTEGERS = re.compile(r"^(?!.*\*\*).*(\bC\(|hashed|astype|[&|^~\[]|<<|>>)")


class Design(NamedTuple):
    """How to turn a frame into columns.

    A formulaic term keeps its string hash, which is stale in another process. So terms are only
    ever listed here, and never looked up.
    """

    spec: ModelSpec
    variables: list[str]
    categories: dict[str, list[Any]]  # of each categorical variable

    @property
    def terms(self) -> list[Any]:
        return [part.term for part in self.spec.structure]

    @property
    def names(self) -> list[str]:
        return [name for part in self.spec.structure for name in part.columns]

    def only(self, terms: Iterable[Any]) -> "Design":
        """Some of the terms, coded as they are among the rest."""
        wanted = list(terms)
        structure = [part for part in self.spec.structure if part.term in wanted]
        kept = [part.term for part in structure]
        spec = self.spec.update(formula=SimpleFormula(kept, _ordering="none"), structure=structure)
        return Design(spec, variables(kept, self.variables), self.categories)

    def build(self, frame: pd.DataFrame) -> Array:
        matrix = np.empty((len(frame), len(self.names)))
        if not self.spec.structure:
            return matrix
        frame = plain_columns(select(frame, self.variables), self.terms)
        for name in self.categories.keys() & set(frame):
            frame[name] = _known_categories(frame[name], self.categories[name])
        for rows in gen_batches(len(frame), max(_BATCH_ENTRIES // (matrix.shape[1] + 1), 1000)):
            with plain_errors(
                "Give columns of the types, and within the spline ranges, of the fit."
            ):
                part = frame.iloc[rows].reset_index(drop=True)
                matrix[rows] = _Materializer(part, FUNCTIONS).get_model_matrix(self.spec)
        return matrix

    def references(self) -> dict[str, Any]:
        """The category that each treatment-coded variable's coefficients are measured from."""
        found, names = {}, ":".join(self.names)
        for factor in (factor for term in self.terms for factor in term.factors):
            levels = self.spec.encoder_state.get(factor.expr, (None, {}))[1].get("categories", ())
            left_out = [level for level in levels if f"{factor.expr}[T.{level}]" not in names]
            if len(left_out) == 1 < len(levels):
                found[_short(factor.expr)] = left_out[0]
        return found

    def labels(self) -> list[str]:
        """For a reader: C(country, contr.treatment('USA'))[T.Norway] is country[Norway]."""
        labels = []
        for part in self.spec.structure:
            for label in part.columns:
                for factor in part.term.factors:
                    label = label.replace(f"{factor.expr}[T.", f"{_short(factor.expr)}[")
                labels.append(label)
        return labels


def _short(expression: str) -> str:
    wrapped = re.fullmatch(r"C\((?:`([^`]*)`|(\w+))(?:,.*)?\)", expression)
    return wrapped[1] or wrapped[2] if wrapped else expression


class _Materializer(PandasMaterializer):
    """Takes a text array for categories, and refuses a huge interaction before it is built."""

    INTERFACE_EXPLICIT_OVERRIDES = False
    room = math.inf

    def _evaluate(self, expr: str, metadata: Any, spec: ModelSpec) -> tuple[Any, Any]:
        values, names = super()._evaluate(expr, metadata, spec)
        is_text = type(values) is np.ndarray and values.dtype.kind in "UO" and values.ndim == 1
        return pd.Series(values.tolist()) if is_text else values, names

    def _get_columns_for_term(self, factors: list[Any], spec: ModelSpec, scale: float = 1) -> Any:
        width = math.prod(map(len, factors))
        if width > self.room:
            raise _TooWide(width)
        self.room -= width
        return super()._get_columns_for_term(factors, spec, scale)


class _TooWide(Exception):
    pass


def learn(terms: list[Any], frame: pd.DataFrame, most_columns: float) -> Design:
    """The design of the terms, without the intercept, whose part the thresholds play."""
    names = variables(terms, frame.columns)
    n_rows, frame = len(frame), plain_columns(frame[names], terms)
    factors = [factor for term in terms for factor in term.factors]
    if not any(factor.eval_method.value == "python" for factor in factors):
        firsts = [~frame[name].duplicated() for name in frame if frame[name].dtype.kind == "O"]
        frame = frame[np.any([frame.index == 0, *firsts], axis=0)]  # all that there is to learn
    materializer = _Materializer(frame, FUNCTIONS)
    materializer.room = min(most_columns, MAX_DESIGN_ENTRIES // max(n_rows, 1))
    formula = SimpleFormula(terms, _ordering="degree")
    try:
        with plain_errors():  # a sparse trial shows the size without filling memory
            trial = ModelSpec(formula=formula, na_action="ignore", output="sparse")
            spec = materializer.get_model_matrix(trial).model_spec
    except _TooWide as error:
        raise ValueError(
            f"The formula makes at least {error.args[0]:,} columns for {n_rows:,} rows, past the "
            f"limit of {MAX_DESIGN_ENTRIES:,} entries, or of 2,000 columns without a penalty. "
            "Merge categories, or fit a sparse one-hot encoding with alpha > 0."
        ) from None
    categories = {name: [False, True] for name in frame if frame[name].dtype == bool}
    for factor in factors:
        known = spec.encoder_state.get(factor.expr, (None, {}))[1].get("categories")
        for name in reads(factor, names):
            if known is not None and set(known) == set(frame[name].unique()):
                categories[name] = list(known)
            elif frame[name].dtype.kind == "O":
                categories.setdefault(name, sorted(frame[name].unique(), key=str))
    design = Design(spec.update(output="numpy"), names, categories)
    return design.only(term for term in design.terms if term.degree)


def _known_categories(column: pd.Series, known: list[Any]) -> pd.Series:
    if unseen := sorted(set(column.drop_duplicates().tolist()) - set(known), key=str):
        raise ValueError(
            f"Column {column.name!r} has the category {listing(unseen)}, which the fit never saw."
            f"{nearest(unseen[0], known)} It knows {listing(known)}."
        )
    own = {category: category for category in known}  # so that 1 finds True, and True finds 1
    return column if column.dtype.kind == "O" else column.map(own.get)


def plain_columns(frame: pd.DataFrame, terms: list[Any]) -> pd.DataFrame:
    """The frame in dtypes that formulaic reads as a user means them."""
    require_complete(frame)
    # Integers wrap around, so they stay integers only where they name categories or bits.
    factors = [f for term in terms for f in term.factors if f.eval_method.value == "python"]
    whole = {n for f in factors if _NEEDS_INTEGERS.search(f.expr) for n in reads(f, list(frame))}
    columns = {}
    for name, column in frame.reset_index(drop=True).items():
        if isinstance((column := as_pandas(column)).dtype, pd.CategoricalDtype):
            columns[name] = column.cat.remove_unused_categories()
            continue
        values = pd.Series(column.to_numpy(), copy=False).infer_objects()
        kind = pd.api.types.infer_dtype(values)
        if kind.startswith(("date", "time")):
            raise ValueError(f"Column {name!r} holds dates. Convert it to a number, such as days.")
        if kind in ("integer", "decimal"):
            small = name in whole and kind == "integer" and values.between(-9999, 9999).all()
            values = values.astype(np.int64 if small else float)
        columns[name] = values.astype(object) if values.dtype.kind == "O" else values
    return pd.DataFrame(columns, index=range(len(frame)), copy=False)
