"""What ran, where, and how it came out."""

import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

import nbformat

import ordlib
from tools.release import ROOT, commit

# The numbered notebooks, and then the lettered appendices.
NOTEBOOKS = [
    path
    for pattern in ("[0-9]*.ipynb", "[A-Z]_*.ipynb")
    for path in sorted((ROOT / "notebooks").glob(pattern))
]
PACKAGES = ["numpy", "scipy", "scikit-learn", "pandas", "formulaic"]
PACKAGES += ["statsmodels", "sympy", "matplotlib"]
CHECK = re.compile(r"^([✓✗]) ([\w-]+): (.*)$", re.MULTILINE)


def printed_by(output: nbformat.NotebookNode) -> str:
    """The text of a stream or an error, or the line of a check that is shown folded."""
    plain = output.get("data", {}).get("text/plain", "")
    return output.get("text") or output.get("evalue") or plain * bool(CHECK.match(plain))


def outcomes(path: Path) -> list[dict[str, Any]]:
    """The checks in an executed notebook. Each has printed "✓ name: claim", or raised with ✗."""
    outputs = [out for cell in nbformat.read(path, 4).cells for out in cell.get("outputs", [])]
    text = "\n".join(map(printed_by, outputs))
    return [
        {"name": name, "claim": claim, "notebook": path.stem, "passed": mark == "✓"}
        for mark, name, claim in CHECK.findall(text)
    ]


def split_checks(printed: str) -> list[str | re.Match[str]]:
    """What a cell printed, in order: a match for each check, and the text between them."""
    parts: list[str | re.Match[str]] = []
    start = 0
    for check in CHECK.finditer(printed):
        parts += [printed[start : check.start()].strip("\n"), check]
        start = check.end()
    return [part for part in [*parts, printed[start:].strip("\n")] if part]


def versions() -> dict[str, str]:
    ours = {"ordlib": ordlib.__version__, "python": platform.python_version()}
    return ours | {name: metadata.version(name) for name in PACKAGES}


def record(notebooks: list[Path]) -> dict[str, Any]:
    return {
        "commit": commit(),
        "versions": versions(),
        "checks": [check for path in notebooks for check in outcomes(path)],
    }
