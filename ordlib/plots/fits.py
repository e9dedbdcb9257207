"""Pictures of a fitted model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from ordlib import inference
from ordlib._common import choose
from ordlib.fitting.rows import dense
from ordlib.inference.design import select
from ordlib.inference.formula import usable_rows
from ordlib.inference.guards import require_maximum_likelihood
from ordlib.models.inputs import frequency_weights
from ordlib.models.labels import encode, read_labels
from ordlib.plots.canvas import color, level_colors, literal, panels

MAX_LEVELS = 30


def probabilities(
    model: Any,
    X: Any,
    predictor: str | int,
    *,
    at: Mapping[Any, Any] | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Each level's probability along one column of X, with pointwise bands.

    The other columns are held at the values in `at`, or else at their median or commonest value.
    """
    require_maximum_likelihood(model, identified=True)
    shades = _shades(model)
    frame, named = pd.DataFrame(dense(X)), hasattr(model, "feature_names_in_")
    if named:
        frame = select(frame, list(model.feature_names_in_))
    columns = {name: frame[name].dropna() for name in frame}
    if isinstance(predictor, int) and predictor not in columns:
        predictor = list(columns)[predictor]
    for name in (predictor, *(at or {})):
        choose("predictor", str(name), {str(known): known for known in columns})
    categories = getattr(model, "_categories_", {})
    held = {
        k: v.mode().iloc[0] if k in categories else v.astype(float).median()
        for k, v in columns.items()
    }
    steps = categories.get(predictor)
    if steps is None:
        steps = np.linspace(float(columns[predictor].min()), float(columns[predictor].max()), 100)
    grid = pd.DataFrame(held | dict(at or {}) | {predictor: steps})
    table = inference.predicted_probabilities(model, grid if named else grid.to_numpy(), level)

    ax = ax or panels(width=7.5, height=3.6)
    handles: list[Any] = []
    for j, shade in enumerate(shades):
        p, lower, upper = table[["estimate", "lower", "upper"]].to_numpy()[j :: len(shades)].T
        if predictor in categories:
            x = np.arange(len(steps)) + 0.6 * ((j + 0.5) / len(shades) - 0.5)
            handles += ax.plot(x, p, "o", color=shade)
            ax.vlines(x, lower, upper, color=shade)
            ax.set_xticks(range(len(steps)), [literal(step) for step in steps])
        else:
            handles += ax.plot(steps, p, color=shade, linestyle=["-", "--"][j % 2])
            ax.fill_between(steps, lower, upper, color=shade, alpha=0.2, linewidth=0)
    _legend(ax, handles, model.classes_)
    ax.set(xlabel=literal(predictor), ylabel=f"probability, with {100 * level:g}% interval")
    ax.set_ylim(bottom=0)
    return ax


def odds_ratios(model: Any, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """A forest plot of the odds ratios and their intervals."""
    table = inference.odds_ratios(model, level)
    ax = ax or panels(height=min(1.2 + 0.3 * len(table), 30))
    rows, shade = np.arange(len(table)), color("proportional odds")
    ax.hlines(rows, table["lower"], table["upper"], color=shade)
    ax.plot(table["estimate"], rows, "o", color=shade)
    _label_forest(ax, table.index, f"odds ratio for a higher level, with {100 * level:g}% interval")
    return ax


def scores(
    model: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None
) -> Axes:
    """Each row's score, on the line of its true level, with the thresholds. Areas show weights."""
    shades = _shades(model)
    X, y, sample_weight = usable_rows(model, X, y, sample_weight)
    z = model.predict_latent(X)
    level = encode(read_labels(y, len(z)), model.classes_).level
    ax = ax or panels(height=1.4 + 0.35 * len(shades))
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(z))
    weight = frequency_weights(sample_weight, len(z))
    area = 8 if weight is None or not np.ptp(weight) else 120 * weight / weight.max()
    ax.scatter(z, level + jitter, s=area, c=shades[level], alpha=0.6, linewidths=0)
    for cut in model.thresholds_[np.isfinite(model.thresholds_)]:
        ax.axvline(cut, color="0.2", linewidth=1)
    ax.set_yticks(range(len(shades)), [literal(label) for label in model.classes_])
    ax.set(xlabel="score z (the lines are the thresholds)", ylabel="true level")
    return ax


def proportional_odds(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Each cut's own odds ratios beside the model's. Under proportional odds they agree."""
    _check_levels(model)
    table = inference.coefficients_by_cut(model, X, y, sample_weight, level)
    shared = inference.odds_ratios(model)["estimate"]
    cuts = table.index.get_level_values("cut")[: len(table) // len(shared)]
    ax = ax or panels(width=8.5, height=min(1.4 + max(0.4, 0.11 * len(cuts)) * len(shared), 30))
    rows = np.arange(len(shared))
    handles: list[Any] = []
    for k, shade in enumerate(level_colors(len(cuts))):
        ratio, lower, upper = np.exp(
            table[["estimate", "lower", "upper"]].iloc[k :: len(cuts)]
        ).T.values
        height = rows + 0.8 * ((k + 0.5) / len(cuts) - 0.5)
        ax.hlines(height, lower, upper, color=shade)
        handles += ax.plot(ratio, height, "o", color=shade, markersize=4)
    handles.append(ax.vlines(shared, rows - 0.45, rows + 0.45, color="black"))
    _legend(ax, handles, [*cuts, "the model"])
    _label_forest(ax, shared.index, f"odds ratio, with {100 * level:g}% interval")
    return ax


def _check_levels(model: Any) -> None:
    if len(model.classes_) > MAX_LEVELS:
        raise ValueError(f"The limit for this picture is {MAX_LEVELS} levels. Merge neighbours.")


def _shades(model: Any) -> Any:
    _check_levels(model)
    return level_colors(len(model.classes_))


def _legend(ax: Axes, handles: list[Any], labels: Any) -> None:
    texts = [literal(label) for label in labels]
    ax.legend(handles, texts, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)


def _label_forest(ax: Axes, names: Any, xlabel: str) -> None:
    ax.axvline(1, color="0.5", linestyle=":", linewidth=1)
    ax.set_yticks(range(len(names)), [literal(name) for name in names])
    ax.set(xscale="log", xlabel=xlabel, ylim=(max(len(names), 1) - 0.4, -0.6))
    low, high = ax.get_xlim()
    spread_out = LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,))
    ax.xaxis.set_major_locator(spread_out if high > 8 * low else MaxNLocator(5, steps=[1, 2, 5]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
