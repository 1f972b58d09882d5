"""Finding the chapters, and executing one of them in a kernel of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from papermill.parameterize import parameterize_notebook
from tqdm import tqdm

from adclib.atomic import save
from adclib.common import PROGRESS, RELAY, Record
from adclib.errors import ParameterError, reading
from adclib.runs.score_files import SCORES
from adclib.study.outputs import NO_EMBEDDINGS
from adclib.study.params import home, shipped
from adclib.study.prose import STEPS_ASIDE

DIED = "Its kernel died, as when memory runs out. Fewer n_jobs or a sample need less."


@dataclass
class Chapter:
    """A notebook and, once it has run, its outputs.

    `failure` is the cause or empty, and `reached` counts the cells that were started. `folder` and
    `params` are those of the study that it opened, and `scores` the files of scores that it stored.
    """

    name: str
    notebook: Any
    failure: str = ""
    reached: int = 0
    folder: Path | None = None
    params: Any = None
    scores: list[Path] = field(default_factory=list)
    lacked_embeddings: bool = False

    def said(self, tag: str | None = None) -> list[str]:
        """The Markdown that its cells printed; with a tag, only those cells."""
        cells = [c for c in self.notebook.cells if not tag or tag in c.metadata.get("tags", [])]
        shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
        return [data["text/markdown"] for data in shown if "text/markdown" in data]

    @property
    def stepped_aside(self) -> str:
        """The reason why it does not apply, if it gave one."""
        return "".join(text.partition(STEPS_ASIDE)[2] for text in self.said()).strip()

    @property
    def title(self) -> str:
        first = next((c.source for c in self.notebook.cells if c.cell_type == "markdown"), "")
        return first.split("\n")[0][2:] if first.startswith("# ") else self.name


def _number(name: str) -> int:
    return int(re.split(r"\D", name)[0])


def find(numbers: list[int] | None = None) -> list[Chapter]:
    """The package's chapters and those in ./notebooks, which replace any of the same name.

    A chapter is a notebook whose name starts with a number.
    """
    folders = shipped("notebooks"), home() / "notebooks"
    paths = {path.stem: path for folder in folders for path in folder.glob("[0-9]*.ipynb")}
    known = set(map(_number, paths))
    for missing in set(numbers or []) - known:
        raise ParameterError(f"There is no chapter {missing}; the chapters are {sorted(known)}.")
    names = sorted((_number(name), name) for name in paths)
    return [Chapter(name, _read(paths[name])) for n, name in names if n in (numbers or known)]


def _read(path: Path) -> Any:
    """The notebook without the outputs of any earlier run."""
    with reading(path, "a notebook"):
        notebook = nbformat.read(path, as_version=4)
    if not any("parameters" in cell.metadata.get("tags", []) for cell in notebook.cells):
        raise ParameterError(
            f"{path} has no cell tagged 'parameters'. Tag its first code cell, or take the number "
            "from its name if it is no chapter."
        )
    notebook.metadata.papermill = {}
    notebook.metadata.pop("widgets", None)
    stale = {"injected-parameters", "papermill-error-cell-tag"}
    notebook.cells = [c for c in notebook.cells if not stale & {*c.metadata.setdefault("tags", [])}]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


class _Client(NotebookClient):
    """Passes a kernel's warnings and progress on as they come."""

    bar: Any

    def output(self, outs: Any, msg: Any, display_id: Any, cell_index: int) -> Any:
        if line := msg["content"].get("data", {}).get(PROGRESS):
            return self.bar.set_postfix_str(line)
        if msg["content"].get("name") == "stderr":
            tqdm.write(msg["content"]["text"], sys.stderr, end="")
        return super().output(outs, msg, display_id, cell_index)


def execute(chapter: Chapter, given: Record, kernel: str, relay: Path, bar: Any) -> None:
    """Run a chapter as far as it goes, with the parameters `given` in place of its own.

    papermill injects them. Its own loop is not used: it takes braces in a path for fields.
    """
    if given:
        chapter.notebook = parameterize_notebook(
            chapter.notebook, given, False, "Parameters", kernel, "python"
        )
    client = _Client(chapter.notebook, kernel_name=kernel)
    client.bar = bar
    client.log.disabled = True  # it would announce a dead kernel in its own words
    try:  # a kernel's own log is noise; what a cell prints comes through the client
        with client.setup_kernel(env=os.environ | {RELAY: str(relay)}, stderr=subprocess.DEVNULL):
            cast(Any, client.km).shutdown_wait_time = 2
            for place, cell in enumerate(chapter.notebook.cells):
                chapter.reached = place + 1
                client.execute_cell(cell, place, client.code_cells_executed + 1)
    except CellExecutionError as error:
        if (error.ename, error.evalue or "0") != ("SystemExit", "0"):
            cause = re.sub(r"\x1b\[[\d;]*m", "", f"{error.ename}: {error.evalue}")
            chapter.failure = " ".join(cause.split())
    except DeadKernelError:
        chapter.failure = DIED
    except RuntimeError as error:  # the kernel did not start
        chapter.failure = f"{error}."
    _collect(chapter, relay / "opened", relay / "stage")


def _collect(chapter: Chapter, opened: Path, stage: Path) -> None:
    """Move what a chapter wrote into the results folder, unless it failed."""
    if not opened.exists():
        return
    folder, chapter.params = json.loads(opened.read_text())
    chapter.folder, chapter.lacked_embeddings = Path(folder), any(stage.glob(f"*/{NO_EMBEDDINGS}"))
    for draft in [] if chapter.failure else filter(Path.is_file, stage.rglob("*")):
        save(path := chapter.folder.parent / draft.relative_to(stage), draft.read_bytes())
        chapter.scores += [path] * path.match(SCORES)
    opened.unlink()
    shutil.rmtree(stage, ignore_errors=True)
