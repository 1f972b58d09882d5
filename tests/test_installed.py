"""The product as a user meets it: from a wheel, and in a real browser."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.batch.test_runner import OPEN, PUBLISH, chapter, two_corpora  # noqa: F401

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("source", [ROOT, f"git+{ROOT.as_uri()}"], ids=["folder", "git URL"])
def test_the_wheel_runs_a_study_in_an_empty_folder(source, tmp_path, monkeypatch):
    site, work = tmp_path / "site", tmp_path / "work"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "-t", site, source], check=True
    )
    work.mkdir()
    environment = os.environ | {"PYTHONPATH": str(site), "ADCLIB_FIGURES": ""}

    def run(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=work, env=environment, text=True).strip()

    assert run("-c", "from adclib.study.params import *; print(shipped('params'))").startswith(
        str(site)
    )
    monkeypatch.chdir(work)
    chapter("20_ridge", OPEN, PUBLISH)
    report = Path(run("-m", "adclib", "study", "-p", "chapters", "[1, 9, 20]"))
    assert "ridge,guess" in (work / "figures/summary/09_paper.csv").read_text("utf-8").replace(
        '"', ""
    )
    assert report.is_relative_to(work) and "first place goes to" in report.read_text(
        encoding="utf-8"
    )
    run("-m", "adclib", "lab", "--version")
    for brought in ("notebooks/09_summary.ipynb", "params/yelp.yml", "docs/glossary.md"):
        assert (work / brought).read_bytes() == (site / "adclib" / brought).read_bytes()


def test_the_recipes_pass_from_the_wheel(tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "-t", site, ROOT], check=True
    )
    for folder in ("tests", "docs"):
        shutil.copytree(ROOT / folder, work / folder)
    shutil.copy(ROOT / "conftest.py", work)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "tests/test_catalogue.py",
        "tests/test_tutorials.py",
    ]
    subprocess.run(command, cwd=work, env=os.environ | {"PYTHONPATH": str(site)}, check=True)


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=next(found))
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.set_default_timeout(180_000)
        yield page
        browser.close()


@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_in_a_browser(two_corpora, page, width):  # noqa: F811
    page.set_viewport_size({"width": width, "height": 800})
    page.context.set_offline(True)
    page.goto(two_corpora[2].as_uri())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert page.locator(".answer h2").first.bounding_box()["y"] < 600
    fraction = page.locator("mfrac").first.locator("> *")
    assert fraction.nth(0).bounding_box()["y"] < fraction.nth(1).bounding_box()["y"]
    assert not page.locator("details pre").first.is_visible()
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.mouse.wheel(0, 5000)
    if width < 1000:
        page.locator(".jump").click()
    assert page.locator("nav h2").evaluate("e => e.getBoundingClientRect().top < innerHeight")
    page.locator("nav a", has_text="Is ridge enough").nth(3).click()
    assert page.locator(":target").bounding_box()["y"] < 800


@pytest.fixture
def lab(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "adclib", "lab", tmp_path, "--no-browser", "--allow-root"]
    command += [f"--port={port}", "--ip=127.0.0.1", "--IdentityProvider.token=test"]
    command += ["--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"]
    server = subprocess.Popen(
        command, env=os.environ | {"JUPYTER_CONFIG_DIR": str(tmp_path / "config")}
    )
    for _ in range(120):
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                break
        time.sleep(0.25)
    yield f"http://127.0.0.1:{port}/?token=test"
    server.terminate()
    server.wait(30)


def run_chapter(page, lab, link, widget):
    page.goto(lab)
    page.get_by_role("link", name=link).first.click()
    page.wait_for_function(
        "jupyterapp.shell.currentWidget?.title.label.startsWith('0') && "
        "jupyterapp.shell.currentWidget.sessionContext.session?.kernel?.status === 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => 0)")
    page.evaluate(
        "const book = jupyterapp.shell.currentWidget.content;"
        "const at = book.widgets.findIndex(w => w.model.sharedModel.source.includes('@interact'));"
        "book.scrollToItem(at, 'start')"
    )
    assert not page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count()
    return page.locator(".widget-interact", has=page.locator(widget))


def test_the_slider_redraws_the_scores(page, lab, tmp_path):
    widget = run_chapter(page, lab, "05 Sweeps of k", ".noUi-handle")
    before = widget.locator("img").get_attribute("src")
    widget.locator(".noUi-base").click()
    page.wait_for_function(
        "old => (document.querySelector('.widget-interact img')?.src ?? old) !== old", arg=before
    )
    page.screenshot(path=tmp_path / "slider.png")
    assert widget.locator(".widget-readout").inner_text() != "1"


def test_a_typed_text_gets_its_neighbours(page, lab, tmp_path):
    widget = run_chapter(page, lab, "04 SMART", "input")
    widget.locator("img").wait_for()
    assert "stupid" not in widget.locator("table").inner_text()
    widget.locator("input").fill("stupid")
    widget.locator("input").press("Enter")
    widget.locator("table", has_text="stupid").wait_for()
    widget.locator("img").wait_for()
    page.screenshot(path=tmp_path / "explorer.png")
    assert "SMART answers" in widget.inner_text()
