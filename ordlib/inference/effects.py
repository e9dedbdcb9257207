"""What a fit says in a reader's terms, with intervals by the delta method."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array
from ordlib.fitting.rows import dense
from ordlib.inference.formula import FormulaModel, usable_rows
from ordlib.inference.guards import require_maximum_likelihood
from ordlib.losses.links import LINKS
from ordlib.models.inputs import frequency_weights
from ordlib.models.summary import critical_value, wald_table


def odds_ratios(model: Any, level: float = 0.95) -> pd.DataFrame:
    """By what factor one unit of each column multiplies the odds of a higher level.

    The columns are estimate, lower and upper (Wald), and p_value. An odds ratio that is not
    identified is NaN.
    """
    require_maximum_likelihood(model, logit=True)
    table = model.summary(level).coefficients
    table = table.where(table["std_error"].notna(), axis=0)
    with np.errstate(over="ignore"):
        ratios = np.exp(table[["estimate", "lower", "upper"]] / model.scale)
    return ratios.assign(p_value=table["p_value"])


def predicted_probabilities(model: Any, X: Any, level: float = 0.95) -> pd.DataFrame:
    """The estimate, std_error, lower and upper of each probability, indexed by row and level.

    The intervals are symmetric in the log odds, as in R's ``clm``, so they stay within 0 and 1.
    """
    require_maximum_likelihood(model, identified=True)
    design = dense(model._features(X))
    losses, errors = np.empty((2, len(design), len(model._fitted_levels_)))
    for j, (loss, slopes) in enumerate(_losses(model, design)):
        losses[:, j], errors[:, j] = loss, _standard_error(model, j, slopes)
    p, rest = np.exp(-losses), -np.expm1(-losses)
    with np.errstate(all="ignore"):
        log_odds = -losses - np.log(rest)
        reach = np.nan_to_num(critical_value(level) * errors / rest, posinf=0)
        columns = {"estimate": p, "std_error": np.nan_to_num(p * errors)}
    columns |= {"lower": special.expit(log_odds - reach), "upper": special.expit(log_odds + reach)}
    rows = X.index if isinstance(X, pd.DataFrame | pd.Series) else range(len(design))
    index = _by_level(rows, "row", model)
    return pd.DataFrame({k: model._for_all_levels(v).ravel() for k, v in columns.items()}, index)


def marginal_effects(
    model: Any, X: Any, sample_weight: Any = None, level: float = 0.95
) -> pd.DataFrame:
    """The average effect of each predictor on each level's probability, over the rows of X.

    For a number it is the derivative. In a formula fit that passes through transforms and
    interactions, and each category is compared with the first. The table is indexed by predictor
    and level, and has the columns of a summary.
    """
    require_maximum_likelihood(model, identified=True)
    X, _, sample_weight = usable_rows(model, X, None, sample_weight)
    design = dense(model._features(X)).astype(float)
    weight = frequency_weights(sample_weight, len(design))
    names, results = [], []
    for name, high, low, distance in _contrasts(model, X, design):
        names.append(name)
        pairs = zip(
            _mean_probabilities(model, high, weight), _mean_probabilities(model, low, weight)
        )
        for j, (up, down) in enumerate(pairs):
            effect = (up - down) / distance
            results.append((effect[0], _standard_error(model, j, effect[None, 1:])[0]))
    by_level = np.reshape(results, (len(names), len(model._fitted_levels_), 2))
    estimate, error = (model._for_all_levels(by_level[..., i]).ravel() for i in range(2))
    return wald_table(estimate, error, _by_level(names, "predictor", model), level)


def _by_level(keys: Any, name: str, model: Any) -> pd.MultiIndex:
    levels = pd.CategoricalIndex(model.classes_, model.classes_, ordered=True)
    keys = pd.Index(list(keys), tupleize_cols=False)
    codes, distinct = keys.factorize()  # in order of appearance, so that the index counts as sorted
    grid = [codes.repeat(len(levels)), np.tile(np.arange(len(levels)), len(keys))]
    return pd.MultiIndex([distinct, levels], grid, names=[name, "level"])


def _losses(model: Any, design: Array) -> Iterator[tuple[Array, Array]]:
    """For each level, −log P and its gradient in (w, lower threshold, upper threshold)."""
    z, cuts = design @ model.coef_ / model.scale, model._cuts() / model.scale
    for j in range(len(cuts) + 1):
        terms = LINKS[model.link](z, np.full(len(z), j), cuts)
        slopes = np.column_stack([terms.dz[:, None] * design, terms.d_lower, terms.d_upper])
        yield terms.value, np.where(np.isfinite(slopes), slopes, 0) / model.scale


def _mean_probabilities(model: Any, design: Array, weight: Array | None) -> Iterator[Array]:
    """For each level, the mean probability and then its gradient."""
    for loss, slopes in _losses(model, design):
        per_row = np.exp(-loss)[:, None] * np.column_stack([np.ones(len(loss)), -slopes])
        yield np.average(per_row, axis=0, weights=weight)


def _standard_error(model: Any, j: int, slopes: Array) -> Array:
    """The delta method, for gradients in w and the two thresholds of level j."""
    d = len(model.coef_)
    factor = np.insert(model._covariance_factor_, [d, len(model._covariance_factor_)], 0, axis=0)
    variances, covariances = np.pad(model._covariance_bands_, ((0, 0), (1, 1)))
    lower, upper = slopes[:, d:].T
    shared = slopes @ factor[[*range(d), d + j, d + j + 1]]
    own = lower**2 * variances[j] + 2 * lower * upper * covariances[j] + upper**2 * variances[j + 1]
    return np.sqrt((shared**2).sum(1) + np.maximum(own, 0))


def _contrasts(model: Any, X: Any, design: Array) -> Iterator[tuple[str, Array, Array, float]]:
    """For each effect: its name, two designs to compare, and how far apart they are."""

    def derivative(name: str, direction: Array, spread: float) -> tuple[str, Array, Array, float]:
        speed = np.abs(direction @ model.coef_).max() / model.scale
        step = 1e-4 / max(speed, 1 / spread if spread else 1e-8)
        return name, design + step * direction, design - step * direction, 2 * step

    if not isinstance(model, FormulaModel):
        for j, name in enumerate(model._coef_names()):
            yield derivative(name, np.eye(1, design.shape[1], j)[0], design[:, j].std())
        return

    def design_with(name: str, values: Any) -> Array:
        changed = X.copy()
        changed[name] = values
        return model._features(changed)

    for name in model.feature_names_in_:
        if name in model._categories_:
            first, *others = model._categories_[name]
            reference = design_with(name, first)
            for other in others:
                yield f"{name}: {other} vs {first}", design_with(name, other), reference, 1.0
            continue
        x = X[name].to_numpy(dtype=float)
        spread = x.std() or abs(x[0]) or 1.0
        nudge = 1e-5 * np.clip(np.abs(x), 1e-3 * spread, spread)
        # Splines and roots end where the data does.
        ends = (x.min(), x.max()) if np.ptp(x) else (-np.inf, np.inf)
        low, high, further = (np.clip(x + k * nudge, *ends) for k in (-1, 1, 4))
        above, below = design_with(name, high), design_with(name, low)
        change, rise = above - below, np.abs(above - design).sum(0)
        jump = np.abs(above + below - 2 * design).max(0) > 0.01 * np.abs(design).max(0)
        cusp = np.abs(design_with(name, further) - design).sum(0) < 3 * rise
        if np.any(jump | cusp) or (np.ptp(x) and not change.any()):
            raise ValueError(
                f"The formula has a step or an infinite slope in {name!r}, so a derivative would "
                "mislead. Add that term to the table as a column of its own, and refit."
            )
        yield derivative(name, change / (high - low)[:, None], spread)
