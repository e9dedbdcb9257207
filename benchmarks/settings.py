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
    strata: int = 0  # of equal numbers of clusters
    share: float = 1.0  # of the runs, for a slow fit

    @property
    def cuts(self) -> Array:
        shares = self.decay ** np.arange(self.levels)
        return (1.15 + self.sd / 5) * special.logit(shares.cumsum()[:-1] / shares.sum())

    def formula(self, terms: str = "x + t + f") -> str:
        terms = terms if self.factor else terms.removesuffix(" + f")
        return f"y ~ {terms}" + " + (1 | g)" * bool(self.sd)

    def draw(self, rng: np.random.Generator) -> pd.DataFrame:
        """With the outcome `y`, and five others.

        No predictor affects `noise`. In `shifted` t and f have real effects, in `barely` they alone
        do, and in `spread` every predictor changes the size of the noise. In `grouped`, each five
        rows share an intercept.
        """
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
            "stratum": group * self.strata // n_groups,
            "w": rng.lognormal(0, 0.7, n),
            "y": np.digitize(SLOPE * x + noise, self.cuts),
            "noise": np.digitize(noise, self.cuts),
        }
        t, f = columns["t"], columns["f"] == "b"
        shift = self.effect(self.treated) * t + 1.4 * self.factor * self.effect(0.2) * f
        log_sigma = (3 * np.tanh(x) / 0.63 + 3 * t / 0.5 + 4 * self.factor * f / 0.4) / np.sqrt(n)
        pairs = np.sqrt(25 / np.sqrt(n)) / 2 * rng.normal(size=n)[np.arange(n) // 5]
        columns |= {
            "shifted": np.digitize(SLOPE * x + shift + noise, self.cuts),
            "barely": np.digitize(shift + noise, self.cuts),
            "spread": np.digitize(
                SLOPE * x + noise * np.exp(log_sigma - log_sigma.mean()), self.cuts
            ),
            "grouped": np.digitize(SLOPE * x + pairs + noise, self.cuts),
        }
        return pd.DataFrame(columns)

    def effect(self, share: float) -> float:
        """About two standard errors of an indicator with this share, so that power is middling."""
        of_groups = (self.sd**2 or 3 * _ALIKE) / self.clusters if self.clusters else 0
        return 2.2 * np.sqrt((3.3 / self.rows + of_groups) / (share * (1 - share)))

    def shares(self, x: Any) -> Array:
        """The true probabilities over the population, by value of x and level."""
        edges = self.cuts - SLOPE * np.reshape(x, (-1, 1))
        below = (
            special.expit(edges[..., None] - self.sd * _NODES) @ _MASSES / _MASSES.sum()
            if self.sd
            else special.expit(edges)
        )
        return np.diff(below, prepend=0, append=1)


class Placebo(NamedTuple):
    """Real pupils' exam grades, with a treatment that is dealt to their schools at random."""

    name: str
    clusters: int
    random: bool = False  # whether the schools get intercepts, in place of clustered errors
    share: float = 1.0


def _clustered(name: str, rows: int, levels: int, clusters: int, **how: Any) -> Setting:
    usual = Setting(name, rows, levels, factor=False, clusters=clusters, share=0.5)
    return usual._replace(options={"cluster": "g"})._replace(**how)


def _grouped(name: str, rows: int, clusters: int, factor: bool = False) -> Setting:
    return Setting(name, rows, 4, factor=factor, clusters=clusters, sd=1.0, share=0.4)


_SAMPLED = {"sampling_weights": "w"}
_STRATIFIED = {"cluster": "g", "strata": "stratum"}
SETTINGS: list[Setting | Placebo] = [
    Setting("400 rows, 5 levels", 400, 5, share=0.5),
    Setting("60 rows, 3 levels", 60, 3),
    Setting("40 rows, 5 levels", 40, 5),
    Setting("100 rows, 11 levels", 100, 11, factor=False, share=0.5),
    Setting("200 rows, 20 levels", 200, 20, factor=False, share=0.3),
    Setting("200 rows, 5 skewed levels", 200, 5, decay=0.4, factor=False, share=0.5),
    Setting("400 rows, 5 levels, x with a long tail", 400, 5, factor=False, tail=True, share=0.5),
    Setting("2,000 rows, 30 levels", 2000, 30, factor=False, share=0.2),
    Setting("150 rows, nominal t", 150, 5, factor=False, options={"nominal": "t"}, share=0.5),
    Setting("100 rows, scale t", 100, 5, factor=False, options={"scale": "t"}, share=0.5),
    Setting("200 rows, sampling weights", 200, 5, options=_SAMPLED, share=0.5),
    Setting("1,000 rows, sampling weights", 1000, 5, factor=False, options=_SAMPLED, share=0.5),
    _clustered("6 clusters", 120, 3, 6),
    _clustered("12 clusters", 240, 3, 12),
    _clustered("20 clusters, with f", 300, 4, 20, factor=True),
    _clustered("30 clusters", 400, 5, 30),
    _clustered("40 clusters, with f", 400, 5, 40, factor=True),
    _clustered("120 clusters, with f", 400, 5, 120, factor=True),
    _clustered("60 unequal clusters", 900, 4, 60, unequal=True),
    _clustered("60 clusters, 6 treated", 600, 4, 60, treated=0.1),
    _clustered(
        "60 clusters, 6 treated, 2 strata", 600, 4, 60, treated=0.1, strata=2, options=_STRATIFIED
    ),
    _clustered(
        "40 strata of 2 clusters, weights", 800, 4, 80, strata=40, options=_STRATIFIED | _SAMPLED
    ),
    _grouped("100 groups of 2", 200, 100),
    _grouped("40 groups of 8, with f", 320, 40, factor=True),
    _grouped("20 groups of 30", 600, 20),
    _grouped("18 groups of 10", 180, 18),
    _grouped("10 groups of 30", 300, 10),
    Placebo("15 real schools, clustered", 15),
    Placebo("15 real schools, random intercepts", 15, random=True),
]
