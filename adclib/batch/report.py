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

from adclib.atomic import replacing
from adclib.batch.answer import answer
from adclib.batch.chapters import Chapter
from adclib.study import published
from adclib.study.params import shipped
from adclib.study.prose import STEPS_ASIDE
from adclib.study.session import Study

HIDDEN = {"parameters", "injected-parameters", "skip-execution"}
PICTURES = ("image/png", "image/jpeg", "image/svg+xml")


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


def _html(text: str, links: dict[str, str] | None = None, prefix: str = "") -> Markup:
    """Markdown inside the page, a level of headings down. `links` maps the files and terms that
    the page holds to their places; a link to any other file becomes plain text.
    """
    tokens, links = _markdown.parse(text), links or {}
    for place, token in enumerate(tokens):
        if token.type.startswith("heading"):
            token.tag = f"h{min(6, int(token.tag[1]) + 1)}"
            if prefix and token.nesting == 1:
                token.attrSet("id", prefix + _slug(tokens[place + 1].content))
        for link in (child for child in token.children or [] if child.type == "link_open"):
            if not re.match("https?://", href := str(link.attrs.pop("href"))):
                name = href.rsplit("/", 1)[-1]
                href = links.get(name.lower()) or links.get(name.split("#")[0].lower(), "")
            link.attrs |= {"href": href} if href else {}
    return Markup(_markdown.renderer.render(tokens, _markdown.options, {}))


def _output(output: Any, links: dict[str, str]) -> Markup:
    data = output.get("data", {})
    plain = data.get("text/plain") or (output.text if output.get("name") == "stdout" else "")
    if kind := next((kind for kind in PICTURES if kind in data), None):
        picture = base64.b64encode(data[kind].encode()).decode() if "svg" in kind else data[kind]
        alt = "A figure" if not plain or plain.startswith("<") else plain
        return Markup('<img alt="{}" src="data:{};base64,{}">').format(alt, kind, picture.strip())
    if text := data.get("text/markdown") or data.get("text/latex"):
        return _html(text, links)
    if "text/html" in data:  # pandas has escaped its cells, and the page forbids scripts
        return Markup(f'<div class="table">{data["text/html"]}</div>')
    widget = any("jupyter.widget" in kind for kind in data)
    return Markup("<pre>{}</pre>").format(plain) if plain.strip() and not widget else Markup()


def _view(chapter: Chapter, links: dict[str, str]) -> dict[str, Any]:
    """A chapter's title, its findings, and its cells up to where it stopped."""
    parts: list[Markup] = []
    title = chapter.name
    for cell in chapter.notebook.cells[: chapter.reached]:
        tags, outputs = set(cell.metadata.tags), cell.get("outputs", [])
        if cell.cell_type == "markdown" and not tags & HIDDEN:
            source = cell.source
            if not parts and (heading := re.match(r"# +(.+)", source)):
                title, source = heading[1], source[heading.end() :]
            parts.append(_html(source, links))
        elif cell.cell_type == "code" and cell.source.strip() and not tags & HIDDEN:
            fold = Markup("<details><summary>{}</summary><pre>{}</pre></details>")
            parts.append(fold.format("Starter code" if "exercise" in tags else "Code", cell.source))
            parts += [_output(output, links) for output in outputs if "exercise" not in tags]
    findings = [_html(text, links) for text in chapter.said("findings")]
    aside = Markup(_markdown.renderInline(chapter.stepped_aside.removeprefix(STEPS_ASIDE)))
    shown = {"title": title, "parts": parts, "findings": findings, "aside": aside}
    return shown | {"id": links[f"{chapter.name}.ipynb".lower()][1:], **vars(chapter)}


def write_report(path: Path, runs: list[tuple[Study, list[Chapter]]]) -> None:
    """Write the page on these studies and their executed chapters."""
    file = shipped("docs") / "glossary.md"
    glossary = file.read_text(encoding="utf-8") if file.exists() else ""
    terms = map(_slug, re.findall(r"^#+ +(.+)", glossary, re.MULTILINE))
    known = {f"glossary.md#{term}": f"#term-{term}" for term in terms}
    known |= {"glossary.md": "#glossary"} if glossary else {}
    shown, names = [], [study.corpus.name for study, _ in runs]
    for place, (study, chapters) in enumerate(runs, 1):
        ids = {c.name: f"#run{place}-{n}-{_slug(c.name)}" for n, c in enumerate(chapters, 1)}
        links = known | {f"{name}.ipynb".lower(): target for name, target in ids.items()}
        obstacle = published.obstacle(study.outputs.record)
        namesake = names.count(study.corpus.name) > 1
        shown.append(
            {
                "id": f"run{place}",
                "name": study.outputs.folder.name if namesake else study.corpus.name,
                "study": study,
                "answer": answer(study, chapters),
                "chapters": [_view(chapter, links) for chapter in chapters],
                "obstacle": "" if obstacle == published.NO_PAPER else obstacle,
            }
        )
    own = {name[len("glossary.md") :]: target for name, target in known.items() if "#" in name}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("adclib.batch", ""), autoescape=True, trim_blocks=True
    )
    page = environment.get_template("report.html.jinja")
    text = page.render(runs=shown, date=date.today(), glossary=_html(glossary, own, "term-"))
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")
