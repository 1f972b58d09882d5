"""`adclib suggest`: write a batch of rows for a person to label."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from adclib.atomic import check_outputs
from adclib.corpora.columns import places_of
from adclib.corpora.labels import spelling
from adclib.errors import CorpusError, spelt
from adclib.labelling.inputs import read_labelled, read_unlabelled
from adclib.labelling.selection import MOST_POOL, ONE_IN, examples_of, suggest_rows
from adclib.labelling.training import classifier
from adclib.methods.smart_plus.encoders import plan
from adclib.methods.smart_plus.self_training import candidates
from adclib.tables.read import read_table
from adclib.tables.vocabulary import plain
from adclib.tables.write import check_writable, write_table


def suggest(args: Any) -> None:
    """`args` are the command's."""
    check_outputs([args.out], [args.unlabelled, *args.labelled])
    if args.out.exists():
        raise CorpusError(f"{args.out} exists, and may hold labels. Delete it, or name a new file.")
    table, pool, columns = read_unlabelled(args)
    check_writable(args.out, table.frame[:0])
    texts, labels = pool[:0], pool[:0]
    if args.labelled:
        with spelt("--labelled-"):
            corpus = read_labelled(args.labelled, args.reading, columns)
        texts, labels = corpus.texts, corpus.labels
    # A class that has labels keeps their spelling.
    classes = sorted({spelling(name): name for name in [*args.classes, *labels]}.values())
    sample = pool[candidates(pool, texts, MOST_POOL)]
    # One limit for the model and the sample, so that all the batches share their embeddings.
    model = classifier(args).set_params(tune=False, max_tokens=plan([*texts, *sample])[0])
    examples = examples_of(np.array(classes), sample, model) if args.classes else []
    pairs = [
        *zip(texts, labels, strict=True),
        *(pair for pair in examples if pair[1] not in labels),
    ]
    if fitted := len({label for _, label in pairs}) > 1:
        model.fit(*zip(*pairs, strict=True), unlabelled=sample)

    own = [place for place, name in enumerate(table.names) if plain(name) == "label"]
    filled = pool[np.char.strip(table.texts(*own)) != ""] if own else []
    known = [*filled, *_offered(args.labelled, columns), *texts]
    # Names alone are no ground for doubt: an easy class would get no row.
    doubts = fitted and args.labelled
    picks = suggest_rows(pool, model if doubts else classifier(args), args.rows, labelled=known)
    if not len(picks):
        raise CorpusError(f"Every row of {args.unlabelled} is blank, labelled, or a copy of one.")
    batch = table.frame.iloc[picks].assign(label=None)
    if fitted:
        batch["suggested_label"] = model.predict(pool[picks])
    others = "doubtful" if doubts else "typical"
    batch["why_picked"] = np.where(np.arange(len(picks)) < args.rows // ONE_IN, "at random", others)
    batch.attrs["choices"] = classes
    write_table(args.out, batch)
    if len(pool) > MOST_POOL:
        print(f"Chose from a random sample of {MOST_POOL:,} rows.")
    print(
        f"Wrote {len(picks):,} rows to {args.out}. Fill in their column 'label', "
        f"or leave a row empty to skip it. The {len(classes):,} class(es) so far: {classes!s:.300}"
    )


def _offered(paths: list[str], columns: list[str]) -> Iterator[str]:
    """The texts of those files that are batches. A row that was skipped would else come again."""
    for path in paths:
        with suppress(CorpusError):
            if "why_picked" in (batch := read_table(Path(path))).names:
                yield from batch.texts(*places_of(batch, columns, "text_column"))
