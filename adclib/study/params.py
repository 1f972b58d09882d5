"""A study's parameters: their types and defaults, and the files in params/ that set them."""

import ast
import difflib
import os
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from adclib.corpora.named import NAMES
from adclib.methods.bert import BERT
from adclib.representations.words import LANGUAGES


def shipped(name: str) -> Path:
    """The notebooks or params folder: inside an installed package, beside a cloned one."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


class ParameterError(ValueError):
    """A parameter is misspelt or has the wrong type."""


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("YAML reads yes, no, on and off as booleans; expected a number")
    return value


def _parsed(value: Any) -> Any:
    """papermill's -p passes a list as one string."""
    return yaml.safe_load(value) if isinstance(value, str) and value.startswith("[") else value


Whole = Annotated[int, BeforeValidator(_no_boolean), Field(ge=0, lt=2**32)]
Count = Annotated[Whole, Field(ge=1)]
Listed = BeforeValidator(_parsed)


class Parameters(BaseModel):
    """Every parameter, as docs/parameters.md describes them. A `*_folds` of None means all."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    dataset: str
    text_column: str | Count | None = None
    label_column: str | Count | None = None
    language: str = "auto"
    sample: Count | None = None
    folds: Annotated[Whole, Field(ge=2)] = 10
    max_folds: Count | None = None
    seed: Whole = 0
    twins_together: bool = True

    pool: Literal["four", "six"] = "four"
    k: Count = 5
    validation: Annotated[float, Field(gt=0, lt=1)] = 0.36
    search: Literal["fast", "exhaustive"] = "fast"
    exhaustive_folds: Count | None = 1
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
    precision: Literal["auto", "full"] = "auto"
    stacking_folds: Whole | None = 1

    chapters: Annotated[list[Annotated[Count, Field(le=9)]], Listed] = [1, 2, 3, 4, 5, 6, 7, 8, 9]
    out: str | None = None
    backend: Literal["auto", "cpu", "torch", "cuml"] = "auto"
    n_jobs: Annotated[int, BeforeValidator(_no_boolean)] = -1
    scheduler: str | None = None

    @field_validator("language")
    @classmethod
    def _known_language(cls, language: str) -> str:
        if language.lower() not in ("auto", *LANGUAGES):
            raise ValueError(f"expected auto or one of {', '.join(LANGUAGES)}")
        return language.lower()

    @property
    def root(self) -> Path:
        """The folder of all results: figures/ beside notebooks/, unless another is named."""
        here = Path.cwd()
        default = (here.parent if here.name == "notebooks" else here) / "figures"
        return Path(self.out or os.environ.get("ADCLIB_FIGURES") or default)


def read_file(path: Path) -> dict[str, Any]:
    """A params file's settings."""
    try:
        settings = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise ParameterError(f"{path} could not be read: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict):
        raise ParameterError(f"{path} should hold lines such as 'dataset: yelp'.")
    return settings


def shipped_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("params").glob("*.yml"))}


def resolve(given: dict[str, Any]) -> Parameters:
    """The settings in the dataset's file in params/, if it has one, overlaid with those given."""
    file = shipped_files().get(str(given.get("dataset", "default")))
    base = read_file(file) if file else {}
    if base.get("dataset") in NAMES:
        given = given | {"dataset": base["dataset"]}
    try:
        return Parameters.model_validate(base | given)
    except ValidationError as error:
        raise ParameterError(" ".join(map(_sentence, error.errors()))) from None


def from_notebook(namespace: dict[str, Any]) -> Parameters:
    """Read a chapter's parameters cell, where None means unset, and what papermill injected."""
    names: list[str] = [
        name for name in ("dataset", "sample", "folds", "seed") if name in namespace
    ]
    given = {name: namespace[name] for name in names if namespace[name] is not None}
    for cell in namespace.get("In", []):
        if cell.startswith("# Parameters\n"):  # papermill itself only warns of unknown names
            for line in ast.parse(cell).body:
                if isinstance(line, ast.Assign):
                    name = ast.unparse(line.targets[0])
                    given[name] = namespace[name]
    return resolve(given)


def _sentence(error: Any) -> str:
    name = str(error["loc"][0])
    if error["type"] != "extra_forbidden":
        return f"The parameter {name} cannot be {error['input']!r}: {error['msg']}."
    close = difflib.get_close_matches(name, Parameters.model_fields, n=1)
    return f"There is no parameter {name!r}" + (f"; did you mean {close[0]!r}?" if close else ".")
