"""`adclib lab`: put the chapters in a folder and open JupyterLab on them."""

import os
import shutil
from pathlib import Path
from typing import Any

from adclib.study.params import shipped

BROUGHT = {"notebooks": "**/*.ipynb", "params": "*.yml", "docs": "*.md"}


def copy_chapters(folder: Path) -> None:
    """Copy the notebooks, params files and manual that the folder lacks, and touch no other."""
    for name, pattern in BROUGHT.items():
        for source in shipped(name).glob(pattern):
            target = folder / name / source.relative_to(shipped(name))
            if ".ipynb_checkpoints" not in source.parts and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)


def lab(args: Any) -> None:
    """Serve JupyterLab from this process, showing the start page, until it is shut down."""
    from jupyterlab.labapp import LabApp

    copy_chapters(args.folder)
    for name in ("ADCLIB_DATA", "ADCLIB_CACHE", "ADCLIB_FIGURES"):  # kernels start in notebooks/
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())
    start = "--LabApp.default_url=/lab/tree/notebooks/start_here.ipynb"
    LabApp.launch_instance([f"--ServerApp.root_dir={args.folder.resolve()}", start, *args.extra])
