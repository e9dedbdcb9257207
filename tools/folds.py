"""Which code the site folds away, so that a notebook reads as a paper."""

import re

from docutils import nodes
from nbformat import NotebookNode
from sphinx.application import Sphinx

# A line that begins a statement which is neither an import nor a setting of a library.
BEYOND_SET_UP = re.compile(
    r"^(?![\s#%)]|$|import |from |(plt\.(rc|style)|pd\.(options|set_option)|np\.set|warnings\.))",
    re.MULTILINE,
)
CALLS_CHECK = re.compile(r"^[^#\n]*\bchecks\.\w+\(", re.MULTILINE)


def summary(cell: NotebookNode) -> str | None:
    """What the fold around a cell's code says, or None if the code stays open."""
    tags = cell.metadata.get("tags", [])
    if "idea" in tags or "answer" in tags:  # the whole of an answer is in a fold of its own
        return None
    if any("image/png" in output.get("data", {}) for output in cell.outputs):
        return "Code for the figure"
    if CALLS_CHECK.search(cell.source):
        return "Code for the checks"
    if not BEYOND_SET_UP.search(cell.source):
        return "Set-up"
    return "Code" if "chore" in tags else None


def cell_around(node: nodes.Element) -> nodes.Element | None:
    """The code cell that has this node among its outputs."""
    while node.parent is not None and "cell_metadata" not in node:
        node = node.parent
    return node if "cell_metadata" in node else None


def fold_code(app: Sphinx, page: nodes.document) -> None:
    """Fold each cell's code that tools/cells.py has marked, and leave its outputs in view."""
    for cell in list(page.findall(nodes.container)):
        if words := cell.get("cell_metadata", {}).get("fold"):
            opening = f'<details class="code"><summary>{words}</summary>'
            cell.insert(0, nodes.raw("", opening, format="html"))
            cell.insert(2, nodes.raw("", "</details>", format="html"))
