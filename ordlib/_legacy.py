"""What earlier releases named or stored differently. No other file knows of that."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Pickles and the API reference name these.
_MOVED = {
    "ordlib.inference.formula": "ordlib.study.model",
    "ordlib.inference.likelihood_ratio": "ordlib.study.inference.likelihood_ratio",
    "ordlib.inputs.design": "ordlib.study.formulas.design",
    "ordlib.inputs.roles": "ordlib.study.formulas.roles",
    "ordlib.models.formula": "ordlib.study.model",
    "ordlib.models.from_table": "ordlib.study.from_table",
    "ordlib.tables": "ordlib.study.tables",
}


class _MovedModules(Loader):
    """Answers an import of an old path with the module at its new one, and only when asked."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_MOVED[module.__name__])


def submodules_of(package: str) -> Callable[[str], ModuleType]:
    """A ``__getattr__``, since ``import ordlib`` alone was enough to reach the old paths."""

    def find(name: str) -> ModuleType:
        if f"{package}.{name}" not in _MOVED:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return import_module(f"{package}.{name}")

    return find


def install() -> None:
    sys.meta_path.append(_MovedModules())
    for package in ("ordlib.inputs", "ordlib.models"):
        vars(import_module(package))["__getattr__"] = submodules_of(package)
