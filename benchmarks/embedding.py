"""`SentenceEmbedder`, from an empty cache, against `SentenceTransformer.encode`."""

import argparse
import os
import tempfile
from typing import Any

from sentence_transformers import SentenceTransformer

from adclib import SentenceEmbedder, load_corpus
from adclib.representations import models
from adclib.representations.td_bert import TDBertVectorizer
from benchmarks.measure import show, timed
from benchmarks.peer_methods import prefixed


def compare(model: str, kind: str, texts: Any, settings: list[dict]) -> list[dict[str, Any]]:
    """Loading the model is outside both times. On a GPU, "tokenising" is the host's share."""
    plain = models.load(SentenceTransformer, model)
    plain.encode(["warm up"])
    slow, expected = timed(lambda: plain.encode(prefixed(model, texts), normalize_embeddings=True))

    def one(options: dict[str, Any]) -> dict[str, Any]:
        embedder = SentenceEmbedder(model, **options)
        embedder.transform([f"warm up for {kind}"])
        fast, vectors = timed(lambda: embedder.transform(texts))
        host, _ = timed(lambda: embedder.encoder().tokenize(texts, embedder.max_tokens))
        times = {"plain s": slow, "adclib s": fast, "x": slow / fast, "tokenising s": host}
        least = f"{(vectors * expected).sum(axis=1).min():.5f}"
        return {"input": kind, "count": len(texts), "options": options, **times, "cosine": least}

    return [one(options) for options in settings]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", default="20ng")
    parser.add_argument("--model", default="intfloat/e5-small-v2")
    parser.add_argument("--sample", type=int, default=256, help="documents; 0 takes them all")
    args = parser.parse_args()
    corpus = load_corpus(args.corpus)
    texts = (corpus.sample(args.sample) if args.sample else corpus).texts
    terms = TDBertVectorizer().counter().fit(texts).get_feature_names_out()[::8]
    whole: list[dict] = [{"precision": "full"}, {}]
    with tempfile.TemporaryDirectory() as empty:
        os.environ["ADCLIB_CACHE"] = empty
        rows = compare(args.model, "documents", texts, [*whole, {"max_tokens": 128}])
        show(rows + compare(args.model, "terms", terms, whole))


if __name__ == "__main__":
    main()
