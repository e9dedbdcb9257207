"""The shape of the answers."""

from typing import Any

import numpy as np
import pandas as pd

from ordlib._common import Array
from ordlib.models.wald import wald_table
from ordlib.study.result import Result

WITHIN, OVER_POPULATION = "within a group", "over the population"


def identified_table(estimate: Array, std_error: Array, index: Any, level: float) -> pd.DataFrame:
    """What has no error is not identified, so its estimate is arbitrary and is left out."""
    return wald_table(np.where(np.isnan(std_error), np.nan, estimate), std_error, index, level)


def by_level(keys: Any, name: Any, fit: Result) -> pd.MultiIndex:
    levels = pd.CategoricalIndex(fit.levels.classes, fit.levels.classes, ordered=True)
    keys = pd.Index(list(keys), tupleize_cols=False)
    codes, distinct = keys.factorize()  # in order of appearance, so that the index counts as sorted
    grid = [codes.repeat(len(levels)), np.tile(np.arange(len(levels)), len(keys))]
    return pd.MultiIndex([distinct, levels], grid, names=[name, "level"])


def scoped(table: pd.DataFrame, fit: Result, scope: str = OVER_POPULATION) -> pd.DataFrame:
    """With random intercepts, a table's heading says whom it is about."""
    return table.rename_axis(columns=scope) if fit.random_sd else table
