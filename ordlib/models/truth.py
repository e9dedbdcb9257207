"""The true labels as ranks, to score predictions against."""

from typing import NamedTuple

import numpy as np

from ordlib._common import Array, Column, Table
from ordlib.inputs.features import counted_rows
from ordlib.inputs.labels import encode, is_sorted, ranks_of, read_labels
from ordlib.inputs.order import natural_order, no_order, refuse_missing_codes


class Scored(NamedTuple):
    """The arguments of a score."""

    X: Table
    y: Column | None
    sample_weight: Column | None
    offset: Column | None = None


class Truth(NamedTuple):
    order: Array
    rank: Array
    weight: Array | None
    rows: Array | None  # These are the rows that have any weight.

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weight))

    def rank_of(self, labels: Array) -> Array:
        return ranks_of(labels, self.order)

    def counted(self, values: Array) -> Array:
        return values if self.rows is None else values[self.rows]

    def absolute_error(self, predicted: Array) -> float:
        return self.mean(np.abs(self.rank_of(self.counted(predicted)) - self.rank))


def read_truth(
    order: Array, y: Column | None, sample_weight: Column | None, n_rows: int, needs_order: bool
) -> Truth:
    """`needs_order` says that the order matters, and that the model merely sorted its classes."""
    rows, weight = counted_rows(sample_weight, n_rows)
    labels = read_labels(y, n_rows).at(rows)
    if is_sorted(order):
        if labels.declared is not None and set(order) <= set(labels.declared):
            order = labels.declared
        elif order.dtype.kind in "fiu" and labels.values.dtype.kind in "fiu":
            order = _with_new_numbers(order, labels.values)
        elif needs_order and len(order) > 2:
            order = _ordered(order)
    return Truth(order, encode(labels, order).level, weight, rows)


def _with_new_numbers(known: Array, labels: Array) -> Array:
    """The rows to score may have levels that the rows of the fit lacked."""
    order = _ordered(np.union1d(known, labels))
    refuse_missing_codes(order, declared=known)
    return order


def _ordered(labels: Array) -> Array:
    order = natural_order(labels)
    if order is None:
        raise no_order(labels, "pd.Categorical(y, [{}], ordered=True)")
    return order
