"""One look for every figure, and the pictures that the notebooks share."""

from collections.abc import Callable, Mapping
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap

from ordlib._common import Array

# Mostly Okabe and Ito's palette. Dashes repeat the distinction, for print and for colour blindness.
_MODELS = {
    "proportional odds": ("#0072B2", "-"),
    "immediate": ("#E69F00", "--"),
    "smooth hinge": ("#009E73", "-"),
    "all-threshold": ("#56B4E9", "-."),
    "logistic": ("#56B4E9", "-."),
    "probit": ("#D55E00", "-."),
    "gaussian process": ("#CC79A7", "-"),
    "hinge": ("#7A4A12", ":"),
    "fixed margin": ("#7A4A12", ":"),
    "cauchit": ("#999933", ":"),
}
_OTHERS = [("0.1", "-"), ("0.45", "--"), ("0.1", ":"), ("0.6", "-"), ("0.1", "-.")]


def _style(label: str) -> tuple[str, str] | None:
    return next((style for name, style in _MODELS.items() if name in label.lower()), None)


def color(label: str) -> str:
    """The colour of the model that the label names, or grey if it names none."""
    return (_style(label) or _OTHERS[1])[0]


def level_colors(n_levels: int) -> Array:
    return plt.get_cmap("viridis")(np.linspace(0, 0.9, n_levels))


def panels(n: int = 1, *, width: float | None = None, height: float = 3.2, **options: Any) -> Any:
    """A new figure's Axes, or an array of `n` side by side. Options go to ``plt.subplots``."""
    size = (width or (6.4 if n == 1 else 9.0), height)
    figure, axes = plt.subplots(1, n, figsize=size, layout="constrained", **options)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def curves(x: Any, lines: Mapping[str, Any], *, ax: Axes | None = None, **settings: Any) -> Axes:
    """One labelled line for each entry of `lines`. Settings, such as xlabel, go to ``ax.set``."""
    ax, others = ax or panels(), cycle(_OTHERS)
    for label, y in lines.items():
        shade, dashes = _style(label) or next(others)
        ax.plot(x, y, color=shade, linestyle=dashes, linewidth=2, label=label)
    ax.set(**settings)
    if len(lines) > 1:
        ax.legend(frameon=False)
    return ax


def segments(
    density: Callable[[Array], Array], z: float, thresholds: Any, *, ax: Axes | None = None
) -> Axes:
    """A noise density centred on the score z, with each level's share of it shaded."""
    ax = ax or panels(height=2.6)
    edges = [min(thresholds[0], z) - 3, *thresholds, max(thresholds[-1], z) + 3]
    top = float(density(np.zeros(1))[0])
    for j, shade in enumerate(level_colors(len(edges) - 1)):
        t = np.linspace(edges[j], edges[j + 1], 200)
        ax.fill_between(t, density(t - z), color=shade, alpha=0.75, linewidth=0)
        ax.text(t.mean(), 1.12 * top, f"y = {j + 1}", ha="center")
    for cut in thresholds:
        ax.axvline(cut, color="0.2", linewidth=1)
    ax.text(z, 1.01 * top, "z", ha="center")
    ax.plot([z, z], [0, top], ":", color="white")
    ax.set_xticks(thresholds, [f"$\\theta_{{{k}}}$\n{t:g}" for k, t in enumerate(thresholds, 1)])
    ax.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.28 * top))
    ax.set(xlabel="score z plus noise", ylabel="density")
    return ax


def regions(model: Any, X: Array, y: Any, *, ax: Axes | None = None, **settings: Any) -> Axes:
    """Rows with two features and numeric labels, over the model's predictions in the plane."""
    ax, classes = ax or panels(), np.sort(model.classes_)
    grid = np.meshgrid(*np.linspace(X.min(0) - 0.2, X.max(0) + 0.2, 150).T)
    predicted = model.predict(np.column_stack([side.ravel() for side in grid]))
    shades = level_colors(len(classes))
    norm = BoundaryNorm(np.arange(len(classes) + 1) - 0.5, len(classes))
    ranks = np.searchsorted(classes, predicted).reshape(grid[0].shape)
    ax.pcolormesh(*grid, ranks, cmap=ListedColormap(0.7 + 0.3 * shades), norm=norm)
    for label, shade, marker in zip(classes, shades, cycle("o^sDv")):
        ax.plot(
            *X[y == label].T,
            linestyle="",
            markersize=3.5,
            color=shade,
            mec="0.2",
            mew=0.3,
            marker=marker,
            label=f"y = {label}",
        )
    ax.set(**{"xlabel": "$x_1$", "ylabel": "$x_2$"} | settings)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=5, frameon=False)
    return ax
