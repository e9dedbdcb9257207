"""Repeat the experiments of notebooks 10 and 11 over splits, and write data/repeated_*.csv.

The code is the notebook's own: its cells up to the one that defines `one_split`, less those that
draw or check. Each notebook recomputes a part of its first split, so the two cannot drift apart.
"""

import io
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

ROOT = Path(__file__).parents[1]
EXPERIMENTS = {"boosting": ("10_your_own_loss", 20), "ratings": ("11_ratings", 10)}


@cache
def experiment(notebook: str) -> Any:
    names: dict[str, Any] = {}
    for cell in nbformat.read(ROOT / "notebooks" / f"{notebook}.ipynb", 4).cells:
        draws = "plt.show()" in cell.source or "plots.sliders" in cell.source
        if cell.cell_type == "code" and not draws and "checks." not in cell.source:
            with redirect_stdout(io.StringIO()):
                exec(cell.source, names)
        if "one_split" in names:
            return names["one_split"]
    raise LookupError(f"No cell of {notebook} defines one_split.")


def run(notebook: str, split: int) -> pd.DataFrame:
    return experiment(notebook)(split)


def main(names: list[str]) -> None:
    from benchmarks import repeats  # a worker cannot import the cache of __main__

    for name in names or EXPERIMENTS:
        notebook, n_splits = EXPERIMENTS[name]
        work = (delayed(repeats.run)(notebook, split) for split in range(n_splits))
        tables = list(tqdm(Parallel(-1, return_as="generator")(work), name, n_splits))
        results = pd.concat(tables, keys=range(n_splits), names=["split", "model"])
        results.to_csv(ROOT / "data" / f"repeated_{name}.csv", float_format="%.6g")


if __name__ == "__main__":
    main(sys.argv[1:])
