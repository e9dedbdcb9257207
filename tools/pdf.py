"""Typeset the stored notebooks as build/supplement.pdf, through pandoc and Typst."""

import base64
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

import nbformat

from tools.record import NOTEBOOKS, ROOT, commit

TOOLS, WORK = ROOT / "tools", ROOT / "build" / "pdf"
MISSING = """The PDF needs {}. Both pandoc and Typst are in environment.yml:
    micromamba create -f environment.yml && micromamba activate ordlib
or, in any conda environment:
    conda install -c conda-forge pandoc typst"""


def markdown(path: Path) -> str:
    parts = []
    for number, cell in enumerate(nbformat.read(path, 4).cells):
        if cell.cell_type == "markdown":
            text = re.sub(r"\]\((\w+)\.ipynb[^)]*\)", r"](#nb-\1)", cell.source)
            parts.append(re.sub(r"\A(# .*)", rf"\1 {{#nb-{path.stem}}}", text))
            continue
        parts.append(f"```python\n{cell.source}\n```")
        for index, output in enumerate(cell.outputs):
            parts.append(shown(output, WORK / f"{path.stem}-{number}-{index}.png"))
    return "\n\n".join(parts)


def shown(output: Any, image: Path) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        image.write_bytes(base64.b64decode(data["image/png"]))
        return f"![]({image.name})"
    if "text/html" in data:  # pandoc would print a data frame's style sheet
        html = re.sub(r"<style.*?</style>", "", data["text/html"], flags=re.DOTALL)
        return f"```{{=html}}\n{html}\n```"
    return f"```\n{(output.get('text') or data['text/plain']).rstrip()}\n```"


def main() -> None:
    if missing := [program for program in ("pandoc", "typst") if not shutil.which(program)]:
        sys.exit(MISSING.format(" and ".join(missing)))
    WORK.mkdir(parents=True, exist_ok=True)
    (WORK / "supplement.md").write_text("\n\n".join(map(markdown, NOTEBOOKS)), "utf-8")
    convert = ["pandoc", "supplement.md", "-o", "supplement.typ", "--fail-if-warnings"]
    convert += ["-f", "markdown-implicit_figures", "--columns=80"]
    convert += [
        f"--template={TOOLS / 'supplement.typ'}",
        f"--lua-filter={TOOLS / 'supplement.lua'}",
    ]
    convert += ["-V", f"version={metadata.version('ordlib')}", "-V", f"commit={commit()}"]
    subprocess.run(convert, cwd=WORK, check=True)
    typeset = ["typst", "compile", "--ignore-system-fonts", "supplement.typ", "../supplement.pdf"]
    subprocess.run(typeset, cwd=WORK, check=True)
    print("Wrote build/supplement.pdf")


if __name__ == "__main__":
    main()
