"""Whether a maximum of the evidence is real, or owed to the approximation of its integral.

Each factor is judged by itself, with the others' intercepts held where the fit left them.
"""

from collections.abc import Iterator

import numpy as np

from ordlib._common import Array
from ordlib.fitting import Block, LinearFit
from ordlib.losses.edges import segment
from ordlib.study.fitting.mixed.evidence import Evidence
from ordlib.study.fitting.mixed.precision import Groups
from ordlib.study.fitting.mixed.search import RandomFit
from ordlib.study.fitting.study import Study

_EXTRA_NODES = 30
_ENOUGH_ROWS, _ENOUGH_GROUPS = 2_000, 100  # for a sample to show the average group's error
# In that group's log-likelihood. A shortfall is usual, and this much shrinks sd by about a quarter.
# An excess is worse, since the search climbs it, to an sd that can be many times too large.
_MOST_SHORTFALL, _MOST_EXCESS = 0.06, 0.015


def separating_factors(fit: LinearFit, random: RandomFit, study: Study) -> list[str]:
    """Those in which each group has an intercept that puts all its scores within their levels.

    No noise is then needed, so the likelihood stays up as all the estimates grow together.
    """
    data, found = study.rows.block(), []
    for _, name, group, others in _factors(random, study, least_sd=0):
        at = segment(data.X @ fit.coef + others, data.level, fit.thresholds)
        least, most = np.full((2, group.max() + 1), [[-np.inf], [np.inf]])
        np.maximum.at(least, group, at.a)
        np.minimum.at(most, group, at.b)
        if np.all(least < most):
            found.append(name)
    return found


@np.errstate(all="ignore")
def inexact_factors(fit: LinearFit, random: RandomFit, study: Study) -> list[str]:
    """Those whose likelihood at the estimates is another with many more nodes."""
    data, found = study.rows.block(), []
    # Spare the work where the nodes, about sd/√n apart, are closer than the noise is wide.
    noise = np.ptp(study.link.quantile(np.array([0.25, 0.75])))
    for sd, name, group, others in _factors(random, study, least_sd=noise * study.n_nodes**0.5):
        stride = max(1, min(len(group) // _ENOUGH_ROWS, group.max() // _ENOUGH_GROUPS))
        chosen = group % stride == 0
        held = data._replace(offset=others if data.offset is None else others + data.offset)
        sample = Block._make(None if part is None else part[chosen] for part in held)
        groups, point = Groups([group[chosen] // stride]), np.r_[fit.coef, fit.thresholds, sd]
        used, finer = (
            -Evidence(sample, study.link, groups, n_nodes)(point)[0] / groups.sizes[0]
            for n_nodes in (study.n_nodes, study.n_nodes + _EXTRA_NODES)
        )
        if not -_MOST_SHORTFALL < used - finer < _MOST_EXCESS:
            found.append(name)
    return found


def _factors(
    random: RandomFit, study: Study, least_sd: float
) -> Iterator[tuple[float, str, Array, Array]]:
    """Each wider factor's sd and name, its rows' groups, and those rows' other intercepts."""
    by_row = [each.estimate[group] for each, group in zip(random.intercepts, study.groups.values())]
    for sd, (name, group), own in zip(random.sd, study.groups.items(), by_row):
        if sd > least_sd:
            yield sd, name, group, sum(by_row) - own
