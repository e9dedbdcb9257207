"""Time whole fits beside the peers. Writes build/speed.md and build/speed.png.

The peers take several minutes. Give words from the names of the cases to run only those.
The word "clmm" runs R's mixed model, which takes over ten minutes and is otherwise left out.
"""

import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import mord
import numpy as np
from matplotlib.figure import Figure
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import ordlib
from benchmarks import fitters, problems, studies
from benchmarks.fitters import Fitter, best_time, estimator
from benchmarks.problems import all_threshold_objective, correlated, proportional_odds_loss

BUILD = Path(__file__).parents[1] / "build"


class Case(NamedTuple):
    name: str
    data: Callable[[], problems.Data]
    model: Any
    objective: Callable[..., float] | None
    others: dict[str, Fitter]


def cases() -> Iterator[Case]:
    odds, logistic = ordlib.ProportionalOdds(), ordlib.AllThreshold(loss="logistic")
    skordinal = fitters.skordinal("POM")
    orm, clm, yardstick = (
        {"orm": fitters.r("orm")},
        {"clm": fitters.r("clm")},
        {"XᵀX": fitters.gram},
    )
    mord_at = {"mord": estimator(mord.LogisticAT(alpha=1, max_iter=10_000))}

    def dense(name: str, shape: tuple[int, int, int], *rest: Any) -> Case:
        return Case(
            f"{name}, " + " × ".join(f"{n:,}" for n in shape), lambda: correlated(*shape), *rest
        )

    usual, python = (100_000, 50, 10), skordinal | {"statsmodels": fitters.statsmodels}
    for shape, others in {
        usual: {"ordlib, 2 threads": estimator(odds)} | python | orm | clm,
        (1_000_000, 50, 5): yardstick | skordinal | orm,
        (20_000, 10, 5_000): orm,
        (1_000, 10, 5): python | orm | clm,
    }.items():
        yield dense("Proportional odds", shape, odds, proportional_odds_loss, others)
    probit = ordlib.CumulativeLink(link="probit")
    yield dense("Probit", usual, probit, None, {"ordlib logit": estimator(odds)})
    others = mord_at | fitters.skordinal("LogisticAT")
    yield dense("Logistic all-threshold", usual, logistic, all_threshold_objective, others)
    others = {"ordlib logistic": estimator(logistic)}
    yield dense("Smooth-hinge all-threshold", usual, ordlib.AllThreshold(), None, others)
    yield dense(
        "Hinge all-threshold", (50_000, 20, 5), ordlib.AllThreshold(loss="hinge"), None, others
    )
    classifier = fitters.two_class(GaussianProcessClassifier(ConstantKernel() * RBF()))
    process = ordlib.GaussianProcessOrdinal()
    yield dense("Gaussian process", (1_000, 10, 5), process, None, {"scikit-learn": classifier})
    for name, data in {
        "Sparse InstEval, 73,421 × 4,100 × 5": problems.lecture_ratings,
        "Sparse text, 100,000 × 100,000 × 5": lambda: problems.text_like(100_000, 100_000, 5),
    }.items():
        yield Case(name, data, logistic, all_threshold_objective, mord_at)
    for alpha in (1e-3, 1e-5):
        yield from smooth_hinge_on_text(alpha)


def smooth_hinge_on_text(alpha: float) -> Iterator[Case]:
    """With more words than documents the levels can be separated, which is the hard case."""
    name = f"Smooth hinge on text, λ = {alpha:g}, 10,000 × 20,000"
    logistic = {"ordlib logistic": estimator(ordlib.AllThreshold(loss="logistic", alpha=alpha))}
    five_levels = partial(problems.text_like, 10_000, 20_000, 5)
    yield Case(f"{name} × 5", five_levels, ordlib.AllThreshold(alpha=alpha), None, logistic)

    # liblinear's squared hinge is the smooth hinge as long as no margin is negative.
    liblinear = LinearSVC(C=0.5 / alpha, fit_intercept=False, tol=1e-6, max_iter=100_000)
    others = logistic | {"liblinear": estimator(liblinear)}
    two_levels = partial(problems.text_like, 10_000, 20_000, 2)
    objective = partial(problems.smooth_hinge_objective, alpha=alpha)
    yield Case(
        f"{name} × 2", two_levels, ordlib.SmoothHingeClassifier(alpha=alpha), objective, others
    )


def run(case: Case) -> tuple[list[str], dict[str, float]]:
    """The rows of the table, and each rival's time as a multiple of ours."""
    X, y = case.data()
    timed = {}
    entrants = {"ordlib": estimator(case.model)} | case.others
    for name, fitter in entrants.items():
        with threadpool_limits(2 if "2 threads" in name else 1):
            if result := fitter(X, y):
                timed[name] = result
    judge = case.objective
    judged = {k: t for k, t in timed.items() if t.coef is not None and k != "ordlib logistic"}
    values = {k: judge(t.coef, t.thresholds, X, y) for k, t in judged.items() if judge}
    ratios = {name: result.seconds / timed["ordlib"].seconds for name, result in timed.items()}
    rows: list[str] = []
    for name, result in timed.items():
        excess = f"{values[name] - min(values.values()):.0e}" if name in values else ""
        cells = [
            case.name * (not rows),
            name,
            f"{result.seconds:.3g}",
            f"{ratios[name]:.3g}",
            excess,
        ]
        rows.append("| " + " | ".join(cells).replace("0e+00", "0") + " |")
    return rows, {k: v for k, v in ratios.items() if not k.startswith(("ordlib", "XᵀX"))}


def scale() -> Iterator[str]:
    """Time against rows, and the peak of what a fit allocates beyond X and y."""
    yield "\n| Rows × 20 columns | X | Seconds | Bytes a row |\n|---|---|---|---|"
    X, y = correlated(10_000_000, 20, 5)
    model = ordlib.ProportionalOdds()
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "X.npy", X.astype(np.float32))
        forms = [("float64", X[:n]) for n in (10**5, 10**6, 10**7)]
        forms += [("float32, memory-mapped", np.load(Path(folder) / "X.npy", mmap_mode="r"))]
        for name, part in forms:
            seconds, _ = best_time(lambda part=part: model.fit(part, y[: len(part)]))  # type: ignore[misc]
            tracemalloc.start()
            model.fit(part, y[: len(part)])
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield f"| {len(part):,} | {name} | {seconds:.3g} | {peak / len(part):.0f} |"


def plot(ratios: dict[str, float]) -> Figure:
    figure = Figure((9, 1 + 0.26 * len(ratios)), layout="constrained")
    ax = figure.subplots()
    ax.barh(list(ratios), np.array(list(ratios.values())) - 1, left=1, color="#0072B2")
    for row, ratio in enumerate(ratios.values()):
        # A label at the left end of a bar would run into the fitter's name.
        right_end = (max(ratio, 1), row)
        ax.annotate(
            f"{ratio:.3g}", right_end, (3, 0), textcoords="offset points", va="center", fontsize=8
        )
    ax.axvline(1, color="black", linewidth=1)
    ax.set(xscale="log", xlabel="time as a multiple of ordlib's, one thread")
    ax.tick_params(labelsize=8)
    ax.spines[["top", "right"]].set_visible(False)
    ax.invert_yaxis()
    return figure


def main(words: list[str]) -> None:
    def wanted(name: str) -> bool:
        return all(word.lower() in name.lower() for word in words)

    lines = [
        "| Rows × columns × levels | Fitter | Seconds | Ratio | Above best |\n|---|---|---|---|---|"
    ]
    print(lines[0])
    rivals: dict[str, float] = {}
    for case in cases():
        if wanted(case.name):
            rows, ratios = run(case)
            print(*rows, sep="\n", flush=True)
            lines += rows
            rivals |= {f"{case.name}: {name}": ratio for name, ratio in ratios.items()}
    chosen = [study for name, study in studies.STUDIES.items() if wanted(name)]
    chosen += [studies.beside_clmm] * ("clmm" in words)
    header = [studies.HEADER] * bool(chosen)
    with threadpool_limits(1):
        for line in chain(
            scale() if wanted("scale") else (), header, *(study() for study in chosen)
        ):
            print(line, flush=True)
            lines.append(line)
    BUILD.mkdir(exist_ok=True)
    (BUILD / "speed.md").write_text("\n".join(lines) + "\n", "utf-8")
    if rivals:
        plot(rivals).savefig(BUILD / "speed.png")


if __name__ == "__main__":
    main(sys.argv[1:])
