"""Check what the caller of `read_table` declares about a file."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import TypeVar

from ordlib._common import listing

Answer = str | float
Item = TypeVar("Item")


@dataclass(frozen=True)
class Options:
    """The arguments of `read_table`, with a list wherever it takes one item or several."""

    header: list[int] | None
    footer: int | None
    missing: list[Answer]
    text: list[str]
    numbers: list[str]
    decimal: str | None
    separator: str | None
    quotes: bool | None
    pad: bool
    encoding: str | None
    sheet: str | None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.footer is not None and not _is_count(self.footer):
            raise ValueError(f"footer= takes a number of rows, not {self.footer!r}.")
        if self.separator is not None and not _is_separator(self.separator):
            raise ValueError(
                f"separator= takes one character, or two spaces, not {self.separator!r}."
            )
        if self.quotes not in (None, True, False):
            raise ValueError(f"quotes= takes True or False, not {self.quotes!r}.")
        if self.pad not in (True, False):
            raise ValueError(f"pad= takes True or False, not {self.pad!r}.")
        both = [name for name in self.text if name in self.numbers]
        if both:
            raise ValueError(f"Both text= and numbers= name {listing(both)}. Choose one.")

    def check_columns(self, names: list[str]) -> None:
        """Refuse a declaration about a column that the file does not have."""
        for option, declared in [("text", self.text), ("numbers", self.numbers)]:
            unknown = [name for name in declared if name not in names]
            if unknown:
                raise ValueError(
                    f"{option}= names {listing(unknown)}, but the columns are {listing(names, 30)}."
                )


def listed(
    value: Item | Iterable[Item], kinds: tuple[type, ...], option: str, what: str
) -> list[Item]:
    """One item or several, as a list."""
    items: list
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | dict):
        items = list(value)
    else:
        items = [value]
    if any(isinstance(item, bool) or not isinstance(item, kinds) for item in items):
        raise ValueError(f"{option}= takes {what}, or a list of them, not {value!r}.")
    return items


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 0


def _is_separator(value: object) -> bool:
    if not isinstance(value, str):
        return False
    return value == "  " or (len(value) == 1 and value not in '"\r\n')
