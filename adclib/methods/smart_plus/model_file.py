"""The model file: a zip archive of one JSON document and the arrays that it names.

Every later release must open today's files. So the classes in `PARTS` keep their names, fields and
meaning, with the constants that their methods read. A change that an old release would misread
takes a new `VERSION`.
"""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from adclib.atomic import replacing
from adclib.common import Array
from adclib.methods.smart_plus.combiner import Combiner
from adclib.methods.smart_plus.encoders import Encoders
from adclib.methods.smart_plus.members import Experts, Linear, Nearest
from adclib.methods.smart_plus.panel import Panel
from adclib.methods.smart_plus.terms import Vocabulary, Words
from adclib.methods.smart_plus.tuning import Tuned

FORMAT, VERSION, DOCUMENT = "adclib model", 1, "model.json"
PARTS = {
    part.__name__: part
    for part in (Combiner, Encoders, Experts, Linear, Nearest, Panel, Tuned, Vocabulary, Words)
}


def write(path: Path, content: dict[str, Any], metadata: dict[str, Any]) -> None:
    arrays: dict[str, Array] = {}
    header = {"format": FORMAT, "version": VERSION, "metadata": metadata}
    document = json.dumps(header | {"content": _plain(content, arrays)}, indent=1)
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(DOCUMENT, document)
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def _plain(value: Any, arrays: dict[str, Array]) -> Any:
    """What JSON can hold. Arrays go into `arrays` under their digests, so each is stored once."""
    if type(value) in PARTS.values():
        return {"part": type(value).__name__, "fields": _plain(vars(value), arrays)}
    if isinstance(value, dict):
        return {"dict": {key: _plain(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [_plain(item, arrays) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "OUT":
        return {"texts": value.tolist(), "dtype": value.dtype.char}
    if isinstance(value, np.ndarray):
        stored = value
        if stored.dtype == np.float32:
            with np.errstate(over="ignore"):
                half = stored.astype(np.float16)
            stored = half if np.array_equal(half, stored) else stored
        digest = hashlib.sha256(
            f"{stored.dtype}{stored.shape}{stored.strides}".encode() + stored.tobytes()
        )
        arrays[name := f"{digest.hexdigest()[:20]}.npy"] = stored
        return {"array": name, "dtype": value.dtype.str}
    if isinstance(value, Path):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value


@contextmanager
def reading(path: Path) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Give the content and the metadata. An error in using them counts as damage too."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            document = json.loads(archive.read(DOCUMENT))
            if document["format"] != FORMAT:
                raise KeyError(FORMAT)
            if document["version"] <= VERSION:
                yield _built(document["content"], archive, {}), dict(document["metadata"])
                return
        except MemoryError:
            raise
        except Exception as error:  # zip, zlib, JSON and NumPy each have errors of their own
            raise ValueError(
                f"{path} is damaged, or is not a model file. Copy it again, or train again."
            ) from error
    raise ValueError(
        f"{path} has format version {document['version']}, and this adclib reads up to {VERSION}. "
        "Upgrade adclib."
    )


def _built(value: Any, archive: zipfile.ZipFile, arrays: dict[tuple[str, str], Array]) -> Any:
    match value:
        case {"part": part, "fields": fields}:
            return PARTS[part](**_built(fields, archive, arrays))
        case {"dict": items}:
            return {key: _built(item, archive, arrays) for key, item in items.items()}
        case {"texts": texts, "dtype": dtype}:
            return np.array(texts, dtype)
        case {"array": name, "dtype": dtype}:
            if (name, dtype) not in arrays:
                stored = np.load(BytesIO(archive.read(name)), allow_pickle=False)
                arrays[name, dtype] = stored.astype(dtype, copy=False)
            return arrays[name, dtype]
        case list():
            return [_built(item, archive, arrays) for item in value]
        case dict():
            raise KeyError(value)
    return value
