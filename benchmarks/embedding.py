"""`SentenceEmbedder`, from an empty cache, against `SentenceTransformer.encode`."""

import argparse
import os
import tempfile
from typing import Any

from sentence_transformers import SentenceTransformer

from adclib import SentenceEmbedder, load_corpus
from adclib.representations import models
from adclib.representations.td_bert import TDBertVectorizer
from benchmarks.measure import store, timed
from benchmarks.peer_methods import prefixed


def compare(model: str, kind: str, texts: Any) -> dict[str, Any]:
    """Loading the model is outside both times."""
    plain, embedder = models.load(SentenceTransformer, model), SentenceEmbedder(model)
    plain.encode(["warm up"])
    embedder.transform([f"warm up for {kind}"])
    slow, expected = timed(lambda: plain.encode(prefixed(model, texts), normalize_embeddings=True))
    fast, vectors = timed(lambda: embedder.transform(texts))
    assert (vectors * expected).sum(axis=1).min() > 0.9997
    return {
        "Input": f"{len(texts):,} {kind}",
        "Plain, s": slow,
        "Ours, s": fast,
        "Faster": slow / fast,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", default="20ng")
    parser.add_argument("--model", default="intfloat/e5-small-v2")
    parser.add_argument("--sample", type=int, default=256, help="documents; 0 takes them all")
    args = parser.parse_args()
    corpus = load_corpus(args.corpus)
    texts = (corpus.sample(args.sample) if args.sample else corpus).texts
    terms = TDBertVectorizer().counter().fit(texts).get_feature_names_out()[::8][:50_000]
    with tempfile.TemporaryDirectory() as empty:
        os.environ["ADCLIB_CACHE"] = empty
        rows = [compare(args.model, "documents", texts), compare(args.model, "bigrams", terms)]
    store("embedding", rows, "Input")


if __name__ == "__main__":
    main()
