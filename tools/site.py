"""The offline site: the README, the executed notebooks, the manual and the record."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from html import escape, unescape
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from tools.record import ROOT

MANUAL = ["models", "your-data", "mathematics", "limits", "moving", "performance", "api"]
PROJECT = ["record", "docs/citing", "data/README", "docs/developing"]


def build(notebooks: list[Path], record: dict[str, Any], target: Path) -> None:
    """Any warning or broken link raises."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "source"  # laid out as the repository is, so links work in both
        shutil.copytree(ROOT / "docs", source / "docs")
        for path in [*notebooks, ROOT / "data" / "README.md"]:
            (source / path.parent.name).mkdir(exist_ok=True)
            shutil.copy(path, source / path.parent.name)
        contents = {
            "Notebooks": [f"notebooks/{path.stem}" for path in notebooks],
            "Manual": [f"docs/{page}" for page in MANUAL],
            "Project": PROJECT,
        }
        index = (ROOT / "README.md").read_text("utf-8")
        for caption, pages in contents.items():
            index += "\n".join(
                ["\n```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"]
            )
        (source / "index.md").write_text(index, "utf-8")
        (source / "record.md").write_text(record_page(record), "utf-8")
        (source / "record.json").write_text(json.dumps(record, indent=1))
        options: list[Any] = ["-q", "-W", "-c", source / "docs", "-d", Path(folder) / "trees"]
        subprocess.run([sys.executable, "-m", "sphinx", *options, source, target], check=True)
    shutil.rmtree(target.parent / "jupyter_execute", ignore_errors=True)
    if faults := broken_links(target):
        raise RuntimeError("Broken links:\n" + "\n".join(faults))


def record_page(record: dict[str, Any]) -> str:
    checks = record["checks"]
    lines = [
        "# Record of this run\n",
        f"{sum(check['passed'] for check in checks)} of {len(checks)} checks passed, at commit "
        f"`{record['commit']}`. The same record is in {{download}}`record.json`.\n",
        ", ".join(f"{name} {version}" for name, version in record["versions"].items()) + ".",
    ]
    for notebook in dict.fromkeys(check["notebook"] for check in checks):
        lines += [f"\n## {notebook}\n", f"From [](notebooks/{notebook}.ipynb).\n"]
        lines += ["| Check | Claim | Outcome |", "|---|---|---|"]
        lines += [
            f'| <span id="{c["name"]}">{c["name"]}</span> | {escape(c["claim"])} | '
            f"{'passed' if c['passed'] else 'failed'} |"
            for c in checks
            if c["notebook"] == notebook
        ]
    return "\n".join(lines) + "\n"


def broken_links(site: Path) -> list[str]:
    """Links to missing files or anchors, and anything that a page would load from the network."""
    pages = {page.resolve(): page.read_text("utf-8") for page in site.rglob("*.html")}
    faults = []
    for page, html in pages.items():
        for tag, address in re.findall(r'<(\w+)[^>]*?\s(?:href|src)="([^"]*)"', html):
            url = urlsplit(unescape(address))
            file = (page.parent / unquote(url.path)).resolve() if url.path else page
            if url.scheme or url.netloc:
                sound = tag == "a" or url.scheme == "data"
            else:
                anchor = f'id="{unquote(url.fragment)}"' if url.fragment else ""
                sound = file.exists() and anchor in pages.get(file, anchor)
            if not sound:
                faults.append(f"{page.name}: {address}")
    return faults
