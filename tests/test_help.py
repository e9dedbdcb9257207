"""help() explains every parameter of every public name, and its example runs."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import pytest

import ordlib
from ordlib import checks, datasets, inference, losses, metrics, plots


def public_names():
    for module in (ordlib, checks, datasets, inference, losses, metrics, plots):
        for name in module.__all__:
            member = getattr(module, name)
            is_warning = inspect.isclass(member) and issubclass(member, Warning)
            if callable(member) and not is_warning:
                yield member
                yield from methods(member) if inspect.isclass(member) else ()


def methods(kind):
    for name, member in inspect.getmembers(kind):
        member = getattr(member, "fget", member)
        is_ours = inspect.isfunction(member) and member.__module__.startswith("ordlib")
        if is_ours and not name.startswith("_"):
            yield member


PUBLIC = {f"{each.__module__}.{each.__qualname__}": each for each in public_names()}
PUBLIC["OrdlibWarning"] = ordlib.OrdlibWarning
# A user never makes these, so their docstrings list attributes in place of parameters.
RESULTS = (ordlib.Summary, inference.LikelihoodRatio, ordlib.OrdlibWarning)


def section(member, title):
    found = re.search(rf"(?ms)^{title}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", inspect.getdoc(member))
    return found[1] if found else ""


@pytest.mark.parametrize("member", PUBLIC.values(), ids=PUBLIC)
def test_every_parameter_and_result_is_explained(member):
    if member in RESULTS:
        assert section(member, "Attributes") or issubclass(member, Warning)
        return
    signature = inspect.signature(member)
    assert "_SupportsArray" not in str(signature)  # A type spelt out in full would fill the screen.
    explained = re.findall(r"(?m)^\**(\w+)", section(member, "Parameters"))
    assert explained == [name for name in signature.parameters if name != "self"]
    if inspect.isclass(member):
        assert section(member, "Attributes")
    elif signature.return_annotation not in (None, "None"):
        assert section(member, "Returns")


@pytest.mark.parametrize("member", PUBLIC.values(), ids=PUBLIC)
def test_the_example_runs(member, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(section(member, "Examples"), {}, "", None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(example)
    plt.close("all")
    assert attempted and not failed
