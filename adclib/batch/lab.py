"""`adclib lab`: put the chapters in a folder and open JupyterLab on them."""

import os
import shutil
import sys
from pathlib import Path

from adclib.study.params import shipped


def copy_chapters(folder: Path) -> None:
    """Copy the notebooks and params files that the folder lacks, and touch no other."""
    for name, pattern in (("notebooks", "*.ipynb"), ("params", "*.yml")):
        for source in shipped(name).rglob(pattern):
            target = folder / name / source.relative_to(shipped(name))
            if ".ipynb_checkpoints" not in source.parts and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)


def open_lab(folder: Path, options: list[str]) -> None:
    """Become JupyterLab, showing the start page."""
    copy_chapters(folder)
    for name in ("ADCLIB_DATA", "ADCLIB_CACHE", "ADCLIB_FIGURES"):  # kernels start in notebooks/
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())
    start = "--LabApp.default_url=/lab/tree/notebooks/start_here.ipynb"
    root = f"--ServerApp.root_dir={folder.resolve()}"
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", root, start, *options])
