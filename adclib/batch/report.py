"""One self-contained HTML page from executed chapters: findings first, code folded away."""

from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from adclib.atomic import replacing
from adclib.batch.runner import Chapter
from adclib.study.prose import STEPS_ASIDE
from adclib.study.session import Study

HIDDEN = {"parameters", "injected-parameters", "skip-execution", "papermill-error-cell-tag"}
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def write_report(runs: list[tuple[Study, list[Chapter]]]) -> Path:
    """Write the page into a single run's folder, or into the folder that holds several."""
    first = runs[0][0]
    path = (first.outputs.folder if len(runs) == 1 else first.params.root) / "report.html"
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("adclib.batch", ""), autoescape=True
    )
    environment.filters["markdown"] = lambda text: Markup(_markdown.render(text))
    shown = [(study, [_view(chapter) for chapter in chapters]) for study, chapters in runs]
    with replacing(path) as draft:
        page = environment.get_template("report.html.jinja").render(runs=shown)
        draft.write_text(page, encoding="utf-8")
    return path


def _view(chapter: Chapter) -> dict[str, Any]:
    """A chapter's title, its findings, and its cells up to where it stopped."""
    cells, findings = [], []
    for cell in chapter.notebook.cells:
        tags, outputs = set(cell.metadata.get("tags", [])), cell.get("outputs", [])
        if tags & HIDDEN:
            continue
        cells.append(cell)
        said = [o.data["text/markdown"] for o in outputs if "text/markdown" in o.get("data", {})]
        findings += [text for text in said if "findings" in tags or text.startswith(STEPS_ASIDE)]
        if any(output.output_type == "error" for output in outputs):
            break
    title = cells[0].source.split("\n")[0].lstrip("# ") if cells else chapter.name
    return {"title": title, "findings": findings, "cells": cells, **vars(chapter)}
