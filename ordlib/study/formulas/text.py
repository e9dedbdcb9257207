"""The text of a formula: its outcome, its terms, its random intercepts and the columns it reads."""

import ast
import builtins
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from formulaic import Formula
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.transforms import TRANSFORMS

from ordlib.inputs.frames import find_column

FUNCTIONS = {"offset": lambda column: 1.0 * column, "sqrt": np.sqrt}
KNOWN_NAMES = {*FUNCTIONS, *TRANSFORMS, *vars(builtins)}
_GRAMMAR = "Write it as 'outcome ~ a + b', with `backticks` around names that have spaces."
_RANDOM = re.compile(r"(?<=[~+])\s*\((?P<effect>[^()|]*)\|+(?P<factors>[^()]*)\)(?=\s*(?:[-+]|$))")
_DOT = re.compile(r"(?<![\w.])\.(?![\w.])")


class Parsed(NamedTuple):
    outcome: str
    terms: list[Any]
    groups: dict[str, list[str]]  # the columns that make each random intercept's factor


@contextmanager
def plain_errors(advice: str = "") -> Iterator[None]:
    """Raise formulaic's complaints as ValueError. Alone, it encodes a new category as zeros."""
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except DataMismatchWarning as error:
        unseen = re.search(r"\{.*\}", str(error))
        found = unseen[0] if unseen else error
        raise ValueError(f"The fit never saw the categories {found}. Drop those rows.") from None
    except (FormulaicError, SyntaxError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"The formula cannot be evaluated: {cause} {advice}".strip()) from error


def skeleton(formula: str) -> str:
    """The formula at the same length, with every quoted name and function call filled with _."""

    def fill(match: re.Match) -> str:
        return "_" * len(match[0])

    text = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"|\{[^}]*\}", fill, formula)
    while call := re.search(r"\w\(", text):
        depth = np.cumsum([(char == "(") - (char == ")") for char in text[call.end() - 1 :]])
        end = call.end() + int(np.argmax(depth == 0) if (depth == 0).any() else len(depth) - 1)
        text = text[: call.start()].ljust(end, "_") + text[end:]
    return text


def expand_dot(formula: str, columns: Iterable[Any]) -> str:
    """The formula with these columns in place of the "." that means all the others."""
    names = " + ".join(n if n.isidentifier() else f"`{n}`" for n in map(str, columns)) or "1"
    for dot in reversed(list(_DOT.finditer(skeleton(formula)))):
        before, after = formula[: dot.start()], formula[dot.end() :]
        bare = before.rstrip().endswith(("~", "+", "(")) and after.lstrip()[:1] in "+-)"
        formula = before + (names if bare else f"({names})") + after
    return formula


def parse(formula: Any) -> Parsed:
    """Any "." is read as no columns, so expand it first."""
    if not isinstance(formula, str):
        raise ValueError(f"The formula must be text, such as 'outcome ~ a + b', not {formula!r}.")
    if "`1`" in formula:
        raise ValueError("A formula would mistake the column '1' for the intercept. Rename it.")
    fixed = expand_dot(formula, [])
    groups: dict[str, list[str]] = {}
    for match in reversed(list(_RANDOM.finditer(skeleton(fixed)))):
        if match["effect"].strip() != "1":
            raise ValueError(
                f"{fixed[slice(*match.span())].strip()} asks for a random slope. Only random "
                "intercepts are fitted, as in (1 | group): each slope would add a dimension to the "
                "integral. Keep the intercept, or use cluster= for errors that allow for slopes."
            )
        groups = _factors(fixed[slice(*match.span("factors"))]) | groups
        fixed = f"{fixed[: match.start()]} 1 {fixed[match.end() :]}"
    if "|" in skeleton(fixed):
        raise ValueError(
            "Add a random intercept as a term of its own, as in 'y ~ a + (1 | group)'."
        )
    with plain_errors(_GRAMMAR):
        sides = Formula.from_spec(fixed)
    left = [factor for term in getattr(sides, "lhs", []) for factor in term.factors]
    if len(left) != 1 or left[0].eval_method.value != "lookup":
        hint = " The outcome is a bare column: give its order with classes=." if left else ""
        raise ValueError(f"Write the formula as 'outcome ~ a + b', not {formula!r}.{hint}")
    return Parsed(left[0].expr, list(sides.rhs), groups)


def _factors(text: str) -> dict[str, list[str]]:
    """a/b is a, and b within a."""
    with plain_errors(_GRAMMAR):
        terms = [term.factors for term in Formula.from_spec(f"0 + {text}")]
    if not terms or any(f.eval_method.value != "lookup" for term in terms for f in term):
        raise ValueError(f"After the bar give a column, a:b or a/b, not {text.strip()!r}.")
    return {":".join(f.expr for f in term): [f.expr for f in term] for term in terms}


def extra_terms(option: str, text: Any) -> list[Any]:
    """The terms of `nominal` or `scale`, which may begin with R's ~."""
    if text is None:
        return []
    if not isinstance(text, str) or re.search(r"[~|]", skeleton(text).strip().removeprefix("~")):
        raise ValueError(f"{option} must list terms, as in 'country + age', not {text!r}.")
    terms = [term for term in parse(f"_ ~ {text.strip().removeprefix('~')}").terms if term.degree]
    if any(map(is_offset, terms)) or _DOT.search(skeleton(text)):
        raise ValueError(f"{option} takes neither an offset nor '.'. List its terms.")
    return terms


def is_offset(term: Any) -> bool:
    offsets = [factor.expr.startswith("offset(") for factor in term.factors]
    if any(offsets) and len(offsets) > 1:
        raise ValueError(f"An offset cannot interact, as in {term}. Write offset(a * b).")
    return any(offsets)


def variables(terms: Iterable[Any], columns: Iterable[Any]) -> list[str]:
    """The columns that the terms read. formulaic's own list omits one named, say, `scale`."""
    known = list(columns)
    names = [name for term in terms for factor in term.factors for name in reads(factor, known)]
    return list(dict.fromkeys(names))


def reads(factor: Any, columns: list[Any]) -> list[str]:
    if factor.eval_method.value != "python":
        return [factor.expr] if factor.eval_method.value == "lookup" else []
    quoted = [match[0] or match[2] for match in re.findall(r"`(.*?)`|Q\((.)(.*?)\2\)", factor.expr)]
    nodes = list(ast.walk(ast.parse(re.sub("`.*?`", "None", factor.expr))))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    names = [node for node in nodes if isinstance(node, ast.Name) and node not in called]
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    plain = [node.id for node in names if node.id not in local]
    return quoted + [name for name in plain if name in columns or name not in KNOWN_NAMES]


def expand(formula: str, columns: Iterable[Any], reserved: Iterable[str]) -> str:
    """Spell out "." as the columns that have no other part to play."""
    if not (isinstance(formula, str) and _DOT.search(skeleton(formula))):
        return formula
    (outcome, terms, groups), columns = parse(formula), list(columns)
    offsets = variables(filter(is_offset, terms), columns)
    taken = [outcome, *reserved, *offsets, *(name for names in groups.values() for name in names)]
    taken = [find_column(name, columns) for name in taken]
    return expand_dot(formula, [name for name in columns if name not in taken])
