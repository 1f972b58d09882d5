"""One self-contained HTML page: the answer first, then the chapters with their code folded."""

import base64
import re
from datetime import date
from pathlib import Path
from typing import Any

import jinja2
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

from adclib.atomic import save
from adclib.batch.answer import answer
from adclib.batch.chapters import Chapter
from adclib.study import published
from adclib.study.params import shipped
from adclib.study.session import Study


def _mathml(formula: str, options: dict[str, Any]) -> str:
    """Browsers typeset MathML themselves, with no script and no download."""
    try:
        return convert(formula, display="block" if options["display_mode"] else "inline")
    except Exception:  # its errors share no other base
        return f"<code>{escape(formula)}</code>"


_markdown = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
_markdown.use(dollarmath_plugin, allow_digits=False, double_inline=True, renderer=_mathml)


def _slug(heading: str) -> str:
    return re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))


def _html(text: str, targets: dict[str, str], prefix: str = "") -> Markup:
    """Markdown inside the page, a level of headings down. `targets` maps the files that the page
    holds to the start of their ids; a link to any other file becomes plain text.
    """
    tokens = _markdown.parse(text)
    for place, token in enumerate(tokens):
        if token.type.startswith("heading"):
            token.tag = f"h{min(6, int(token.tag[1]) + 1)}"
            if prefix and token.nesting == 1:
                token.attrSet("id", prefix + _slug(tokens[place + 1].content))
        for link in (child for child in token.children or [] if child.type == "link_open"):
            if not re.match("https?://", href := str(link.attrs.pop("href"))):
                file, _, term = href.rsplit("/", 1)[-1].partition("#")
                href = "#" + targets[file] + term if file in targets else ""
            link.attrs |= {"href": href} if href else {}
    return Markup(_markdown.renderer.render(tokens, _markdown.options, {}))


def write_report(path: Path, runs: list[tuple[Study, list[Chapter]]]) -> None:
    """Write the page on these studies and their executed chapters."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("adclib.batch", ""), autoescape=True, trim_blocks=True
    )
    environment.filters |= {"markdown": _html, "base64": base64.b64encode}
    shown = [
        {"study": study, "chapters": chapters, "answer": answer(study, chapters)}
        for study, chapters in runs
    ]
    glossary = (shipped("docs") / "glossary.md").read_text("utf-8")
    page = environment.get_template("report.html.jinja")
    text = page.render(runs=shown, date=date.today(), glossary=glossary, published=published)
    save(path, text.encode(errors="replace"))
