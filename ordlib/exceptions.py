"""The warnings, one class for each kind of trouble, so that each can be filtered or raised."""

from sklearn import exceptions


class OrdlibWarning(UserWarning):
    """The base of all of ordlib's warnings.

    Examples
    --------
    >>> import warnings
    >>> import ordlib
    >>> with warnings.catch_warnings(action="error", category=ordlib.OrdlibWarning):
    ...     model = ordlib.ProportionalOdds().fit([[0], [1], [2], [3]], [1, 2, 1, 2])
    """


class ConvergenceWarning(OrdlibWarning, exceptions.ConvergenceWarning):
    """The fit stopped short of an optimum."""


class SeparationWarning(OrdlibWarning):
    """Predictors separate the levels, so the data do not bound their coefficients."""


class CollinearityWarning(OrdlibWarning):
    """Some columns are constant or combinations of others, so coefficients are not identified."""


class LevelWarning(OrdlibWarning):
    """A level is empty or can never be predicted, or two spellings were taken as one level."""


class MissingDataWarning(OrdlibWarning):
    """Rows with missing values were left out."""
