"""A method's cache key: its settings, and a reader's functions and classes by their code."""

import copyreg
import dis
import hashlib
import os
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from adclib.representations import models
from adclib.runs.fingerprint import code_fingerprint, is_installed

# Code that uses one of these names depends on what no key can hold.
UNSEEN = {"eval", "exec", "globals", "now", "today", "urlopen", "connect", "requests", "subprocess"}
# What Python and scikit-learn note on objects for themselves.
INCIDENTAL = {
    "__module__",
    "__doc__",
    "__dict__",
    "__weakref__",
    "__firstlineno__",
    "__slotnames__",
}
INCIDENTAL |= {"__builtins__", "__spec__", "__loader__", "_abc_impl", "_stop_words_id", "lock"}


class Key:
    """Everything that a value's behaviour depends on, the same in every process.

    Attributes
    ----------
    text : a hash of it all; empty if some part cannot be keyed
    installed : the part that a worker must share: libraries, adclib's code and models
    scripts : the reader's single-file modules that it draws on
    """

    def __init__(self, value: Any) -> None:
        self.modules: set[str] = set()
        self.models: set[Any] = set()
        self.scripts: set[str] = set()
        self._seen: dict[int, tuple[int, Any]] = {}
        self._names: set[str] = set()
        self._variables: dict[str, str] = {}
        try:
            parts = self._describe(value)
        except Exception:  # such as a lock, an open file or an endless structure
            parts = None
        self._seen, self.installed = {}, self.installed_here()
        variables = self._variables if self._names & {"environ", "getenv"} else {}
        whole = repr((parts, sorted(variables.items()), self.installed, sys.version_info[:2]))
        keyed = parts is not None and not self._names & UNSEEN
        self.text = hashlib.sha256(whole.encode()).hexdigest() if keyed else ""
        self._variables = {}  # a key travels to workers

    def installed_here(self) -> str:
        revisions = [models.revision(model) for model in sorted(self.models)]
        return code_fingerprint(self.modules) + "".join(revisions)

    def _describe(self, value: Any) -> Any:
        if value is None or value is ... or isinstance(value, int | float | complex | bytes):
            return repr(value)
        if isinstance(value, str | PurePath):
            text = str(value)
            if text in os.environ:
                self._variables[text] = os.environ[text]
            return repr(text)
        if id(value) in self._seen and not isinstance(value, tuple | frozenset):
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value  # held, so that no other takes its id
        if type(value) in (list, tuple):
            return type(value).__name__, [self._describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return "set", [self._describe(item) for item in sorted(value, key=repr)]
        if value is os.environ:
            return self._names.add("environ")
        if type(value).__name__ in ("dict", "mappingproxy"):
            return "dict", [(self._describe(k), self._describe(v)) for k, v in value.items()]
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, CodeType):
            self._names |= set(value.co_names) if not is_installed(value.co_filename) else set()
            parts = value.co_code, value.co_consts, value.co_names, value.co_varnames
            return self._describe((*parts, value.co_exceptiontable))
        if isinstance(value, ModuleType | FunctionType | type):
            return self._installed(value) or self._source(value)
        return self._object(value)

    def _installed(self, value: Any) -> str:
        """The name of a library's module, function or class; empty for any other."""
        whole = isinstance(value, ModuleType)
        module = sys.modules.get(value.__name__ if whole else str(value.__module__))
        if module is None or module.__name__ == "__main__":
            return ""
        path = [] if whole else value.__qualname__.split(".")
        found: Any = module
        for name in path:
            found = getattr(found, name, None)
        file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", [])), "")
        if file.endswith(".py") and not (is_installed(file) or module.__package__):
            self.scripts.add(module.__name__)
        if file and not (found is value and is_installed(file)):
            return ""
        self.modules.add(module.__name__)
        return ".".join([module.__name__, *path])

    def _source(self, value: Any) -> Any:
        """A function's code with all that it refers to; a class's or a module's contents."""
        if not isinstance(value, FunctionType):
            bases = getattr(value, "__bases__", ())
            return value.__name__, self._describe([bases, _essential(vars(value))])
        steps = _instructions(value.__code__)
        names = sorted(
            {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        )
        used = {name: value.__globals__[name] for name in names if name in value.__globals__}
        imported = [import_module(step.argval) for step in steps if step.opname == "IMPORT_NAME"]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        given = value.__defaults__, value.__kwdefaults__, vars(value)
        return self._describe([value.__code__, used, imported, closure, given])

    def _object(self, value: Any) -> Any:
        """What pickle would store of it."""
        if isinstance(value, property):
            return self._describe([value.fget, value.fset])
        if hasattr(type(value), "__get__") and hasattr(value, "__wrapped__"):  # static, cached
            return self._describe([type(value), value.__wrapped__])
        if type(value).__module__.startswith("adclib") and hasattr(value, "get_params"):
            named = getattr(value, "model", None)
            self.models |= set(named if isinstance(named, list) else [named]) - {None, "auto"}
        reducer = copyreg.dispatch_table.get(type(value))
        recipe: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(recipe, str):
            return self._describe([getattr(value, "__module__", None), recipe])
        maker, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        state = _essential(state) if isinstance(state, dict) else state
        return self._describe([maker, arguments, state, list(items or ()), list(pairs or ())])


def _essential(contents: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in contents.items() if name not in INCIDENTAL}


def _instructions(code: CodeType) -> list[dis.Instruction]:
    inner = [_instructions(part) for part in code.co_consts if isinstance(part, CodeType)]
    return [step for steps in (dis.get_instructions(code), *inner) for step in steps]
