"""Type aliases and the wording of messages, shared by every layer."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Matrix = Any  # a NumPy array or a SciPy CSR array

T = TypeVar("T")


def listing(items: Iterable[Any], most: int = 10) -> str:
    """The items, quoted and separated by commas, cut short if there are many."""
    shown = [repr(item.item() if isinstance(item, np.generic) else item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def choose(what: str, name: object, options: Mapping[str, T]) -> T:
    """Look up an option by name, or say which names exist."""
    if not isinstance(name, str) or name not in options:
        raise ValueError(f"Unknown {what} {name!r}. Choose one of {listing(options)}.")
    return options[name]


def mostly_numbers(n_distinct: int, n_words: int) -> bool:
    """Whether a text column is likelier to be damaged numbers than a set of categories."""
    return n_distinct - n_words > min(n_words, 10)
