"""Put into words what went wrong in a linear fit."""

from collections.abc import Sequence

from ordlib._common import listing
from ordlib.exceptions import CollinearityWarning, ConvergenceWarning, SeparationWarning
from ordlib.fitting.conditioning import Dependency
from ordlib.fitting.linear import LinearFit


def describe(fit: LinearFit, names: Sequence[str], max_iter: int) -> list[Warning]:
    trouble: list[Warning] = []
    if fit.dependencies:
        causes = "; ".join(_cause(dependency, names) for dependency in fit.dependencies[:10])
        redundant = listing(names[dependency.column] for dependency in fit.dependencies)
        trouble.append(
            CollinearityWarning(
                f"Collinear columns: {causes}. The fit is still optimal, with coefficient 0 for "
                f"the redundant {redundant}, but the parameters involved are not identified and "
                "have no standard errors. Drop what is redundant, or set alpha > 0."
            )
        )
    if fit.separating:
        outcome = "many fits are equally good" if fit.converged else "no finite optimum exists"
        trouble.append(
            SeparationWarning(
                "Complete or quasi-complete separation of the levels by "
                f"{listing(names[j] for j in fit.separating)}: {outcome}, and the size of those "
                "coefficients is arbitrary. Set alpha > 0, or drop or merge the predictors."
            )
        )
    elif not fit.converged:
        trouble.append(not_converged(fit.n_iter, max_iter, "A larger alpha makes it better posed."))
    return trouble


def not_converged(n_iter: int, max_iter: int, advice: str) -> Warning:
    if n_iter >= max_iter:
        advice = f"Raise max_iter from {max_iter}. {advice}"
    return ConvergenceWarning(f"The fit did not converge in {n_iter} iterations. {advice}")


def _cause(dependency: Dependency, names: Sequence[str]) -> str:
    name = repr(names[dependency.column])
    if not dependency.on:
        return f"{name} is constant"
    constant = " and a constant" if dependency.constant else ""
    return f"{name} is a linear combination of {listing(names[j] for j in dependency.on)}{constant}"
