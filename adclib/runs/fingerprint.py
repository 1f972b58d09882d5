"""The installed code behind a result: adclib's modules by their source, libraries by version."""

import ast
import hashlib
import os
import site
import sys
import sysconfig
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# Read at import, so that an edit under a running kernel cannot relabel the old code's results.
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        path.read_bytes()
    )
    for path in PACKAGE.rglob("*.py")
}
_FOLDERS = [
    PACKAGE,
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
]
INSTALLED = tuple(os.path.realpath(str(folder)) + os.sep for folder in _FOLDERS)
LIBRARIES = {
    "numba": "numba",
    "numpy": "numpy",
    "regex": "regex",
    "scipy": "scipy",
    "sentence_transformers": "sentence-transformers",
    "sklearn": "scikit-learn",
    "stop_words": "stop-words",
    "tokenizers": "tokenizers",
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
        elif name in modules and name not in SOURCES and library not in sys.stdlib_module_names:
            file = getattr(import_module(name), "__file__", None) or ""
            parts[name] = str(getattr(sys.modules[library], "__version__", "")) + _source(file)
    return hashlib.sha256(repr(sorted(parts.items())).encode()).hexdigest()


@cache
def _version(distribution: str) -> str:
    return metadata.version(distribution).split("+")[0]  # CPU and CUDA builds are one release


def _source(file: str) -> str:
    """Tells apart two installs of a reader's own package under one version number."""
    return digest(file) if file.endswith(".py") else ""


def digest(file: str | Path) -> str:
    """A hash of a file's content; empty if it cannot be read."""
    try:
        with open(file, "rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError:
        return ""


def is_installed(file: str) -> bool:
    """Whether a file belongs to Python, a library or adclib, and so not to the reader."""
    return file.startswith("<frozen") or os.path.realpath(file).startswith(INSTALLED)
