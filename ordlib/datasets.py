"""Small real data sets that ship with ordlib. ``path("README.md")`` gives sources and licences."""

from pathlib import Path

import numpy as np
import pandas as pd

from ordlib._common import Array, choose

__all__ = ["benchmark_split", "load_anes96", "load_benchmark", "load_tonsil", "path"]

_PARTIES = [
    "Strong Democrat",
    "Weak Democrat",
    "Independent-Democrat",
    "Independent",
    "Independent-Republican",
    "Weak Republican",
    "Strong Republican",
]
_TONSIL_SIZES = ["not enlarged", "enlarged", "greatly enlarged"]

# How many rows of each level Chu and Ghahramani train on, with 5 bins and with 10.
_TRAINING_COUNTS = {
    "machine": ([109, 19, 9, 5, 8], [82, 26, 15, 4, 5, 4, 3, 3, 3, 5]),
    "auto_mpg": ([46, 66, 51, 31, 6], [6, 39, 37, 29, 27, 24, 19, 12, 3, 4]),
    "boston": ([45, 141, 73, 22, 19], [13, 32, 50, 91, 49, 23, 18, 5, 6, 13]),
    "abalone": ([107, 726, 134, 31, 2], [4, 103, 394, 332, 103, 29, 24, 7, 2, 2]),
}


def path(name: str) -> Path:
    """Where a bundled file is, such as "anes96.csv"."""
    package = Path(__file__).parent
    folder = package / "data" if (package / "data").is_dir() else package.parent / "data"
    return choose("file", name, {file.name: file for file in sorted(folder.iterdir())})


def load_tonsil() -> pd.DataFrame:
    """McCullagh's table: the ``count`` of children by tonsil ``size`` and ``carrier`` (0 or 1)."""
    sizes = pd.CategoricalDtype(_TONSIL_SIZES, ordered=True)
    return pd.read_csv(path("tonsil.csv"), dtype={"size": sizes})


def load_anes96() -> pd.DataFrame:
    """944 respondents to the 1996 American National Election Study.

    ``PID`` is party identification, in seven ordered levels. ``logpopul`` is log(popul + 0.1).
    """
    parties = pd.CategoricalDtype(_PARTIES, ordered=True)
    table = pd.read_csv(path("anes96.csv"), dtype={"PID": parties})
    return table.assign(logpopul=np.log(table["popul"] + 0.1))


def load_benchmark(name: str, bins: int = 5) -> tuple[pd.DataFrame, pd.Series]:
    """The inputs of "machine", "auto_mpg", "boston" or "abalone", and labels from 1 to `bins`.

    As in Chu and Ghahramani (2005), the target is cut into bins of equal length, closed on the
    right, and the machine target is first capped at 500. Boston's column ``B`` is derived from
    race: it is here only to reproduce their figures.
    """
    choose("data set", name, _TRAINING_COUNTS)
    if not isinstance(bins, int | np.integer) or bins < 2:
        raise ValueError(f"bins must be a whole number of at least 2, not {bins!r}.")
    table = pd.read_csv(path(f"{name}.csv"))
    target = table.pop(table.columns[-1]).clip(upper=500 if name == "machine" else None)
    position = bins * (target - target.min()) / (target.max() - target.min())
    return pd.get_dummies(table, dtype=int), np.ceil(position.round(9)).clip(lower=1).astype(int)


def benchmark_split(name: str, bins: int, seed: int) -> tuple[Array, Array, Array, Array]:
    """``X_train, X_test, y_train, y_test``, stratified as in Chu and Ghahramani, for 5 or 10 bins.

    Inputs are standardised on the training rows, and indicators are left as 0 and 1.
    """
    if bins not in (5, 10):
        raise ValueError(f"The published protocol has 5 or 10 bins, not {bins!r}.")
    table, labels = load_benchmark(name, bins)
    X, y = table.to_numpy(dtype=float), labels.to_numpy()
    lottery = np.random.RandomState(seed).random_sample(len(y))  # a stream that NumPy never alters
    place = pd.Series(lottery).groupby(y).rank().to_numpy()
    counts = np.array(_TRAINING_COUNTS[name][bins == 10])
    train = place <= counts[y - 1]
    # Our copy of machine has fewer rows in one of 10 bins than the authors train on.
    train[np.argsort(lottery + train)[: counts.sum() - train.sum()]] = True
    indicator = np.isin(X, (0, 1)).all(0)
    X = np.where(indicator, X, (X - X[train].mean(0)) / np.where(indicator, 1, X[train].std(0)))
    return X[train], X[~train], y[train], y[~train]
