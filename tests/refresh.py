"""`make notebooks`: execute every notebook in place, and store the tables that nbval skips."""

import os
import shutil
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tests.test_notebooks import EXPECTED, NOTEBOOKS, TOLERANCES

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as figures:
        os.environ |= {"ADCLIB_FIGURES": figures, "ADCLIB_PROGRESS": "0"}
        for path in NOTEBOOKS:
            print(path.name)
            notebook = nbformat.read(path, as_version=4)
            NotebookClient(notebook, record_timing=False, store_widget_state=False).execute()
            notebook.metadata.language_info = {"name": "python"}
            nbformat.write(notebook, path)
        EXPECTED.mkdir(exist_ok=True)
        for name in TOLERANCES:
            shutil.copy(next(Path(figures).glob(f"*/{name}.csv")), EXPECTED)
