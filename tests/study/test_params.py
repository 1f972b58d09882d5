import json
from pathlib import Path

import nbformat
import papermill
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from nbclient import NotebookClient

from adclib.study import literal, params
from adclib.study.params import ParameterError, from_notebook, resolve


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def typed(*cells):
    """The parameters of a fresh kernel that has run these cells."""
    namespace = {"In": ["", *cells], "Path": Path}
    exec("\n".join(cells), namespace)
    return from_notebook(namespace)


@pytest.mark.parametrize("name", params.shipped_files())
def test_every_params_file_is_valid(name):
    assert resolve({"dataset": name}).dataset in params.NAMES


def test_every_corpus_has_a_params_file_and_every_parameter_is_documented():
    assert set(params.NAMES) <= set(params.shipped_files())
    manual = (params.shipped("params").parent / "docs" / "parameters.md").read_text("utf-8")
    assert [name for name in params.Parameters.model_fields if f"`{name}`" not in manual] == []


def test_only_a_readers_own_corpus_keeps_near_twins_together_by_default():
    assert resolve({"dataset": "mine.csv"}).near_twins
    assert not any(resolve({"dataset": name}).near_twins for name in ("yelp", "reut90", "default"))


def test_strings_are_converted_or_refused():
    given = {"bert_learning_rate": "1e-3", "chapters": "[1, 12]", "k": "7", "text_column": "[a, 2]"}
    found = resolve({"dataset": "yelp"} | given)
    assert [getattr(found, name) for name in given] == [0.001, [1, 12], 7, ["a", 2]]
    assert resolve({"dataset": "yelp", "label_column": "[a] b"}).label_column == "[a] b"
    wrong = {"language": False, "k": True, "folds": "ten", "validation": 36, "chapters": []}
    for name, value in wrong.items():
        with pytest.raises(ParameterError, match=f"^The parameter {name} cannot be"):
            resolve({"dataset": "yelp", name: value})


def test_a_params_file_of_the_first_release_opens_whole(tmp_path):
    old = json.loads((Path(__file__).parents[1] / "stored" / "params_v1.json").read_text())
    (tmp_path / "old.yml").write_text(json.dumps(old))
    found = resolve(params.read_file(tmp_path / "old.yml")).model_dump()
    assert len(old) == 36 and {name: found[name] for name in old} == old


def test_every_parameter_works_from_the_first_cell():
    chosen = resolve({"dataset": "a.csv", "label_column": "Theme", "k": 3, "bert_folds": None})
    cell = "\n".join(f"{name} = {value!r}" for name, value in chosen)
    assert typed(cell) == chosen


def test_a_misspelling_in_the_first_cell_is_refused_with_the_nearest_name():
    with pytest.raises(ParameterError, match="no parameter 'sampel'; did you mean 'sample'"):
        typed('dataset = "default"\nsampel = 100')


def test_helpers_and_none_in_the_first_cell():
    found = typed('_folder = Path("data")\ndataset = _folder / "a.csv"\nseed = 2')
    assert found == resolve({"dataset": str(Path("data/a.csv")), "seed": 2})
    assert typed('dataset = "default"\nsample = None').sample == 1000
    with pytest.raises(ParameterError, match="Run the chapter's first cell again"):
        typed('dataset = "default"', "study, k = object(), 3")


def test_a_second_run_in_one_kernel_sees_only_the_edited_first_cell():
    chapter = nbformat.read(params.shipped("notebooks") / "01_corpus.ipynb", 4)
    first, opening = (cell.source for cell in chapter.cells[1:3])
    edits = [f"{first}\nsample = 60\nk = 9", f"{first}\n# k = 9"]
    edits += [first.replace("dataset =", "datset ="), first.replace("default", "gone.csv")]
    show = "print(len(study.corpus), study.params.k); pool = k = 3"
    cells = [nbformat.v4.new_code_cell(c) for edit in edits for c in (edit, opening, show)]
    NotebookClient(nbformat.v4.new_notebook(cells=cells), allow_errors=True).execute()
    assert [cells[n].outputs[0].text for n in (2, 5)] == ["60 9\n", "1000 5\n"]
    (misspelt,), (missing,) = (cells[n].outputs[0].traceback for n in (7, 10))
    assert "did you mean 'dataset'" in misspelt and str(Path.cwd()) in missing


def test_what_papermill_injects_overlays_the_first_cell():
    found = typed('dataset = "default"\nk = 9\nseed = 1', "# Parameters\nseed = 2\nsample = None\n")
    assert (found.k, found.seed, found.sample) == (9, 2, None)


def test_papermill_alone_also_refuses_a_misspelling():
    chapter = params.shipped("notebooks") / "01_corpus.ipynb"
    with pytest.raises(papermill.PapermillExecutionError, match="did you mean 'seed'"):
        papermill.execute_notebook(chapter, "out.ipynb", {"sed": 1})


def test_a_readers_params_folder_counts_and_paths_start_from_it(tmp_path, monkeypatch):
    for name in ("params/yelp.yml", "params/tickets.yml", "tickets.csv", "mine.py", "notebooks/x"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "params/yelp.yml").write_text("dataset: yelp\nk: 8")
    (tmp_path / "params/tickets.yml").write_text("dataset: ../tickets.csv\nk: 7")
    monkeypatch.chdir(tmp_path / "notebooks")
    assert typed('dataset = "yelp"').k == 8
    found = typed('dataset = "tickets"\nextensions = "mine.py"')
    assert found.k == 7 and Path(found.dataset).samefile(tmp_path / "tickets.csv")
    assert found.extension_files == [tmp_path / "mine.py"]
    (tmp_path / "notebooks/solutions").mkdir()
    monkeypatch.chdir("solutions")
    assert Path(typed('dataset = "tickets.csv"').dataset) == tmp_path / "tickets.csv"
    assert Path(typed('dataset = "x"').dataset) == tmp_path / "notebooks/x"


@pytest.mark.parametrize("text", ['<b a="x"> $\\frac{ `a` [b](c)', "`", "a``b`", "*a*\n\n# b"])
def test_a_users_text_stays_text_in_markdown(text):
    page = BeautifulSoup(MarkdownIt().render(f"x {literal(text)} y"), "html.parser")
    assert [tag.name for tag in page.find_all()] == ["p", "code"]
    assert page.code.text == " ".join(text.split())


def test_the_embeddings_peer_reads_whole_texts_or_says_so_in_its_name(study):
    for tokens, name in [(512, "Embeddings, logistic"), (96, "Embeddings (96 tokens), logistic")]:
        catalogue = study(**{"peer_tokens": tokens} if tokens < 512 else {}).catalogue
        assert name in catalogue.peers
        assert catalogue.methods[name].estimator[0].max_tokens == tokens
