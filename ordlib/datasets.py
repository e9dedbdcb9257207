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
    """Where a bundled file is.

    Parameters
    ----------
    name : str
        The file's name. "README.md" lists them all, with their sources and licences.

    Returns
    -------
    Path
        The file's place on this computer.

    Examples
    --------
    >>> from ordlib import datasets
    >>> datasets.path("anes96.csv").exists()
    True
    """
    package = Path(__file__).parent
    folder = package / "data" if (package / "data").is_dir() else package.parent / "data"
    return choose("file", name, {file.name: file for file in sorted(folder.iterdir())})


def load_tonsil() -> pd.DataFrame:
    """McCullagh's table of 1,398 children's tonsils.

    Returns
    -------
    DataFrame
        The ``count`` of children by tonsil ``size``, and by whether they are a ``carrier`` of a
        streptococcus (0 or 1).

    Examples
    --------
    >>> from ordlib import datasets
    >>> datasets.load_tonsil().head(3)
       carrier              size  count
    0        1      not enlarged     19
    1        1          enlarged     29
    2        1  greatly enlarged     24
    """
    sizes = pd.CategoricalDtype(_TONSIL_SIZES, ordered=True)
    return pd.read_csv(path("tonsil.csv"), dtype={"size": sizes})


def load_anes96() -> pd.DataFrame:
    """944 respondents to the 1996 American National Election Study.

    Returns
    -------
    DataFrame
        ``PID`` is party identification, in seven ordered levels. ``logpopul`` is log(popul + 0.1).

    Examples
    --------
    >>> from ordlib import datasets
    >>> datasets.load_anes96()[["PID", "selfLR", "age"]].head(2)
                     PID  selfLR  age
    0  Strong Republican       7   36
    1      Weak Democrat       3   20
    """
    parties = pd.CategoricalDtype(_PARTIES, ordered=True)
    table = pd.read_csv(path("anes96.csv"), dtype={"PID": parties})
    return table.assign(logpopul=np.log(table["popul"] + 0.1))


def load_benchmark(name: str, bins: int = 5) -> tuple[pd.DataFrame, pd.Series]:
    """A regression data set whose target is cut into levels.

    As in Chu and Ghahramani (2005), the bins are of equal length and closed on the right, and the
    machine target is first capped at 500. Boston's column ``B`` is derived from race. It is here
    only to reproduce their figures.

    Parameters
    ----------
    name : {"machine", "auto_mpg", "boston", "abalone"}
        The data set.
    bins : int, default=5
        The number of levels.

    Returns
    -------
    X : DataFrame
        The inputs.
    y : Series
        The labels, from 1 to ``bins``.

    Examples
    --------
    >>> from ordlib import datasets
    >>> X, y = datasets.load_benchmark("auto_mpg")
    >>> y.value_counts().sort_index().tolist()
    [91, 131, 101, 59, 10]
    """
    choose("data set", name, _TRAINING_COUNTS)
    if not isinstance(bins, int | np.integer) or bins < 2:
        raise ValueError(f"bins must be a whole number of at least 2, not {bins!r}.")
    table = pd.read_csv(path(f"{name}.csv"))
    target = table.pop(table.columns[-1]).clip(upper=500 if name == "machine" else None)
    position = bins * (target - target.min()) / (target.max() - target.min())
    return pd.get_dummies(table, dtype=int), np.ceil(position.round(9)).clip(lower=1).astype(int)


def benchmark_split(name: str, bins: int, seed: int) -> tuple[Array, Array, Array, Array]:
    """A random split of `load_benchmark`, stratified as in Chu and Ghahramani (2005).

    Parameters
    ----------
    name : {"machine", "auto_mpg", "boston", "abalone"}
        The data set.
    bins : {5, 10}
        The number of levels.
    seed : int
        Chooses the split.

    Returns
    -------
    X_train, X_test : ndarray
        The inputs, standardised on the training rows. Indicators are left as 0 and 1.
    y_train, y_test : ndarray
        The labels, from 1 to ``bins``.

    Examples
    --------
    >>> from ordlib import datasets
    >>> X_train, X_test, y_train, y_test = datasets.benchmark_split("auto_mpg", 5, seed=0)
    >>> len(y_train), len(y_test)
    (200, 192)
    """
    if bins not in (5, 10):
        raise ValueError(f"The published protocol has 5 or 10 bins, not {bins!r}.")
    table, labels = load_benchmark(name, bins)
    X = table.to_numpy(dtype=float)
    y = labels.to_numpy()
    # NumPy never alters the stream of RandomState.
    lottery = np.random.RandomState(seed).random_sample(len(y))
    place = pd.Series(lottery).groupby(y).rank().to_numpy()
    counts = np.array(_TRAINING_COUNTS[name][bins == 10])
    train = place <= counts[y - 1]
    # Our copy of machine has fewer rows in one of 10 bins than the authors train on.
    shortfall = counts.sum() - train.sum()
    unused = np.flatnonzero(~train)
    train[unused[np.argsort(lottery[unused])[:shortfall]]] = True
    indicator = np.isin(X, (0, 1)).all(0)
    centre = np.where(indicator, 0, X[train].mean(0))
    spread = np.where(indicator, 1, X[train].std(0))
    X = (X - centre) / spread
    return X[train], X[~train], y[train], y[~train]
