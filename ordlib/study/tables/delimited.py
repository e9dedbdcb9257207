"""Split a text into cells at its separator."""

import csv
import io
import re
from collections import Counter
from typing import Any

_SAMPLE = 100_000  # characters that stand for the whole text
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'  # a cell in quotation marks, which doubles those within


def delimited(text: str) -> tuple[str, str]:
    """The text without any "sep=" line, and its delimiter."""

    def regular_rows(delimiter: str) -> int:
        widths = Counter(len(row) for row in reader(text[:_SAMPLE], delimiter) if len(row) > 1)
        return max(widths.values(), default=0)

    if declared := re.match(r'"?sep=(.)"?\s*?[\r\n]', text):
        return text[declared.end() - 1 :], declared[1]
    return text, max("\t;,|", key=regular_rows)  # a tie goes to the mark that text holds less often


def rows(text: str, delimiter: str, notes: list[str]) -> list[list[str]]:
    """The cells of each line."""
    if '" ' in text:  # spaces after a closing quote are harmless, but a strict reader rejects them
        edge = rf"{re.escape(delimiter)}\r\n"
        text = re.sub(rf"((?<![^{edge}]) *+{_QUOTED})(?: +(?![^{edge}]))?", r"\1", text)
    stream = reader(text, delimiter, strict=True)
    try:
        found = list(stream)
    except csv.Error as error:
        if "field limit" in str(error) and text.count('"') % 2 == 0:  # no quote is left open
            raise ValueError(
                f"A cell on line {stream.line_num} is past the limit of "
                f"{csv.field_size_limit():,} characters. Shorten it, or use pandas."
            ) from None
        raise ValueError(f"Mend the quotation marks by line {stream.line_num}: {error}.") from None
    for number, row in enumerate(found if stream.line_num > len(found) else [], 1):
        lines = [line for line in delimiter.join(row).split("\n") if line]
        if len(lines) > 1 and {line.count(delimiter) + 1 for line in lines} == {len(row)} != {1}:
            notes.append(
                f"A quotation mark on line {number} joins {len(lines)} lines that look like rows "
                "into one. If they are rows, remove it."
            )
    return found


def reader(text: str, delimiter: str, strict: bool = False) -> Any:
    stream = io.StringIO(text, newline=None)
    return csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)
