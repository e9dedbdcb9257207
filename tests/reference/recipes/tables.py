"""Writes the recipes' own tables for expected.R, and the imputer's draws to draws.csv.

From the repository's root: python -m tests.reference.recipes.tables FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tests.test_recipes import DRAWS, households, run, with_stored_draws

imputation = run("Multiple imputation")
rows = imputation.rows
draws = [table.to_numpy()[rows.isna()] for table in imputation.tables]
np.savetxt(DRAWS, draws, fmt="%.2f", delimiter=",")
# mice wants the incomplete table first.
versions = [rows, *(with_stored_draws(rows, k) for k in range(len(draws)))]
election = run("Residuals and a pseudo-R-squared").election
tables = {
    "imputed": pd.concat(table.assign(imputation=k) for k, table in enumerate(versions)),
    "koch": run("An effect averaged over visits").koch,
    "cars": run("A continuous outcome").cars,
    "households": households(),
    "election": election.assign(PID=election["PID"].cat.codes),
}
for name, table in tables.items():
    table.to_csv(Path(sys.argv[1]) / f"{name}.csv", index=False)
