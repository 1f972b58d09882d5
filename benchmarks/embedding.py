"""`SentenceEmbedder`, from an empty cache, against `SentenceTransformer.encode`."""

import argparse
import os
import tempfile
from typing import Any

from sentence_transformers import SentenceTransformer

from adclib import SentenceEmbedder, load_corpus
from adclib.representations import models
from adclib.representations.td_bert import term_vectorizer
from benchmarks.measure import show, timed


def compare(model: str, kind: str, texts: list[str]) -> list[dict[str, Any]]:
    """Loading the model is outside both times."""
    plain = models.load(SentenceTransformer, model)
    plain.encode(["warm up"])
    slow, expected = timed(lambda: plain.encode(texts, normalize_embeddings=True))

    def one(precision: str) -> dict[str, Any]:
        embedder = SentenceEmbedder(model, precision=precision)
        embedder.transform([f"warm up for {kind}"])
        fast, vectors = timed(lambda: embedder.transform(texts))
        times = {"plain s": slow, "adclib s": fast, "x": slow / fast}
        least = f"{(vectors * expected).sum(axis=1).min():.5f}"
        return {
            "input": kind,
            "count": len(texts),
            "precision": precision,
            **times,
            "cosine": least,
        }

    return [one("auto"), one("full")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=models.MINILM)
    args = parser.parse_args()
    texts = load_corpus("imdb_1000").texts
    terms = term_vectorizer().fit(texts).get_feature_names_out()
    with tempfile.TemporaryDirectory() as empty:
        os.environ["ADCLIB_CACHE"] = empty
        inputs = {"documents": list(texts[::2]), "terms": list(terms[::8])}
        show([row for kind, some in inputs.items() for row in compare(args.model, kind, some)])


if __name__ == "__main__":
    main()
