"""How the tests share the cores."""

import gc
import os

import pytest

# There is a worker for each core, so a second BLAS thread would only fight for one.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A notebook's cells must run in order, and the site should be built only once."""
    for item in items:
        group = "website" if item.path.parent.name == "website" else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    """The garbage collector need not search the imported libraries again and again."""
    gc.freeze()
