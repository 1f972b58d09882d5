"""Sentences computed from results, so that a chapter's text holds for any corpus."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import pandas as pd

STEPS_ASIDE = "**This chapter steps aside:**"


def say(*paragraphs: str) -> None:
    """Show Markdown under the cell."""
    from IPython.display import Markdown, display

    if any(paragraphs):
        display(Markdown("\n\n".join(filter(None, paragraphs))))


def findings(*sentences: str) -> None:
    """Show a chapter's conclusions as a list."""
    say("\n".join(f"- {sentence}" for sentence in sentences if sentence))


def diagram(name: str) -> None:
    """Show one of the SVG files in diagrams/. Its description serves as the alt text."""
    from IPython.display import display

    svg = (Path(__file__).parent / f"diagrams/{name}.svg").read_text("utf-8")
    display({"image/svg+xml": svg, "text/plain": re.split("</?desc>", svg)[1]}, raw=True)


def step_aside(reason: str) -> NoReturn:
    """End a chapter that does not apply. papermill takes this exit for success."""
    say(f"{STEPS_ASIDE} {reason}")
    warnings.filterwarnings("ignore", "To exit: use")
    raise SystemExit(0)


def literal(text: object) -> str:
    """A user's text as a Markdown code span, inside which nothing is markup or mathematics."""
    flat = " ".join(str(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", flat)), default=0))
    return f"{fence} {flat} {fence}" if len(fence) > 1 or not flat else f"`{flat}`"


def listing(items: Iterable[object]) -> str:
    """A, B and C."""
    *most, last = [str(item) for item in items] or ["none"]
    return f"{', '.join(most)} and {last}" if most else last


def verdict(tests: pd.DataFrame, method: str, other: str) -> str:
    """One row of `Results.compare` in plain words."""
    row, a, b = tests.loc[(method, other)], literal(method), literal(other)
    difference, p = row["difference"], row["Holm p"]
    if not difference:
        return f"{a} is level with {b}."
    side = (
        f"{abs(difference):.2f} points of {row['score']} {'above' if difference > 0 else 'below'}"
    )
    chance = row["verdict"] == "not significant"
    meaning = "which chance alone could explain" if chance else "a significant difference"
    holm, shown = "Holm's " * (len(tests) > 1), "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return f"{a} is {side} {b}, {meaning} ({holm}{shown})."
