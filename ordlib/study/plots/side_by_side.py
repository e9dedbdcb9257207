"""A cluster of marks for each category: side by side if they fit, and otherwise one to a row."""

import textwrap
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ordlib._common import Array
from ordlib.plots.canvas import panels
from ordlib.study.plots.names import MOST_LINES, literal, row_height

_MOST_CATEGORIES = 60
ROOM = 70  # So many marks or characters fit across the page.
_FILLED = 0.7  # The marks fill this share of each category's place.


class SideBySide:
    def __init__(
        self, name: Hashable, categories: Iterable[Hashable], n_marks: int, ax: Axes | None
    ) -> None:
        texts = [str(category) for category in categories]
        if len(texts) > _MOST_CATEGORIES:
            raise ValueError(
                f"{name!r} has {len(texts):,} categories, and the limit for this picture is "
                f"{_MOST_CATEGORIES}. Merge some, or choose another column."
            )
        width = ROOM // max(len(texts), 1)
        wrapped = [textwrap.wrap(text, width, break_long_words=False) for text in texts]
        self.upright = len(texts) * n_marks <= ROOM and all(
            len(lines) <= MOST_LINES and all(len(line) <= width for line in lines)
            for lines in wrapped
        )
        self.places = np.arange(len(texts))
        self.step = _FILLED / n_marks
        labels = [literal(text, width if self.upright else 32) for text in texts]
        tall = 1.2 + max(row_height(labels), 0.085 * n_marks) * len(texts)
        self.ax = ax or panels(width=8.5, height=4 if self.upright else max(tall, 4))
        along = self.ax.xaxis if self.upright else self.ax.yaxis
        self.values = self.ax.yaxis if self.upright else self.ax.xaxis
        along.set_ticks(self.places, labels, size=8)
        along.set_label_text(literal(name, 70))
        if not self.upright:
            self.ax.set_ylim(len(texts) - 0.5, -0.5)
            self.ax.tick_params(labeltop=True)  # The foot of a tall picture is out of sight.
            for place in self.places[::2]:
                self.ax.axhspan(place - 0.5, place + 0.5, color="0.95", zorder=0)

    def _positions(self, mark: int) -> Array:
        return self.places + (mark + 0.5) * self.step - _FILLED / 2

    def bars(self, mark: int, value: Array, **look: Any) -> None:
        draw = self.ax.bar if self.upright else self.ax.barh
        draw(self._positions(mark), value, self.step, **look)

    def points(self, mark: int, value: Array, lower: Array, upper: Array, **look: Any) -> None:
        at = self._positions(mark)
        x, y = (at, value) if self.upright else (value, at)
        self.ax.plot(x, y, linestyle="", **look)
        draw = self.ax.vlines if self.upright else self.ax.hlines
        draw(at, lower, upper, color=look["color"], linewidth=look.get("linewidth"))

    def start_at_zero(self) -> None:
        set_limits = self.ax.set_ylim if self.upright else self.ax.set_xlim
        set_limits(0)
