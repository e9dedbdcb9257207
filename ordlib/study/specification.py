"""What a formula model's options ask for, as one frozen value that refuses what cannot be done."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from formulaic.parser.types import Term

from ordlib._common import Array, Column, listing
from ordlib.inputs.features import are_whole, count, number
from ordlib.losses.custom import as_link
from ordlib.losses.links import Link
from ordlib.study.fitting.mixed.accuracy import FIRST_NODES, MOST_NODES
from ordlib.study.formulas import operators, pitfalls, text
from ordlib.study.formulas.factors import is_code, is_offset, variables
from ordlib.study.frames import Sources, find_column, names_among

_COLUMN_OPTIONS = ["cluster", "strata", "sampling_weights", "weights"]


@dataclass(frozen=True)
class Specification:
    """What to fit, before any row has been read.

    Attributes
    ----------
    formula
        The formula, with any "." spelled out.
    texts
        That formula, and any nominal and scale terms written as formulas of a dummy outcome, `_`.
    terms, nominal, scale
        formulaic's terms of the formula, of ``nominal=`` and of ``scale=``.
    predictors
        The table's column for each name that the terms read. The two may differ in case.
    sources
        The columns that have other parts to play.
    held
        Whether the user gave the thresholds.
    n_nodes
        The quadrature's nodes, at first.
    nodes_given
        Whether the user chose them. If not, one factor's are doubled until the answer settles.
    """

    formula: str
    texts: list[str]
    terms: list[Term]
    nominal: list[Term]
    scale: list[Term]
    predictors: dict[str, Any]
    sources: Sources
    link: Link
    sigma: float
    alpha: float
    held: bool
    robust: bool
    n_nodes: int
    nodes_given: bool

    @classmethod
    def read(cls, options: Mapping[str, Any], columns: list[Hashable]) -> Self:
        """Read the parameters of a `FormulaModel`, for a table with these columns."""
        named = {name: options[name] for name in _COLUMN_OPTIONS if options[name] is not None}
        for option, name in named.items():
            if not isinstance(name, str):
                raise ValueError(
                    f"{option} must be the name of a column. Add it to the table first."
                )
        if options["robust"] not in (True, False):
            raise ValueError("robust must be True or False. To cluster by a column, pass cluster=.")
        written = options["formula"]
        if not isinstance(written, str):
            raise ValueError(
                f"The formula must be text, such as 'outcome ~ a + b', not {written!r}."
            )
        pitfalls.check_names(written, columns)
        formula = text.expand(written, columns, named.values())
        operators.check_arithmetic(formula)
        outcome, terms, groups = text.parse(formula)
        # Free thresholds are an intercept. Only a penalty can identify a factor in full beside it.
        if options["thresholds"] is None and not options["alpha"]:
            terms = [text.INTERCEPT, *(term for term in terms if term.degree)]
        sources = Sources(find_column(outcome, columns) or outcome, groups, **named)

        has_scale_terms = isinstance(options["scale"], str)
        n_nodes = _n_nodes(options["n_nodes"], len(groups))
        nominal = _extra_terms("nominal", options["nominal"], terms, columns)
        scale = _extra_terms("scale", options["scale"] if has_scale_terms else None, terms, columns)
        names = variables([*terms, *nominal, *scale], columns)
        extras = [each for each in (options["nominal"], options["scale"]) if isinstance(each, str)]
        spec = cls(
            formula=formula,
            texts=[formula, *(f"_ ~ {_right_side(each, terms)}" for each in extras)],
            terms=terms,
            nominal=nominal,
            scale=scale,
            predictors={name: find_column(name, columns) for name in names},
            sources=sources,
            link=as_link(options["link"]),
            sigma=1.0 if has_scale_terms else number("scale", options["scale"]),
            alpha=number("alpha", options["alpha"], zero=True),
            held=options["thresholds"] is not None,
            robust=bool(options["robust"] or sources.of_survey),
            n_nodes=n_nodes,
            nodes_given=options["n_nodes"] is not None,
        )
        # Two spellings of one column would make two terms, so write it one way and start again.
        respellings = _second_spellings(names, columns)
        if not respellings:
            return spec
        texts = {"formula": formula, "nominal": options["nominal"], "scale": options["scale"]}
        changed = {option: text.respelled(given, respellings) for option, given in texts.items()}
        if changed == texts:
            raise ValueError(
                f"{listing(respellings)} names a column a second way. Spell it one way."
            )
        return cls.read({**options, **changed}, columns)

    def __post_init__(self) -> None:
        unequal = self.nominal or self.scale
        n_factors = len(self.sources.groups)
        self.check_weights(self.sources.weights)
        if (unequal or n_factors) and (self.alpha or self.held):
            raise ValueError(
                "nominal, scale terms and random intercepts are fitted by maximum likelihood with "
                "free thresholds. Leave alpha at 0."
            )
        if not n_factors:
            return
        if unequal or self.sigma != 1:
            raise ValueError(
                "Random intercepts cannot be combined with nominal or scale: their integral is "
                "taken with shared thresholds and σ = 1. Use cluster= with those instead."
            )
        if self.robust:
            raise ValueError(
                "Random intercepts cannot be combined with robust or survey errors: each is a "
                "separate account of why rows are alike, and weights would be needed at every "
                "level. Choose one."
            )
        if self.link.log_density is None:
            raise ValueError(
                "Random intercepts need the logit, probit, cloglog or loglog link, for which each "
                "group's posterior has one peak."
            )
        if self.n_nodes > (MOST_NODES if n_factors == 1 else 1):
            raise ValueError(
                f"n_nodes can be at most {MOST_NODES}, and only 1 with several factors, whose "
                "integral does not split by group."
            )

    def check_weights(self, frequencies: Column | None) -> None:
        if self.sources.sampling_weights and frequencies is not None:
            raise ValueError(
                "weights count identical rows and sampling_weights describe a survey, so give "
                "only one. For both, repeat the counted rows first."
            )

    def check_counts(self, weight: Array | None) -> None:
        if self.sources.groups and not are_whole(weight):
            raise ValueError(
                "The weights are not whole numbers, and with random intercepts the estimates "
                "depend on how many rows each weight stands for. For a survey's weights, remove "
                "the random intercepts, and give sampling_weights= and cluster=."
            )

    @property
    def ignores_unit_of_weights(self) -> bool:
        """Say whether the errors stay the same if every weight is doubled."""
        return bool(self.sources.sampling_weights or self.sources.cluster)

    @property
    def reserved(self) -> list[str]:
        """Return the columns that have another part to play, and which "." therefore leaves out."""
        sources = self.sources
        offsets = variables(filter(is_offset, self.terms), self.predictors)
        others = [*sources.of_weights, *sources.of_survey, *sources.of_groups]
        return [sources.outcome, *offsets, *others]

    def needed(self, y: object, weights: object) -> list[str]:
        """Return the columns that a fit reads.

        Values given as y or as weights replace their column.
        """
        sources = self.sources
        outcome = names_among(sources.outcome if y is None else y)
        counts = names_among(sources.weights if weights is None else weights)
        return [*outcome, *self.predictors, *sources.of_survey, *counts, *sources.of_groups]


def _n_nodes(given: int | None, n_factors: int) -> int:
    if given is None:
        return FIRST_NODES if n_factors == 1 else 1
    n_nodes = count("n_nodes", given)
    if not n_factors:
        raise ValueError("n_nodes belongs to a random intercept. Add one, as in (1 | group).")
    return n_nodes


def _second_spellings(names: list[str], columns: list[Hashable]) -> dict[str, str]:
    """Case need not match, so two names may be one column. Each later one, with the first."""
    first: dict[Any, str] = {}
    found = {name: first.setdefault(find_column(name, columns) or name, name) for name in names}
    return {name: spelling for name, spelling in found.items() if name != spelling}


def _extra_terms(
    option: str, given: object, terms: list[Term], columns: list[Hashable]
) -> list[Any]:
    """Return the terms of `nominal` or `scale`."""
    if given is None:
        return []
    refusal = f"{option} must list terms, as in 'country + age', not {given!r}."
    if not isinstance(given, str):
        raise ValueError(refusal)
    right = _right_side(given, terms)
    symbols = set(map(text.symbol, text.tokens(right)))
    if symbols & {"~", "|", "||"}:
        raise ValueError(refusal)
    operators.check_arithmetic(f"_ ~ {right}")
    pitfalls.check_names(right, columns)
    found = [term for term in text.parse(f"_ ~ {right}").terms if term.degree]
    if any(map(is_offset, found)) or "." in symbols:
        raise ValueError(f"{option} takes neither an offset nor '.'. List its terms.")
    return found


def _right_side(given: str, terms: list[Term]) -> str:
    """Tables name a term without its backticks, and that name is accepted too, as is R's ~."""
    for term in terms:
        if str(term) == given:
            return ":".join(f.expr if is_code(f) else text.quoted(f.expr) for f in term.factors)
    return given.strip().removeprefix("~")
