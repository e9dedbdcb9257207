"""The version, the commit and the site's address. Run this to copy the version to the citations."""

import os
import re
import subprocess
from pathlib import Path

import ordlib

ROOT = Path(__file__).parents[1]
COMMIT_DIGITS = 12
# The files that must spell the version out, since GitHub shows them as they are.
BEFORE_VERSION = {"CITATION.cff": "\nversion: ", "docs/citing.md": "{Version "}


def commit(root: Path = ROOT) -> str:
    """An archive's own mark comes first, as it may be unpacked inside another repository."""
    if mark := re.match(r"commit: (\w+)", (root / ".git_archival.txt").read_text("utf-8")):
        return mark[1][:COMMIT_DIGITS]
    command = ["git", "describe", "--always", f"--abbrev={COMMIT_DIGITS}", "--exclude=*"]
    try:
        return subprocess.check_output(
            [*command, "--dirty= with changes"], cwd=root, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown (neither a git checkout nor an archive)"


def cited(key: str, root: Path = ROOT) -> str:
    """The project's own `url` or `doi` in CITATION.cff, or nothing until it has one."""
    found = re.search(rf"(?m)^{key}: *(\S+)", (root / "CITATION.cff").read_text("utf-8"))
    return found[1].strip("\"'") if found else ""


def address(root: Path = ROOT) -> str:
    """Where the site is published, with a last slash. The Pages workflow sets the variable."""
    url = cited("url", root) or os.environ.get("ORDLIB_SITE_URL", "")
    return url and url.rstrip("/") + "/"


def in_bibtex(page: str, commit: str, root: Path = ROOT) -> str:
    """The page on citing, with what is known of this build."""
    known = {"url": address(root), "doi": cited("doi", root)}
    fields = "".join(f",\n  {key:<6} = {{{value}}}" for key, value in known.items() if value)
    return page.replace("<commit>}", f"{commit}}}{fields}")


def stamped() -> dict[Path, str]:
    return {
        ROOT / name: re.sub(
            rf"(?<={re.escape(before)})[^\s,]+",
            ordlib.__version__,
            (ROOT / name).read_text("utf-8"),
        )
        for name, before in BEFORE_VERSION.items()
    }


if __name__ == "__main__":
    for path, text in stamped().items():
        path.write_text(text, "utf-8", newline="\n")
