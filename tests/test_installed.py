"""The product as a user meets it: from a wheel, and in a real browser."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from adclib.cli import main

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("source", [ROOT, f"git+{ROOT.as_uri()}"], ids=["folder", "git URL"])
def test_the_wheel_runs_a_study_in_an_empty_folder(source, tmp_path):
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
    report = Path(run("-m", "adclib", "study", "-p", "chapters", "[1, 9]"))
    assert report.is_relative_to(work) and "best mean rank" in report.read_text(encoding="utf-8")
    run("-m", "adclib", "lab", "--version")
    assert len(list(work.glob("notebooks/**/*.ipynb"))) == 11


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


def test_the_report_reads_offline(page, tmp_path, capsys):
    assert main(["study", "--out", str(tmp_path), "-p", "chapters", "[1, 5]"]) == 0
    page.context.set_offline(True)
    page.goto(Path(capsys.readouterr().out.splitlines()[-1]).as_uri())
    page.screenshot(path=tmp_path / "report.png")
    assert page.evaluate(
        "document.images.length && [...document.images].every(i => i.naturalWidth)"
    )
    assert not page.locator("details pre").first.is_visible()
    page.locator("summary").first.click()
    assert page.locator("details pre").first.is_visible()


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
    page.get_by_role("link", name=link).click()
    page.wait_for_function(
        "jupyterapp.shell.currentWidget?.title.label.startsWith('0') && "
        "jupyterapp.shell.currentWidget.sessionContext.session?.kernel?.status === 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => 0)")
    page.evaluate(
        "const book = jupyterapp.shell.currentWidget.content;"
        "const at = book.widgets.findIndex(w => w.model.sharedModel.source.includes('widgets.'));"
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
