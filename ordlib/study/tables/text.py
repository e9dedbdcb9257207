"""Decode a text file, and split it into cells."""

import codecs
import csv
import io
import re
from collections import Counter
from typing import Any

import charset_normalizer

from ordlib import _legacy

_SAMPLE = 100_000  # characters that settle the delimiter
_FOREIGN = {
    "JSON": rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[[^\]]*\]\s*,\s*\[',
    "HTML or XML": rb"(?i)\s*(<(!doctype|!--|\?xml|html|head|meta|style|table|div)|mime-version:)",
    "an old xls workbook, or one with a password": rb"\xd0\xcf\x11\xe0",
    "a PDF": rb"%PDF-",
    "an R data file": rb"(RD[AX]\d\n)?X\n\0",
    "a tar archive": rb"(?s).{257}ustar[\0 ]",
}
_WESTERN_SIGNS = "£€¥°±µ–—‘’“”…\xa0".encode("cp1252")
# What other encodings look like in Windows-1252: signs within words, or runs of accents.
_GARBLED = re.compile(r"[a-zA-Z][ƒ†‡ˆ‰‹›„‚¡¤¥¦¨¬¯³¸¹¾¿][a-z]|[ÂÃ][¡-¿]|[À-ÿ]{4}|\ufffd")


def decode(raw: bytes, encoding: str | None, notes: list[str]) -> str:
    """The text, or an error that names what else the file is."""
    if encoding is None and raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-32" if raw.startswith(codecs.BOM_UTF32_LE) else "utf-16"
    elif encoding is None:
        encoding = next(iter(_legacy.unmarked_utf16(raw)), None)
    try:
        text: str | None = raw.decode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError):
        raise ValueError(f"Unknown encoding {encoding!r}. Give one such as 'cp1250'.") from None
    except UnicodeError:
        text = None if encoding else _western(raw, notes)
    if text is not None:
        text = text.rstrip("\0\x1a").replace("\ufeff", "")
    for kind, signature in _FOREIGN.items():
        if re.match(signature, raw) or re.match(signature, (text or "")[:_SAMPLE].encode()):
            raise ValueError(f"This file is {kind}. Save it as xlsx or CSV, or use pandas.")
    if text is not None and "\0" in text:
        raise ValueError("The file has NUL bytes: it is binary or damaged. Save it as xlsx or CSV.")
    if text is None:
        raise ValueError(
            f"The file is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as "
            "xlsx or as 'CSV UTF-8', or give its encoding=."
        )
    return text


def _western(raw: bytes, notes: list[str]) -> str | None:
    """Detection fails on a few accents, so ask it only about runs of them, as in other scripts."""
    runs = re.search(rb"[\x80-\xff]{2}", raw.translate(None, _WESTERN_SIGNS))
    if runs and not charset_normalizer.from_bytes(raw, cp_isolation=["cp1252"]):
        return None
    text = raw.decode("cp1252", errors="replace")
    if odd := _GARBLED.search(text):
        notes.append(f"Read as Windows-1252, the file has {odd[0]!r}. If wrong, give encoding=.")
    return text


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
    # Spaces after a closing quote are harmless, but the strict reader would reject them.
    mended = re.sub(rf'" +(?=[{re.escape(delimiter)}\r\n]|$)', '"', text)
    stream = reader(mended, delimiter, strict=True)
    try:
        found = list(stream)
    except csv.Error as error:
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
