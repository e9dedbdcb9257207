"""TeX as plain text, for where nothing typesets it: alt text, and the excerpts of a search."""

import re
import unicodedata
from collections.abc import Iterator

TOKEN = re.compile(r"\\(?:begin|end)\{\w+\*?\}|\\(?:left|right)\.|\\[a-zA-Z]+|\\.|.", re.DOTALL)
SILENT = re.compile(
    r"\\(begin|end|left\b|right\b|[bB]igg?[lrm]?$|math|text|operatorname|boldsymbol|displaystyle|!)"
)
ACCENTS = {r"\hat": "\u0302", r"\tilde": "\u0303", r"\bar": "\u0304"}
SIGNS = {
    **{"le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "ne": "≠", "neq": "≠", "approx": "≈"},
    **{"propto": "∝", "sim": "~", "in": "∈", "to": "→", "mid": "|", "pm": "±", "times": "×"},
    **{"sum": "Σ", "prod": "Π", "int": "∫", "partial": "∂", "nabla": "∇", "sqrt": "√"},
    **{"infty": "∞", "cdot": "·", "dots": "…", "ldots": "…", "cdots": "…", "top": "T"},
    **{"ell": "ℓ", "lambda": "λ", "Lambda": "Λ", "lVert": "‖", "rVert": "‖", "|": "‖"},
    **{"quad": " ", "qquad": " ", ",": " ", ";": " ", "\\": "; "},
}


def from_tex(tex: str) -> str:
    return " ".join(_group(iter(TOKEN.findall(tex))).split())


def _group(tokens: Iterator[str]) -> str:
    """Read up to the brace that closes the group."""
    return "".join(_read(token, tokens) for token in iter(lambda: next(tokens, "}"), "}"))


def _read(token: str, tokens: Iterator[str]) -> str:
    if token == "{":
        return _group(tokens)
    if token in (r"\frac", r"\tfrac", r"\dfrac"):
        return f"{_argument(tokens)}/{_argument(tokens)}"
    if token in ("^", "_"):
        return token + _argument(tokens)
    if token in ACCENTS:
        return _argument(tokens) + ACCENTS[token]
    if token == "&" or SILENT.match(token):
        return ""
    return _symbol(token[1:]) if token.startswith("\\") else token


def _argument(tokens: Iterator[str]) -> str:
    text = _read(next((token for token in tokens if token != " "), ""), tokens).strip()
    return text if text.isalnum() or len(text) < 2 else f"({text})"


def _symbol(name: str) -> str:
    """A sign, a Greek letter, or else the name itself, as for log."""
    case = "CAPITAL" if name[:1].isupper() else "SMALL"
    try:
        return SIGNS.get(name) or unicodedata.lookup(
            f"GREEK {case} LETTER {name.removeprefix('var').upper()}"
        )
    except KeyError:
        return name
