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
    if not hasattr(config, "workerinput"):  # xdist's workers inherit these, and so share a cache
        os.environ["ADCLIB_CACHE"] = str(scratch / "cache")
        # The workers fill the cores, and torch's threads would wait for each other.
        os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    os.environ["ADCLIB_FIGURES"] = str(scratch / "figures")
    os.environ["ADCLIB_PROGRESS"] = "0"


def pytest_collection_modifyitems(items):
    """The notebooks take longest, so they start first."""
    items.sort(key=lambda item: item.path.name != "test_notebooks.py")
