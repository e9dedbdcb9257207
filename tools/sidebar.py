"""The pages of the site, in the order and the groups of its sidebar."""

from pathlib import Path

LAST_SECTION = 7  # notebooks 1 to 7 follow the notes' sections
MANUAL = ["models", "your-data", "files", "inference", "calibration", "mathematics", "limits"]
MANUAL += ["moving", "performance", "api"]
PROJECT = ["record", "docs/references", "docs/citing", "data/README", "docs/developing"]
# A toctree takes an anchor only in a URL. tools/extension.py makes this one relative again.
WITHIN_SITE = "site://"


def toctrees(notebooks: list[Path], docs: Path) -> str:
    """Raises if a page in `docs` has no place in the sidebar."""
    overview, *rest = (f"notebooks/{path.stem}" for path in notebooks)
    sections = [page for page in rest if int(Path(page).name[:2]) <= LAST_SECTION]
    written = {f"docs/{path.stem}" for path in docs.iterdir() if path.suffix in (".md", ".rst")}
    groups = {
        "Start here": [overview, f"Errata <{WITHIN_SITE}{overview}.html#Errata>"],
        "The notes, section by section": sections,
        "Beyond the notes": [page for page in rest if page not in sections],
        "Manual": [f"docs/{page}" for page in MANUAL if f"docs/{page}" in written],
        "Project": PROJECT,
    }
    if left_out := written.difference(*groups.values()):
        raise ValueError(f"Add {', '.join(sorted(left_out))} to tools/sidebar.py.")
    return "".join(
        "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"])
        for caption, pages in groups.items()
    )
