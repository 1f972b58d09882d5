"""What a result depends on: its settings, and the code and libraries that computed it."""

import ast
import hashlib
import re
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from adclib.representations import models

PACKAGE = Path(__file__).parents[1]
# Read at import, so that an edit under a running kernel cannot relabel the old code's results.
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path.read_bytes()
    for path in PACKAGE.rglob("*.py")
}
LIBRARIES = {
    "numba": "numba",
    "numpy": "numpy",
    "regex": "regex",
    "scipy": "scipy",
    "sentence_transformers": "sentence-transformers",
    "sklearn": "scikit-learn",
    "stop_words": "stop-words",
    "torch": "torch",
    "transformers": "transformers",
}


@cache
def _outline(source: bytes) -> tuple[str, frozenset[str]]:
    """A module's code without comments, docstrings or layout, and the names that it imports."""
    tree, imported = ast.parse(source), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
        elif isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {str(node.module), *(f"{node.module}.{a.name}" for a in node.names)}
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), frozenset(imported)


def code_fingerprint(modules: set[str]) -> str:
    """A hash of these modules, all that they import from adclib, and the libraries they use."""
    parts, waiting = {}, list(modules)
    while waiting:
        name = waiting.pop()
        if name in SOURCES and name not in parts:
            parts[name], imported = _outline(SOURCES[name])
            waiting += imported
        elif (library := name.split(".")[0]) in LIBRARIES:
            parts[library] = _version(LIBRARIES[library])
    return hashlib.sha256(repr(sorted(parts.items())).encode()).hexdigest()


@cache
def _version(distribution: str) -> str:
    return metadata.version(distribution).split("+")[0]  # CPU and CUDA builds are one release


def describe(value: Any, name: str = "") -> str:
    """Settings as text that is the same in every process. A model stands for its weights."""
    if hasattr(value, "get_params"):
        return (
            f"<{type(value).__module__}>{type(value).__name__}{describe(value.get_params(False))}"
        )
    if isinstance(value, dict):
        return str({key: describe(value[key], key) for key in sorted(value)})
    if isinstance(value, list | tuple):
        return str([describe(item) for item in value])
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if callable(value):
        return f"<{value.__module__}>{value.__qualname__}"
    return models.revision(value) if name == "model" and value else repr(value)


def modules_in(description: str) -> set[str]:
    """The modules of the functions and estimators that `describe` met."""
    return set(re.findall(r"<([\w.]+)>", description))
