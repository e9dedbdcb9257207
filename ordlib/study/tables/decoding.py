"""Turn the bytes of a file into text."""

import re

from bs4 import UnicodeDammit

from ordlib import _legacy

_SAMPLE = 100_000  # characters that stand for the whole text
_FOREIGN = {
    "JSON": rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[[^\]]*\]\s*,\s*\[',
    "HTML or XML": rb"(?i)\s*(<(!doctype|!--|\?xml|html|head|meta|style|table|div)|mime-version:)",
    "an old xls workbook, or one with a password": rb"\xd0\xcf\x11\xe0",
    "a PDF": rb"%PDF-",
    "an R data file": rb"(RD[AX]\d\n)?X\n\0",
    "an SPSS portable file (.por)": rb"(?s).{456,470}SPSSPORT",
    "a tar archive": rb"(?s).{257}ustar[\0 ]",
}
# Latin-1 takes any bytes, so UnicodeDammit never goes on to ask whichever detector is installed.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
_PADDING = "\0\x1a"  # NUL and Ctrl-Z, with which old programs end a file
_WORD = re.compile(r"[\w\x80-\U0010ffff]{1,30}")  # a wrong code page turns letters into signs
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_MOST_CONTROLS = 0.02  # as a share of text. Random bytes have four times as many


def decoded(raw: bytes, encoding: str | None, notes: list[str]) -> tuple[str, str]:
    """The text, and the encoding that was taken."""
    if encoding is not None:
        try:
            return raw.decode(encoding), encoding
        except (LookupError, TypeError):
            raise ValueError(f"Unknown encoding {encoding!r}. Give one such as 'cp1250'.") from None
        except UnicodeError:
            raise ValueError(
                f"The file is not text in {encoding}. Save it as xlsx or as 'CSV UTF-8', or give "
                "its encoding=."
            ) from None
    unmarked = _legacy.unmarked_utf16(raw.rstrip(_PADDING.encode()))
    found = UnicodeDammit(raw, user_encodings=unmarked + _ENCODINGS)
    text, taken = found.unicode_markup or "", str(found.original_encoding)
    note_encoding(text, taken, notes)
    return text, taken


def note_encoding(text: str, taken: str, notes: list[str]) -> None:
    """Only a reader of the language can tell code pages apart, so show a word."""
    if taken.lower().startswith("utf") or not (accent := re.search(r"[^\0-\x7f]", text)):
        return
    nearby = text[max(accent.start() - _SAMPLE, 0) : accent.end() + _SAMPLE]
    words = (word for word in _WORD.findall(nearby) if not word.isascii())
    shown = max(words, key=lambda word: sum(map(str.isalpha, word)))
    notes.append(
        f"The text is not Unicode, and was read as {taken.title()}, which gives {shown!r}. Pass "
        f"encoding={taken.lower()!r} if that is right, or else another, such as 'cp1250'."
    )


def content(raw: bytes, encoding: str | None, notes: list[str]) -> str:
    """The text of a file, or an error that names what else it is."""
    _refuse_foreign(raw)
    text, taken = decoded(raw, encoding, notes)
    text = text.rstrip(_PADDING).replace("\ufeff", "")
    start = text[:_SAMPLE]
    _refuse_foreign(start.encode())
    if "\0" in text:
        raise ValueError("The file has NUL bytes: it is binary or damaged. Save it as xlsx or CSV.")
    guessed = encoding is None and not taken.startswith("utf")
    if guessed and len(_CONTROL.findall(start)) > _MOST_CONTROLS * len(start):
        raise ValueError("The file looks binary. Save it as xlsx or CSV, or give its encoding=.")
    return text


def _refuse_foreign(raw: bytes) -> None:
    for kind, signature in _FOREIGN.items():
        if re.match(signature, raw):
            raise ValueError(f"This file is {kind}. Save it as xlsx or CSV, or use pandas.")
