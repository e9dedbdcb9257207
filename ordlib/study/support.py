"""Whether there are enough clusters, groups and rows in each level to trust a p-value.

The limits come from `make calibration`. Past them an answer stays as it is, and says so.
"""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from ordlib._common import Array, listing, warn
from ordlib.exceptions import OrdlibWarning
from ordlib.fitting import Rows, weighted_gram
from ordlib.models.support import few_rows, too_few
from ordlib.study.fitting.sandwich import Survey
from ordlib.study.layout import Layout
from ordlib.study.result import Clusters, Groups, Random, Result

_FEW_CLUSTERS = 30
_CLUSTERS_PER_DF, _DECISIVE_PER_DF = 25, 12
_FEW_DECISIVE, _DECISIVE_SHARE = 15, 1 / 5  # of the clusters; even a normal column rests on a third
_ALIKE = 0.2  # a nominal correlation between the rows of one cluster
_LOGISTIC_NOISE = 3.0  # the variance of a row's score, against 1 for a nominal intercept
_THINNESS = 0.25
_FEW_IN_LEVEL = 15
_CACHED_ROWS = 2048


def _naming(columns: Iterable[str], rest: str) -> str:
    return " and for ".join(filter(None, [listing(columns), rest]))


def _units(layout: Layout) -> str:
    return "clusters" if layout.sources.cluster else "rows"


def of_clusters(survey: Survey, rows: Rows, layout: Layout) -> tuple[Clusters, list[Warning]]:
    """How many clusters lie behind robust errors, and the doubt if they are too few."""
    active = np.diff(survey.sums.indptr) > 0  # a subgroup learns only from clusters with weight
    n_clusters, n_strata = survey.copies[active].sum(), len(np.unique(survey.stratum[active]))
    spare, sampled = n_clusters - n_strata + 1, bool(layout.sources.sampling_weights)
    decisive = _decisive_clusters(survey, rows, sampled) * spare / n_clusters
    counted = Clusters(survey.copies.sum(), survey.stratum.max() + 1, None, spare, decisive[-1])

    optimistic = "robust errors tend to be too small, so read intervals and p-values as optimistic."
    if spare < _FEW_CLUSTERS:
        within = f" in {n_strata} strata" if n_strata > 1 else ""
        doubt = f"There are only {n_clusters:g} clusters{within}. With so few, {optimistic}"
    elif (few := decisive < min(_FEW_DECISIVE, _DECISIVE_SHARE * spare)).any():
        columns = np.array(layout.columns, object)[few[:-1]]
        doubt = (
            f"The estimate for {_naming(columns, 'the thresholds' * bool(few[-1]))} rests on as "
            f"few as {decisive[few].min():.0f} of the {_units(layout)}, in effect. With so few, "
            f"{optimistic} Merge rare categories, trim extreme values or weights, and drop any "
            f"term that singles out {_units(layout)}."
        )
    else:
        return counted, []
    return counted, [OrdlibWarning(doubt)]


@np.errstate(all="ignore")
def _decisive_clusters(survey: Survey, rows: Rows, sampled: bool) -> Array:
    """(Σv)² / Σv², where v is a cluster's part in the variance of a least-squares coefficient.

    There is one for each column, and a last one for the constant.
    """
    X, weight = (block := rows.block()).X, block.weights()
    centre = weight @ X / weight.sum()
    (gram,) = rows.sum(lambda block: (weighted_gram(block.X - centre, block.weight),))
    size = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    inverse = np.linalg.pinv(gram / size / size[:, None], hermitian=True) / size[:, None]
    inverse = np.pad(inverse, [(0, 0), (0, 1)])

    total, squares = np.zeros((2, len(centre) + 1))
    step = max(1, _CACHED_ROWS * len(survey.copies) // len(X))
    for start in range(0, len(survey.copies), step):
        sums, copies = survey.sums[start : start + step], survey.copies[start : start + step]
        pull = (X[sums.indices] - centre) @ inverse
        pull[:, -1] = 1
        own = sparse.csr_array(
            (sums.data, np.arange(sums.nnz), sums.indptr), (len(copies), sums.nnz)
        )
        apart = (own.power(2) if sampled else own) @ pull**2
        parts = (1 - _ALIKE) * apart + _ALIKE * (own @ pull) ** 2
        total, squares = total + copies @ parts, squares + copies @ parts**2
    return total**2 / squares


@np.errstate(all="ignore")
def groups_behind(codes: Array, rows: Rows) -> Groups:
    """What a random factor's groups alone must estimate: the columns that hardly vary within."""
    X, weight = (block := rows.block()).X, block.weights()
    X, sizes = X - weight @ X / weight.sum(), np.bincount(codes, weight)
    totals = sparse.csr_array((weight, (codes, np.arange(len(codes))))) @ X
    between = (1 / sizes) @ totals**2 / (weight @ X**2)
    share = sizes.mean() / (sizes.mean() + _LOGISTIC_NOISE)  # of the intercept in a group's mean
    from_groups = between * (1 - share) / (1 - between * share)
    return Groups(len(sizes), len(sizes) / share, np.flatnonzero(from_groups > 1 / 2).tolist())


def few_groups(
    random: Random, layout: Layout, df: int = 1, columns: list[int] | None = None
) -> str:
    """About these columns, or by default about all, with the thresholds."""
    for name, stored in random.groups.items():
        groups = Groups(*stored)
        concerned = groups.between if columns is None else set(columns) & set(groups.between)
        tested = max(min(df, len(concerned)), 1)
        if (concerned or columns is None) and too_few(
            groups.effective, len(groups.between), tested
        ):
            names = (layout.columns[j] for j in sorted(concerned))
            which = _naming(names, "the thresholds and probabilities" * (columns is None))
            return (
                f"{groups.n_groups} groups of {name!r} are few, so p-values may be too small and "
                f"intervals too short for {which}. Comparisons within groups are not affected."
            )
    return ""


def of_test(fit: Result, df: int, columns: list[int] | None = None) -> str:
    """The doubt about a joint test of so many degrees of freedom, if there is one."""
    few = (
        f"are few for {df} degrees of freedom, so the p-value may be too small. Test fewer "
        "coefficients at once, or refer statistic / df to F."
    )
    if fit.survey and (spare := fit.survey.spare) < _CLUSTERS_PER_DF * df:
        return f"{spare:g} clusters {few}"
    if fit.survey and df > 1 and (decisive := fit.survey.n_decisive) < _DECISIVE_PER_DF * df:
        return (
            f"Uneven weights or sizes leave about {decisive:.0f} {_units(fit.layout)}, which {few}"
        )
    doubt = fit.random and few_groups(fit.random, fit.layout, df, columns)
    return doubt or few_rows(fit.estimates, df)


@np.errstate(all="ignore")
def kurtoses(rows: Rows, sampled: bool = False) -> Array:
    """Of each column. A sampling weight scales its row's score, and so lengthens the tails."""
    X, weight = (block := rows.block()).X, block.weights() / rows.total_weight
    squares = (X - weight @ X) ** 2
    of_weights = len(X) * (weight**4).sum() / (weight @ weight) ** 2 if sampled else 1
    return of_weights * np.nan_to_num(weight @ squares**2 / (weight @ squares) ** 2)


def of_cuts(fit: Result, kurtosis: Array) -> str:
    """The doubt about a test that gives some columns a coefficient at every cut.

    A middle level's few rows must show how its width changes. A column with long tails, or a rare
    category, leaves that to fewer still, as its `kurtosis` measures.
    """
    middle = fit.levels.counts[fit.levels.fitted][1:-1]
    if kurtosis.sum() * (1 / middle).sum() <= _THINNESS * np.sqrt(len(kurtosis) * len(middle)):
        return ""
    return (
        "The middle levels have too few rows for this test, so the p-value may be too small. "
        "Merge levels or rare categories, or transform a column with a long tail."
    )


def warn_of_thin_levels(fit: Result) -> None:
    """A change in a small probability has a skewed error, which a symmetric interval misses."""
    counts, classes = fit.levels.counts, fit.levels.classes
    if (thin := (counts > 0) & (counts < _FEW_IN_LEVEL)).any():
        warn(
            OrdlibWarning(
                f"There are fewer than {_FEW_IN_LEVEL} rows at {listing(classes[thin])}, so "
                "intervals for a change in such a level's probability may be too short. Merge it "
                "with a neighbour, or use adjusted_predictions with what='mean'."
            )
        )
