"""The model file: a zip archive of one JSON document and the arrays that it names.

Every later release must open today's files. So each of the `KINDS` keeps its name, its fields and
their meaning, whatever its class is called. A change that an old release would misread takes a new
`VERSION`.
"""

import hashlib
import json
import os
from dataclasses import fields
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from adclib.atomic import replacing
from adclib.common import Array, Record
from adclib.matrices import halved
from adclib.methods.smart_plus import combiner, contrastive, encoders, ensemble, members, terms
from adclib.methods.smart_plus.copies import Validation
from adclib.methods.smart_plus.familiarity import Familiarity, known_share
from adclib.methods.smart_plus.shortcut import Shortcut
from adclib.representations.models import ModelUnavailableError
from adclib.targets import seed_from

FORMAT, VERSION, DOCUMENT = "adclib model", 2, "model.json"
# Each kind of part, with its class and its arrays' axes. An axis in capitals is one for all parts.
KINDS: dict[str, tuple[Any, str]] = {
    "ensemble": (ensemble.Ensemble, ""),
    "words": (terms.Words, ""),
    "vocabulary": (terms.Vocabulary, "keys:terms frequencies:terms"),
    "encoders": (encoders.Encoders, ""),
    "linear": (members.Linear, "weights:columns,CLASSES intercept:CLASSES"),
    "nearest": (members.Nearest, "rows:ROWS,columns codes:ROWS"),
    "experts": (members.Experts, "rows:ROWS,d centres:n,d regions:n,size duals:n,size,CLASSES"),
    "tuned": (contrastive.Tuned, ""),
    "combiner": (combiner.Combiner, "weights:CLASSES,members bias:CLASSES shift:CLASSES"),
    "shortcut": (Shortcut, ""),
    "familiarity": (Familiarity, "rows:ROWS,columns codes:ROWS"),
    "validation": (Validation, "shares:n,CLASSES codes:n groups:n familiarity:n"),
}
AXES = (
    "classes_:CLASSES copies_:TEXTS,CLASSES hits_:ROWS,MEMBERS "
    "groups_:ROWS oof_confidence_:ROWS oof_right_:ROWS"
)
# The other fitted attributes are large.
SAVED = (
    "classes_ language_ models_ max_tokens_ n_truncated_ ensemble_ combiner_ shortcut_ "
    "embedded_share_ familiarity_ copies_ fallback_ validation_ hits_ groups_ "
    "oof_confidence_ oof_right_"
)
PROBE = ["Is this the model that was saved?"]


def _probe(plus: Any) -> list[Any]:
    """The start of each encoder's vector for one text."""
    found = plus.ensemble_.encoders.embed(PROBE) if plus.models_ else []
    return [vectors.flat[:32].tolist() for vectors in found]


def write(path: Path, plus: Any, metadata: Record) -> None:
    if plus.extra_members:
        raise ValueError(
            f"A model with extra_members ({', '.join(dict(plus.extra_members))}) cannot be saved: "
            "a model file holds only arrays and JSON, and these are code. Use pickle for it."
        )
    arrays: Record = {}
    content = {
        "settings": plus.get_params() | {"random_state": seed_from(plus.random_state)},
        "fitted": {name: getattr(plus, name) for name in SAVED.split()},
        "probe": _probe(plus),
    }
    document = {"format": FORMAT, "version": VERSION, "metadata": plus.metadata_ | metadata}
    document["content"] = json.loads(json.dumps(content, default=partial(_plain, arrays)))
    with replacing(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, stored in {DOCUMENT: json.dumps(document, indent=1), **arrays}.items():
            archive.writestr(name, stored)


def _plain(arrays: Record, value: Any) -> Any:
    """What JSON can hold. Arrays go into `arrays` under their digests, so each is stored once."""
    for kind, (part, _) in KINDS.items():
        if type(value) is part:
            return {"part": kind, "fields": {f.name: getattr(value, f.name) for f in fields(value)}}
    if not isinstance(value, np.ndarray):
        return value.item() if isinstance(value, np.generic) else os.fspath(value)
    if value.dtype.kind in "OUT":
        return {"texts": value.tolist(), "dtype": value.dtype.char}
    is_halved = value.dtype == "f4" and np.array_equal(halved(value), value)
    np.save(stored := BytesIO(), value.astype("f2") if is_halved else value)
    name = f"{hashlib.sha256(stored.getbuffer()).hexdigest()[:20]}.npy"
    arrays[name] = stored.getvalue()
    return {"array": name, "dtype": value.dtype.str}


def read(path: Path, plus: Any, given: Any) -> Any:
    """Fill a new classifier from a file, with the encoders that are `given` in place of its own."""
    sizes: dict[str, int] = {}
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            document = json.loads(archive.read(DOCUMENT))
            if (version := {FORMAT: document["version"]}[document["format"]]) <= VERSION:
                content = json.loads(
                    json.dumps(document["content"]), object_hook=partial(_built, archive, sizes)
                )
                fitted = content["fitted"] if version > 1 else _from_version_1(content["fitted"])
                vars(plus.set_params(**content["settings"])).update(
                    {name: fitted[name] for name in SAVED.split()},
                    metadata_=dict(document["metadata"]),
                )
                _check_whole(plus, sizes, given, content.get("probe"))
                return plus
        except (MemoryError, ModelUnavailableError):
            raise
        except Exception as error:  # zip, zlib, JSON and NumPy each have errors of their own
            raise ValueError(
                f"{path} is damaged, or is not a model file. Copy it again, or train again."
            ) from error
    raise ValueError(
        f"{path} has format version {version}, and this adclib reads up to {VERSION}. "
        "Upgrade adclib."
    )


def _built(archive: ZipFile, sizes: dict[str, int], value: Record) -> Any:
    match value:
        case {"part": kind, "fields": given}:
            part, axes = KINDS[kind.lower().replace("panel", "ensemble")]  # as version 1 has them
            return _checked(part(**given), axes, sizes)
        case {"texts": texts, "dtype": dtype}:
            return np.array(texts, dtype)
        case {"array": name, "dtype": dtype}:
            return np.load(BytesIO(archive.read(name)), allow_pickle=False).astype(dtype)
    return value.get("dict", value)  # version 1 wraps each mapping


def _checked(part: Any, axes: str, shared: dict[str, int]) -> Any:
    """Raise unless axes of one name have one length: NumPy would stretch some of them silently."""
    own: dict[str, int] = {}
    for field, names in (each.split(":") for each in axes.split()):
        if (array := getattr(part, field)) is not None:
            for name, size in zip(names.split(","), array.shape, strict=True):
                if (shared if name.isupper() else own).setdefault(name, size) != size:
                    raise ValueError(f"{field} has the shape {array.shape}")
    return part


def _check_whole(plus: Any, sizes: dict[str, int], given: Any, probe: Any) -> None:
    """Check the parts against each other, and try them all on one text."""
    fitted = plus.ensemble_
    sizes["MEMBERS"] = len(fitted.members)
    if plus.copies_ is not None:
        sizes["TEXTS"] = len(fitted.words.vocabularies["whole"].keys)
    _checked(_checked(plus, AXES, sizes).combiner_, "weights:CLASSES,MEMBERS", sizes)
    if fitted.encoders:
        fitted.encoders.restore(given)
        if tuned := fitted.members.get("tuned_lda"):
            tuned.settings = fitted.encoders.settings[0]
        # The unit vectors of another encoder are nearly unrelated; rounding moves them far less.
        if given and probe and not np.allclose(_probe(plus), probe, atol=0.02):
            raise ModelUnavailableError(f"The model was not trained with {given}, in that order.")
    plus.predict(PROBE)
    plus.assess(PROBE)


def _from_version_1(old: Record) -> Record:
    """Those models have no neighbours to judge by, and answer strange texts with class shares."""
    right, least = old["oof_right_"], old["least_known_"] + 1e-6
    return old | {
        "ensemble_": old["panel_"],
        "shortcut_": Shortcut(old["word_combiner_"], old["doubt_"], 0, 1)
        if old["models_"]
        else None,
        "familiarity_": Familiarity(None, None, (least / 2) ** 0.5),
        "copies_": None,
        "fallback_": (least, old["class_shares_"].reshape(old["classes_"].shape)),
        "validation_": Validation(
            old["oof_confidence_"][:, None], 1 - right, old["groups_"], np.ones_like(right)
        ),
    }


def as_in_version_1(shares: Array, X: Any, texts: Array, least: float, prior: Array) -> Array:
    """The probabilities move to the `prior` as the known share falls from `least` to half that."""
    known = np.maximum(known_share(X["words"]), known_share(X["characters"])) + 1e-6
    trust = (2 * known / least - 1).clip(0.01, 1) * ~terms.is_blank(texts)
    return prior + trust[:, None] * (shares - prior)
