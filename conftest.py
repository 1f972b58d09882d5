"""Every test, doctest and notebook gets temporary folders, and none of the user's data."""

import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    scratch = Path(tempfile.mkdtemp(prefix="adclib-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    os.environ.pop("ADCLIB_DATA", None)
    os.environ["ADCLIB_CACHE"] = str(scratch / "cache")
    os.environ["ADCLIB_FIGURES"] = str(scratch / "figures")
    os.environ["ADCLIB_PROGRESS"] = "0"
