"""Checks that the classifiers share: labels, seeds and named members."""

from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from pandas.api.types import infer_dtype
from sklearn.utils import assert_all_finite, check_random_state
from sklearn.utils.validation import check_consistent_length, column_or_1d

from adclib.common import Array, Record


def encode_labels(X: Any, y: Any) -> tuple[Array, Array]:
    """The sorted classes, and each document's position among them."""
    y = column_or_1d(y, warn=True)
    check_consistent_length(X, y)
    if y.dtype == object and (kind := infer_dtype(y, skipna=False)) != "string":
        if kind not in ("integer", "boolean"):
            raise ValueError(
                "Unknown label type: expected all strings or all integers, none missing."
            )
        y = np.array(y.tolist())  # scikit-learn's metrics refuse predictions of dtype object
    assert_all_finite(y, input_name="y")
    if y.dtype.kind == "f" and (y % 1).any():
        raise ValueError("Unknown label type: continuous. Expected class labels.")
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"Expected at least 2 classes, got {len(classes)} class.")
    return classes, codes


def seed_from(random_state: Any) -> int:
    """One integer for every random choice of a fit."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def check_members(parameter: str, members: Any) -> Record:
    """The members by name, from a list of (name, estimator) with distinct names."""
    with suppress(TypeError, ValueError):
        if isinstance(members, list | tuple) and 0 < len(members) == len(dict(members)):
            return dict(members)
    raise ValueError(
        f"{parameter} must be a list of (name, estimator) with distinct names, got {members!r}."
    )
