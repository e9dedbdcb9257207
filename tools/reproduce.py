"""Run every notebook from scratch into build/, record the checks, and build the site."""

import json
import shutil
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tools import site
from tools.record import NOTEBOOKS, ROOT, outcomes, record

BUILD = ROOT / "build"


def execute(source: Path, target: Path) -> str | None:
    """Write an executed copy, and return the error that stopped it, if any."""
    notebook = nbformat.read(source, 4)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # or a cell after a failure would keep its stored ✓
            cell.outputs, cell.execution_count = [], None
    client = NotebookClient(
        notebook, coalesce_streams=True, record_timing=False, extra_arguments=["--log-level=ERROR"]
    )
    try:
        client.execute(cwd=target.parent)
    except CellExecutionError as error:
        return f"{error.ename}: {error.evalue}"
    finally:
        nbformat.write(notebook, target)
    return None


def main() -> None:
    for stale in ("notebooks", "site"):
        shutil.rmtree(BUILD / stale, ignore_errors=True)
    (BUILD / "notebooks").mkdir(parents=True)
    executed, failures = [BUILD / "notebooks" / path.name for path in NOTEBOOKS], 0
    for number, (source, target) in enumerate(zip(NOTEBOOKS, executed), 1):
        print(f"[{number:2}/{len(NOTEBOOKS)}] {source.stem:<26}", end="", flush=True)
        error = execute(source, target)
        failures += error is not None
        print(f"FAILED  {error}" if error else f"{len(outcomes(target)):3} ✓")

    results = record(executed)
    (BUILD / "record.json").write_text(json.dumps(results, indent=1) + "\n")
    passed = sum(check["passed"] for check in results["checks"])
    if failures:
        sys.exit(f"{passed} checks passed, but {failures} notebooks stopped. See build/notebooks/.")
    print("Building the site", flush=True)
    site.build(executed, results, BUILD / "site")
    print(f"All {passed} checks passed. Open build/site/index.html")


if __name__ == "__main__":
    main()
