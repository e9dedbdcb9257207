"""The kinds of study that the calibration simulates, each with a truth that is known exactly."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array

SLOPE = 0.8  # of x. The treatment t and the five-valued factor f have no effect.
_ALIKE = 0.25  # the correlation of a cluster's noises
_NODES, _MASSES = special.roots_hermitenorm(40)


class Setting(NamedTuple):
    name: str
    rows: int
    levels: int
    decay: float = 1.0  # each level's share, against the one below
    factor: bool = True  # whether the fit has f
    tail: bool = False  # whether x is log-normal
    clusters: int = 0  # or groups. t and f are then constant within each.
    unequal: bool = False  # whether their sizes are log-normal
    treated: float = 0.5
    sd: float = 0.0  # of a random intercept
    options: dict[str, Any] = {}
    comfortable: bool = False
    share: float = 1.0  # of the runs, for a slow fit

    @property
    def cuts(self) -> Array:
        shares = self.decay ** np.arange(self.levels)
        return (1.15 + self.sd / 5) * special.logit(shares.cumsum()[:-1] / shares.sum())

    def formula(self, terms: str = "x + t + f") -> str:
        terms = terms if self.factor else terms.removesuffix(" + f")
        return f"y ~ {terms}" + " + (1 | g)" * bool(self.sd)

    def draw(self, rng: np.random.Generator) -> pd.DataFrame:
        """With `y`, and with `noise`, an outcome that no predictor affects."""
        n, n_groups = self.rows, self.clusters or self.rows
        group = np.arange(n) % n_groups
        if self.unequal:
            sizes = rng.lognormal(size=n_groups)
            group[n_groups:] = rng.choice(n_groups, n - n_groups, p=sizes / sizes.sum())
        x = rng.lognormal(0, 0.8, n) - 1.4 if self.tail else rng.normal(size=n)
        shared = rng.normal(size=n_groups)[group]
        alike = _ALIKE if self.clusters and not self.sd else 0
        # A Gaussian copula correlates a cluster's noises, and leaves each exactly logistic.
        normal = np.sqrt(alike) * shared + np.sqrt(1 - alike) * rng.normal(size=n)
        noise = special.logit(special.ndtr(normal)) + self.sd * shared
        columns = {
            "x": x,
            "t": (rng.permutation(n_groups) < self.treated * n_groups)[group],
            "f": pd.Categorical.from_codes((rng.permutation(n_groups) % 5)[group], list("abcde")),
            "g": group,
            "stratum": group // 2,
            "w": rng.lognormal(0, 0.7, n),
            "y": np.digitize(SLOPE * x + noise, self.cuts),
            "noise": np.digitize(noise, self.cuts),
        }
        return pd.DataFrame(columns)

    def shares(self, x: Any) -> Array:
        """The true probabilities over the population, by value of x and level."""
        edges = self.cuts - SLOPE * np.reshape(x, (-1, 1))
        below = (
            special.expit(edges[..., None] - self.sd * _NODES) @ _MASSES / _MASSES.sum()
            if self.sd
            else special.expit(edges)
        )
        return np.diff(below, prepend=0, append=1)


_CLUSTERED = {"cluster": "g"}
_SURVEY = _CLUSTERED | {"strata": "stratum", "sampling_weights": "w"}
SETTINGS = [
    Setting("400 rows, 5 levels", 400, 5, comfortable=True),
    Setting("60 rows, 3 levels", 60, 3),
    Setting("100 rows, 11 levels", 100, 11, factor=False),
    Setting("200 rows, 5 skewed levels", 200, 5, decay=0.4, factor=False),
    Setting("400 rows, 5 levels, x with a long tail", 400, 5, factor=False, tail=True),
    Setting("2,000 rows, 30 levels", 2000, 30, factor=False, share=0.3),
    Setting("150 rows, nominal t", 150, 5, factor=False, options={"nominal": "t"}),
    Setting("100 rows, scale t", 100, 5, factor=False, options={"scale": "t"}, share=0.5),
    Setting("200 rows, sampling weights", 200, 5, options={"sampling_weights": "w"}, share=0.5),
    Setting(
        "1,000 rows, sampling weights",
        1000,
        5,
        factor=False,
        options={"sampling_weights": "w"},
        share=0.5,
    ),
    Setting("12 clusters", 240, 3, factor=False, clusters=12, options=_CLUSTERED, share=0.3),
    Setting("30 clusters", 400, 5, factor=False, clusters=30, options=_CLUSTERED, comfortable=True),
    Setting("40 clusters, with f", 400, 5, clusters=40, options=_CLUSTERED, share=0.5),
    Setting(
        "120 clusters, with f",
        400,
        5,
        clusters=120,
        options=_CLUSTERED,
        comfortable=True,
        share=0.5,
    ),
    Setting(
        "60 unequal clusters",
        900,
        4,
        factor=False,
        clusters=60,
        unequal=True,
        options=_CLUSTERED,
        share=0.5,
    ),
    Setting(
        "60 clusters, 6 treated",
        600,
        4,
        factor=False,
        clusters=60,
        treated=0.1,
        options=_CLUSTERED,
        share=0.3,
    ),
    Setting(
        "40 strata of 2 clusters, weights",
        800,
        4,
        factor=False,
        clusters=80,
        options=_SURVEY,
        share=0.5,
    ),
    Setting("100 groups of 2", 200, 4, factor=False, clusters=100, sd=1.0, share=0.3),
    Setting("40 groups of 8, with f", 320, 4, clusters=40, sd=1.0, share=0.3),
    Setting("20 groups of 30", 600, 4, factor=False, clusters=20, sd=1.0, share=0.3),
    Setting("10 groups of 30", 300, 4, factor=False, clusters=10, sd=1.0, share=0.3),
]
