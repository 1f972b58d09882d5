"""A study's parameters: their types and defaults, and the files in params/ that set them."""

import difflib
import os
from contextlib import suppress
from inspect import signature
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from adclib.common import Record, listed
from adclib.corpora.load import NAMES, load_corpus
from adclib.errors import ParameterError, reading
from adclib.methods.bert import BERT
from adclib.representations.words import LANGUAGES


def shipped(name: str) -> Path:
    """The notebooks or params folder: inside an installed package, beside a cloned one."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("YAML reads yes, no, on and off as booleans; expected a number")
    return value


def _parsed(value: Any) -> Any:
    """papermill's -p passes a list as one string."""
    with suppress(yaml.YAMLError):
        if isinstance(value, str) and value.startswith("["):
            return yaml.safe_load(value)
    return value


Whole = Annotated[int, BeforeValidator(_no_boolean), Field(ge=0, lt=2**32)]
Count = Annotated[Whole, Field(ge=1)]
Listed = BeforeValidator(_parsed)
Column = str | Count
Text = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)
]
Language: Any = Annotated[Literal[("auto", *LANGUAGES)], BeforeValidator(lambda v: str(v).lower())]
Chapters = Annotated[
    list[Whole],
    Field(min_length=1),
    BeforeValidator(lambda v: [v] if str(v).isdigit() else v),
    Listed,
]

READING = list(signature(load_corpus).parameters)[1:]  # its options


class Parameters(BaseModel):
    """Every parameter, as docs/parameters.md describes them. A `*_folds` of None means all."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    dataset: Text
    text_column: Annotated[Column | list[Column] | None, Listed] = None
    label_column: Column | None = None
    split_column: Column | None = None
    group_column: Column | None = None
    sheet: Column | None = None
    encoding: str | None = None
    several_labels: Literal["first", "rows", "combined"] | None = None
    header: int | None = None
    language: Language = "auto"
    sample: Count | None = None
    folds: Annotated[Whole, Field(ge=2)] | None = None
    repeats: Count = 1
    max_folds: Count | None = None
    seed: Whole = 0
    twins_together: bool = True
    near_twins: bool = True
    extensions: Annotated[Text | list[Text] | None, Listed] = None

    pool: Literal["four", "six"] = "four"
    k: Count = 5
    validation: Annotated[float, Field(gt=0, lt=1)] = 0.36
    search: Literal["fast", "exhaustive"] = "fast"
    exhaustive_folds: Count | None = 1
    region_folds: Count | None = 1
    forest_trees: Annotated[list[Count], Listed, Field(min_length=1)] = [100, 200, 300]
    leave_out_sample: Annotated[Whole, Field(ge=12, le=200)] = 40

    metalazy_k: Count = 200
    metalazy_learner: Literal["auto", "naive_bayes", "logistic", "extra_trees"] = "auto"
    metalazy_weighting: Literal["inverse", "cosine", "none"] = "inverse"
    metalazy_folds: Whole | None = None
    bert_model: str = BERT
    bert_epochs: Count = 5
    bert_learning_rate: Annotated[float, BeforeValidator(_no_boolean), Field(gt=0)] = 5e-5
    bert_folds: Whole | None = 0
    resampled_splits: Whole = 10

    embedding_models: Annotated[list[str], Listed] = []
    td_sample: Count | None = 1000
    mlp_folds: Whole | None = 3
    plus_model: str | None = None
    plus_tune: bool = True
    peer_tokens: Annotated[Whole, Field(ge=16)] = 512
    precision: Literal["auto", "full"] = "auto"
    stacking_folds: Whole | None = 1

    chapters: Chapters | None = None
    out: Text | None = None
    backend: Literal["auto", "cpu", "torch", "cuml"] = "auto"
    n_jobs: Annotated[int, BeforeValidator(_no_boolean)] = -1
    scheduler: str | None = None

    @property
    def root(self) -> Path:
        """The folder of all results: figures/ beside notebooks/, unless another is named."""
        return Path(self.out or os.environ.get("ADCLIB_FIGURES") or home() / "figures")

    @property
    def extension_files(self) -> list[Path]:
        return [Path(name).expanduser() for name in listed(self.extensions)]


def home() -> Path:
    """The folder that holds a reader's notebooks/, params/ and figures/."""
    here = Path.cwd()
    return next((path.parent for path in (here, here.parent) if path.name == "notebooks"), here)


def read_file(path: Path) -> Record:
    """A params file's settings. Its paths may be relative to it."""
    with reading(path, "a params file"):
        settings = yaml.safe_load(path.read_bytes())
    if not isinstance(settings, dict):
        raise ParameterError(f"{path} should hold lines such as 'dataset: yelp'.")
    return _anchored(settings, path.parent)


def _anchored(settings: Record, folder: Path) -> Record:
    """With each path that leads somewhere from this folder taken from there."""

    def anchored(name: Any) -> Any:
        if isinstance(name, list):
            return [anchored(item) for item in name]
        found = isinstance(name, str | Path) and os.path.exists(folder / name)
        return str(folder / name) if found and name not in (*NAMES, *shipped_files()) else name

    return settings | {n: anchored(settings[n]) for n in ("dataset", "extensions") if n in settings}


def shipped_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("params").glob("*.yml"))}


def resolve(given: Record) -> Parameters:
    """The settings in the dataset's file in params/, if it has one, overlaid with those given.

    A reader's params/ folder comes before the installed one.
    """
    files = shipped_files() | {path.stem: path for path in (home() / "params").glob("*.yml")}
    name = str(given.get("dataset", "default"))
    base = read_file(files[name]) if name in files else {}
    if (inner := base.get("dataset")) and (inner in NAMES or not os.path.exists(name)):
        given = given | {"dataset": inner}
        base = (
            read_file(files[inner]) if name not in shipped_files() and inner in files else {}
        ) | base
    try:
        return Parameters.model_validate(base | given)
    except ValidationError as error:
        faults = {fault["loc"][0]: _sentence(fault) for fault in error.errors()[::-1]}
        raise ParameterError(" ".join(reversed(faults.values()))) from None


def from_notebook(namespace: Record) -> Parameters:
    """The parameters are the kernel's variables, but for those whose names start with _.

    A chapter's first cell begins with `%reset -f`, so that an earlier run leaves none behind.
    """
    injected = "".join(cell for cell in namespace.get("In", []) if cell.startswith("# Parameters"))
    unset = [n for n in ("dataset", "sample", "folds", "seed") if f"\n{n} = None" not in injected]
    given = {
        name: value
        for name, value in namespace.items()
        if not (name.startswith("_") or name in ("In", "Out") or (value is None and name in unset))
        if not (callable(value) or isinstance(value, ModuleType))
    }
    if "study" in given:
        raise ParameterError(
            "This kernel still holds the variables of an earlier run. Run the chapter's first cell "
            "again, with `%reset -f` as its first line, and then this one."
        )
    for folder in Path.cwd(), home() / "notebooks", home():
        given = _anchored(given, folder)
    return resolve(given)


def _sentence(error: Any) -> str:
    name = str(error["loc"][0])
    if error["type"] == "missing":
        return f"The parameter {name} is not set."
    if error["type"] != "extra_forbidden":
        return f"The parameter {name} cannot be {error['input']!r}: {error['msg']}."
    close = difflib.get_close_matches(name, Parameters.model_fields, n=1)
    return f"There is no parameter {name!r}" + (f"; did you mean {close[0]!r}?" if close else ".")
