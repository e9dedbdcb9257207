"""The text of a formula, as formulaic's tokens: its outcome, terms and random intercepts."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Term, Token

from ordlib.study.formulas.factors import NewCategory, is_column, is_offset, variables
from ordlib.study.frames import find_column

GRAMMAR = "Write it as 'outcome ~ a + b', with `backticks` around names that have spaces."
INTERCEPT = Term([Factor("1", eval_method="literal")])
_WORDS = re.compile(
    r"""`(?P<ticked>.*?)` | \bQ\(['"](?P<named>.*?)['"]\) | '.*?' | ".*?"
    | \b(?P<bare>[\w.]++)(?!\()""",
    re.VERBOSE,
)


class Parsed(NamedTuple):
    outcome: str
    terms: list[Term]
    groups: dict[str, list[str]]  # These columns make each random intercept's factor.


@contextmanager
def plain_errors(advice: str = "") -> Iterator[None]:
    """Raise formulaic's complaints as ValueError."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (FormulaicError, SyntaxError) as error:
        new = error.__cause__
        if isinstance(new, NewCategory):
            raise ValueError(
                f"The fit never saw the categories {new}. Drop those rows. If the fit dropped them "
                "as incomplete, pass model.complete_rows(table)."
            ) from None
        cause = str(error).splitlines()[0]
        raise ValueError(f"The formula cannot be evaluated: {cause} {advice}".strip()) from error


def tokens(formula: str) -> list[Any]:
    with plain_errors(GRAMMAR):
        return list(tokenize(formula))


def symbol(token: Token) -> str:
    """Return an operator, bracket, number or dot as it is, and "_" for any name or code."""
    return "_" if token.kind.value in ("name", "python") else token.token


def quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


def expand_dot(formula: str, columns: Iterable[Hashable]) -> str:
    """Return the formula with these columns in place of the "." that means all the others."""
    names = " + ".join(quoted(str(name)) for name in columns) or "1"
    for dot in [token.source_start for token in tokens(formula) if symbol(token) == "."][::-1]:
        before = formula[:dot]
        after = formula[dot + 1 :]
        bare = before.rstrip().endswith(("~", "+", "(")) and after.lstrip()[:1] in "+-)"
        formula = before + (names if bare else f"({names})") + after
    return formula


def expand(formula: str, columns: list[Hashable], reserved: Iterable[str]) -> str:
    """Spell out "." as the columns that have no other part to play."""
    if "." not in map(symbol, tokens(formula)):
        return formula
    outcome, terms, groups = parse(expand_dot(formula, ["_"]))
    offsets = variables(filter(is_offset, terms), columns)
    taken = [outcome, *reserved, *offsets, *(name for names in groups.values() for name in names)]
    taken = [find_column(name, columns) for name in taken]
    return expand_dot(formula, [name for name in columns if name not in taken])


def respelled(formula: object, spellings: Mapping[str, str]) -> Any:
    """Replace these names, whether bare, in backticks or in Q(), and keep all other text."""

    def replace(word: re.Match) -> str:
        name = word["ticked"] or word["named"] or word["bare"]
        return spellings[name].join(word[0].rsplit(name, 1)) if name in spellings else word[0]

    return _WORDS.sub(replace, formula) if isinstance(formula, str) else formula


def parse(formula: str) -> Parsed:
    """Any "." is read as no columns, so expand it first."""
    if "`1`" in formula:
        raise ValueError("A formula would mistake the column '1' for the intercept. Rename it.")
    fixed, groups = without_random(expand_dot(formula, []))
    with plain_errors(GRAMMAR):
        sides = Formula.from_spec(fixed)
    left = [factor for term in getattr(sides, "lhs", []) for factor in term.factors]
    if len(left) != 1 or not is_column(left[0]):
        hint = " The outcome is a bare column: give its order with classes=." if left else ""
        raise ValueError(f"Write the formula as 'outcome ~ a + b', not {formula!r}.{hint}")
    return Parsed(left[0].expr, list(sides.rhs), groups)


def without_random(formula: str) -> tuple[str, dict[str, list[str]]]:
    """formulaic has no (1 | group), so a 1 takes its place."""
    found = tokens(formula)
    groups: dict[str, list[str]] = {}
    symbols = [*map(symbol, found), "+"]
    brackets = [i for i, mark in enumerate(symbols) if mark in ("(", ")")]
    for bar in [i for i, mark in enumerate(symbols) if "|" in mark][::-1]:
        first = max((i for i in brackets if i < bar), default=0)
        last = min((i for i in brackets if i > bar), default=0)
        is_bracketed = (symbols[first], symbols[last]) == ("(", ")")
        if not (is_bracketed and symbols[first - 1][-1] in "~+" and symbols[last + 1][0] in "+-"):
            raise ValueError("Add a random intercept as a term of its own: 'y ~ a + (1 | group)'.")
        start = found[first].source_start
        end = found[last].source_end + 1
        if symbols[first + 1 : bar] != ["1"]:
            raise ValueError(
                f"{formula[start:end]} asks for a random slope. Only random intercepts are "
                "fitted, as in (1 | group): each slope would add a dimension to the integral. "
                "Keep the intercept, or use cluster= for errors that allow for slopes."
            )
        groups = _factors(formula[found[bar].source_end + 1 : end - 1]) | groups
        formula = f"{formula[:start]} 1 {formula[end:]}"
    return formula, groups


def _factors(text: str) -> dict[str, list[str]]:
    """Read the factors after a bar, where a/b means a, and b within a."""
    with plain_errors(GRAMMAR):
        terms = [term.factors for term in Formula.from_spec(f"0 + {text}")]
    if not terms or not all(is_column(factor) for term in terms for factor in term):
        raise ValueError(f"After the bar give a column, a:b or a/b, not {text.strip()!r}.")
    return {":".join(f.expr for f in term): [f.expr for f in term] for term in terms}
