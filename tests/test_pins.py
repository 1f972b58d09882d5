"""The pins resolve wherever docs/install.md says that they do. Only metadata is fetched."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
PYTHONS = ["3.11.0", "3.12.0", "3.13.0", "3.14.1"]
LINUX = "x86_64-manylinux_2_28"
PLATFORMS = [LINUX, "aarch64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"]


def resolve(python, platform, extra, monkeypatch):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--extra", extra]
    command += ["-c", "constraints.txt", "--only-binary", ":all:", "--no-annotate", "--no-header"]
    command += ["--python-version", python, "--python-platform", platform]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return dict(line.split("==") for line in done.stdout.split())


@pytest.mark.slow
@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("python", PYTHONS)
def test_every_claimed_platform_has_wheels(python, platform, monkeypatch):
    assert resolve(python, platform, "dev", monkeypatch)["torch"].startswith("2.13.0")


@pytest.mark.slow
@pytest.mark.parametrize("python", PYTHONS)
def test_cuml_resolves_beside_torchs_cuda(python, monkeypatch):
    found = resolve(python, LINUX, "cuml", monkeypatch)
    assert "cuml-cu13" in found and not [name for name in found if "cu12" in name]


@pytest.mark.parametrize("python", PYTHONS)
def test_no_pin_excludes_a_claimed_python(python):
    """A resolver may overlook a single excluded release, such as "!=3.14.1"; pip does not."""
    installed = {d.name.lower().replace("_", "-"): d for d in metadata.distributions()}
    for line in (ROOT / "constraints.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        pin = Requirement(line)
        found = installed.get(pin.name.lower().replace("_", "-"))
        if found and (not pin.marker or pin.marker.evaluate({"python_full_version": python})):
            admitted = SpecifierSet(found.metadata.get("Requires-Python") or "")
            assert python in admitted or found.version not in pin.specifier, line
