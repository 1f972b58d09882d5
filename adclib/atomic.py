"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden draft to write, which takes the path's place only if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        if path.exists():  # a private file stays private
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:  # a full disk names no file, or else the draft
        if error.filename and not Path(error.filename).name.startswith(draft.stem):
            raise
        raise OSError(
            error.errno, os.strerror(error.errno) if error.errno else str(error), path
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def save(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str]) -> None:
    """Refuse, before any work, a file that cannot be written or would replace another in use."""
    sources = [path for name in inputs if (path := Path(name).expanduser()).exists()]
    places: list[Path] = []
    for out in filter(None, outputs):
        place = out.resolve()
        for source in sources:
            if (out.exists() and out.samefile(source)) or source.resolve() in place.parents:
                raise ValueError(f"{out} would be written over or into the input {source}.")
        if place in places:
            raise ValueError(f"{out} is named for two outputs.")
        places.append(place)
        folder = next(filter(Path.exists, place.parents), place)
        if out.exists() != out.is_file() or not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ValueError(f"{out} is not a file that can be written.")
