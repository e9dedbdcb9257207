"""What a formula model's options mean, and which of them go together."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ordlib._common import listing
from ordlib.exceptions import LevelWarning, OrdlibWarning
from ordlib.fitting.rows import Rows
from ordlib.inputs.features import count
from ordlib.inputs.labels import numbers_in, read_labels, spelling
from ordlib.losses.links import Link
from ordlib.study.formulas import pitfalls
from ordlib.study.formulas import text as formula

if TYPE_CHECKING:
    from ordlib.study.model import FormulaModel

_DEFAULT_NODES, _MOST_NODES = 15, 100
_PLAINLY_ORDERED = [["no", "yes"], ["false", "true"], ["n", "y"]]


def named_columns(model: "FormulaModel", *, optional: bool = True) -> list[str]:
    """The columns that the options name. A frame may lack that of frequency weights."""
    options = ["cluster", "strata", "sampling_weights", *["weights"] * optional]
    names = {option: name for option in options if (name := getattr(model, option)) is not None}
    for option, name in names.items():
        if not isinstance(name, str):
            raise ValueError(f"{option} must be the name of a column. Add it to the table first.")
    return list(names.values())


def expanded(model: "FormulaModel", columns: list[Any]) -> str:
    """The formula, with its names checked and any "." spelled out."""
    pitfalls.check_names(model.formula, columns)
    for text in (model.nominal, model.scale):
        pitfalls.check_names(_as_written(text, model), columns)
    return formula.expand(model.formula, columns, named_columns(model))


def extra_terms(model: "FormulaModel") -> tuple[list[Any], list[Any]]:
    spread = model.scale if isinstance(model.scale, str) else None
    given = {"nominal": model.nominal, "scale": spread}
    nominal, scale = (formula.extra_terms(k, _as_written(text, model)) for k, text in given.items())
    return nominal, scale


def _as_written(text: Any, model: "FormulaModel") -> Any:
    """Tables name a term without its backticks, and that name is accepted too."""
    quoted = isinstance(text, str) and "`" in model.formula
    for term in formula.parse(model.formula).terms if quoted else ():
        if str(term) == text:
            plain = [factor.eval_method.value == "lookup" for factor in term.factors]
            return ":".join(f"`{f.expr}`" if p else f.expr for f, p in zip(term.factors, plain))
    return text


def is_robust(model: "FormulaModel") -> bool:
    return bool(model.robust or named_columns(model, optional=False))


def check(model: "FormulaModel", link: Link, n_factors: int, sample_weight: Any) -> int:
    """Refuse what cannot be combined, and return the number of quadrature nodes."""
    unequal, restricted = any(extra_terms(model)), model.alpha or model.thresholds is not None
    n_nodes = _DEFAULT_NODES if n_factors == 1 else 1
    n_nodes = n_nodes if model.n_nodes is None else count("n_nodes", model.n_nodes)
    refusals = {
        "robust must be True or False. To cluster by a column, pass cluster=.": (
            model.robust not in (True, False)
        ),
        "weights count identical rows and sampling_weights describe a survey, so give only one. "
        "For both, repeat the counted rows first.": (
            model.sampling_weights and (model.weights or sample_weight is not None)
        ),
        "nominal, scale terms and random intercepts are fitted by maximum likelihood with free "
        "thresholds. Leave alpha at 0.": (unequal or n_factors) and restricted,
        "Random intercepts cannot be combined with nominal or scale: their integral is taken with "
        "shared thresholds and σ = 1. Use cluster= with those instead.": (
            n_factors and (unequal or model.scale != 1)
        ),
        "Random intercepts cannot be combined with robust or survey errors: each is a separate "
        "account of why rows are alike, and weights would be needed at every level. Choose one.": (
            n_factors and is_robust(model)
        ),
        "Random intercepts need the logit, probit, cloglog or loglog link, for which each "
        "group's posterior has one peak.": n_factors and link.log_density is None,
        "n_nodes belongs to a random intercept. Add one, as in (1 | group).": (
            not n_factors and model.n_nodes is not None
        ),
        f"n_nodes can be at most {_MOST_NODES}, and only 1 with several factors, whose integral "
        "does not split by group.": n_nodes > (_MOST_NODES if n_factors == 1 else 1),
    }
    for reason, applies in refusals.items():
        if applies:
            raise ValueError(reason)
    return n_nodes


def doubts(model: "FormulaModel", rows: Rows, y: Any) -> list[Warning]:
    """Readings of the outcome and the weights that the user may not have meant."""
    found: list[Warning] = []
    levels = model.classes_
    if (
        levels.dtype == object
        and model.classes is None
        and read_labels(y, len(y)).declared is None
        and numbers_in(levels) is None
        and list(map(spelling, levels)) not in _PLAINLY_ORDERED
    ):
        order = " < ".join(listing([level]) for level in levels)
        found.append(
            LevelWarning(
                f"The outcome has no order of its own, so it was taken alphabetically: {order}. "
                "Give classes=[...], lowest first, to confirm or reverse that."
            )
        )
    weight = rows.weight
    if (
        weight is not None
        and not model.sampling_weights
        and not np.allclose(weight, weight.round())
    ):
        found.append(
            OrdlibWarning(
                "The weights are not whole numbers, yet they were taken as counts of identical "
                "rows. If they are a survey's weights, errors and p-values are wrong: name their "
                "column in sampling_weights= instead."
            )
        )
    return found


def describe_errors(model: "FormulaModel", n_clusters: float, n_strata: int) -> str:
    if not is_robust(model):
        return ""
    parts = [
        model.cluster and f"{n_clusters:,.0f} clusters of {model.cluster}",
        model.strata and f"{n_strata:,} strata of {model.strata}",
        model.sampling_weights and f"sampled with {model.sampling_weights}",
    ]
    return ", ".join(filter(None, ["robust", *parts]))
