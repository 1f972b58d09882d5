"""Sentences computed from results, so that a chapter's text holds for any corpus."""

import re
import warnings
from collections.abc import Iterable
from typing import NoReturn

import pandas as pd

LEVEL = 0.05
STEPS_ASIDE = "**This chapter steps aside:**"


def say(*paragraphs: str) -> None:
    """Show Markdown under the cell."""
    from IPython.display import Markdown, display

    display(Markdown("\n\n".join(filter(None, paragraphs))))


def findings(*sentences: str) -> None:
    """Show a chapter's conclusions as a list."""
    say("\n".join(f"- {sentence}" for sentence in sentences if sentence))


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


def outcome(difference: float, p: float) -> str:
    """A verdict of a few words, for a table."""
    if pd.isna(p):
        return "too few folds to test"
    if p >= LEVEL:
        return "not significant"
    return "better" if difference > 0 else "worse"


def verdict(tests: pd.DataFrame, method: str, other: str) -> str:
    """One row of `tables.t_tests` in plain words, by the corrected test."""
    row = tests.loc[(method, other)]
    difference, p = row["difference"], row["corrected p"]
    side = f"{abs(difference):.2f} points of macro-F1 {'above' if difference > 0 else 'below'}"
    claim = f"{method} is {side} {other}"
    if not difference:
        return f"{method} is level with {other}."
    if pd.isna(p):
        return f"{claim}; one fold is too few for a test."
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    meaning = "a significant difference" if p < LEVEL else "which chance alone could explain"
    return f"{claim}, {meaning} (corrected {shown})."
