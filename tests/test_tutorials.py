"""The manual's tutorials, run as they are printed."""

import contextlib
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


def run(line):
    program, *arguments = shlex.split(line)
    start = {".venv/bin/adclib": ["-m", "adclib"], ".venv/bin/python": []}[program]
    done = subprocess.run([sys.executable, *start, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("reader", ["student", "researcher", "analyst"])
def test_a_tutorial_prints_what_it_says(reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, printed, checked = (DOCS / f"tutorial_{reader}.md").read_text("utf-8"), "", 0
    for kind, block in re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL):
        if file := re.match(r"# (\w+\.py)\n", block):
            Path(file[1]).write_text(block)
        elif kind == "python":
            with contextlib.redirect_stdout(io.StringIO()) as out:
                exec(block, {})
            printed = out.getvalue()
        elif kind == "text":  # three dots stand for what differs from one machine to another
            for line in block.splitlines():
                assert re.search(
                    r"\S+".join(map(re.escape, line.rstrip().split("..."))), printed
                ), printed
            checked += 1
        else:
            printed = "".join(map(run, block.splitlines()))
            for accuracy in re.findall(r"adc: accuracy ([\d.]+)", printed):
                assert 75 < float(accuracy) < 87  # "about 80%"
    assert checked >= 2


def test_the_example_on_fewer_labels_runs(capsys):
    exec(
        *re.findall(
            r"```python\n(.*?)```", (DOCS / "fewer_labels.md").read_text("utf-8"), re.DOTALL
        ),
        {},
    )
    assert len(set(re.findall(r"\d+", capsys.readouterr().out))) == 20
