"""ordlib and its peers behind one interface: data in, the best time and the fit out."""

import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from statsmodels.miscmodels.ordinal_model import OrderedModel

PATIENCE = 5.0  # seconds after which a fit is not repeated


class Timed(NamedTuple):
    seconds: float
    coef: Any = None
    thresholds: Any = None


Fitter = Callable[[Any, Any], Timed | None]


def best_time(action: Callable[[], Any]) -> tuple[float, Any]:
    times: list[float] = []
    while sum(times) < PATIENCE and len(times) < 100:
        start = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - start)
    return min(times), result


def estimator(model: Any) -> Fitter:
    def fit(X: Any, y: Any) -> Timed:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Unknown solver options")  # mord, on every fit
            seconds, _ = best_time(lambda: model.fit(X, y))
        cuts = getattr(model, "thresholds_", getattr(model, "theta_", None))
        return Timed(seconds, getattr(model, "coef_", None), cuts)

    return fit


def skordinal(name: str) -> dict[str, Fitter]:
    """One of its classifiers, as it comes and to a tight tolerance, where it is installed."""
    if not find_spec("skordinal"):
        return {}
    model = getattr(import_module("skordinal.classifiers"), name)
    return {"skordinal": estimator(model()), "skordinal, tol 1e-12": estimator(model(tol=1e-12))}


def two_class(model: Any) -> Fitter:
    return lambda X, y: estimator(model)(X, y > np.median(y))


def gram(X: Any, y: Any) -> Timed:
    return Timed(best_time(lambda: X.T @ X)[0])


def statsmodels(X: Any, y: Any) -> Timed:
    options = {"method": "lbfgs", "maxiter": 1000, "disp": False, "skip_hessian": True}
    seconds, fit = best_time(lambda: OrderedModel(y, X, distr="logit").fit(**options))
    cuts = fit.model.transform_threshold_params(fit.params)[1:-1]
    return Timed(seconds, fit.params[: X.shape[1]], cuts)


def r(function: str) -> Fitter:
    """One of the fits in peers.R, timed inside R. Gives None where R or the package is missing."""

    def fit(X: Any, y: Any) -> Timed | None:
        if not shutil.which("Rscript"):
            return None
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "data"
            np.vstack([X.T, y]).tofile(file)
            script = Path(__file__).with_name("peers.R")
            command = ["env", "OPENBLAS_NUM_THREADS=1", "Rscript", script, function, file, len(y)]
            done = subprocess.run(
                [*map(str, command), str(PATIENCE)], capture_output=True, text=True
            )
        if done.returncode:
            print(f"  {function} did not run: {done.stderr.strip()[:200]}")
            return None
        seconds, *values = map(float, done.stdout.split())
        return Timed(seconds, *np.split(np.array(values), [X.shape[1]]))

    return fit
