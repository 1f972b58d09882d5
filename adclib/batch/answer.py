"""The report's first screen: which classifier, how good, and how to train it."""

import os
import shlex
import subprocess
import sys

import pandas as pd

from adclib.batch.chapters import Chapter
from adclib.common import Record, listed
from adclib.corpora.load import NAMES
from adclib.runs.results import Results
from adclib.runs.score_files import PLUS, PLUS_ON_WORDS
from adclib.stats import interval_of
from adclib.study.params import READING
from adclib.study.session import Study

CONFUSIONS = 3
BEST_MEMBER = "Best member"  # another classifier in each fold, so it cannot be the answer


def answer(study: Study, chapters: list[Chapter]) -> Record | None:
    """What the report's template needs, from the scores that these very chapters wrote. None if
    they wrote none.
    """
    folder = study.outputs.folder
    if not (files := [file for c in chapters for file in c.scores if folder in file.parents]):
        return None
    results = Results.load(files)
    table = results.standings()
    if table.index[0] == BEST_MEMBER and len(table) > 1:
        table = results.only(*table.index[1:]).standings()
    ranked = table[table["left out"] == ""]
    plus = next((name for name in (PLUS, PLUS_ON_WORDS) if name in table.index), None)
    best = plus if plus in ranked.index[ranked["verdict"] == "best"] else ranked.index[0]
    found = {"table": table, "best": best, "plus": plus, "others": ranked.drop(best)}
    found["command"] = train_command(study, plus != PLUS_ON_WORDS)
    return found | _quality(study, results.only(str(plus or best)).predictions)


def _quality(study: Study, answers: pd.DataFrame) -> Record:
    """Accuracy over all tested documents, beside the best that one constant answer can do."""
    answers = answers.drop_duplicates("document")  # of several repeats, the first counts
    labels, right = answers["label"], answers["label"] == answers["prediction"]
    groups = None if study.groups is None else study.groups[answers["document"]]
    sizes = labels.value_counts()
    wrong = answers[~right].value_counts(["label", "prediction"]).head(CONFUSIONS)
    return {
        "tested": len(answers),
        "interval": interval_of(right.to_numpy(), groups),
        "guess": (sizes.index[0], sizes.iloc[0] / len(labels)),
        "confusions": [(*pair, count, sizes[pair[0]]) for pair, count in wrong.items()],
    }


def train_command(study: Study, embeddings: bool) -> str:
    """The command that trains SMART+ on the corpus as this study read it."""
    p = study.params
    corpus = p.dataset if p.dataset in NAMES else os.path.abspath(os.path.expanduser(p.dataset))
    words = [sys.executable, "-m", "adclib", "train", corpus]  # it runs from any folder and shell
    options = {name: getattr(p, name) for name in READING}
    options["language"] = None if p.language == study.outputs.guessed_language else p.language
    options["model"] = p.plus_model if embeddings else "none"
    for name, values in options.items():
        flag = f"--{name.replace('_', '-')}"
        for value in map(str, listed(values)):
            words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    words += ["--out", f"{study.corpus.name.lstrip('-')}.adc"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
