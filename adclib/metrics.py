"""The study's scores, counted directly: searches and sweeps compute thousands of them."""

import numpy as np

from adclib.common import Array


def macro_f1(truth: Array, predicted: Array) -> float:
    """Mean F1 over the labels that occur in either array, as scikit-learn defines it."""
    labels, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    true_codes, predicted_codes = codes[: len(truth)], codes[len(truth) :]
    right = np.bincount(true_codes[true_codes == predicted_codes], minlength=len(labels))
    return float(np.mean(2 * right / np.bincount(codes)))


def micro_f1(truth: Array, predicted: Array) -> float:
    """With one label per document, this is the accuracy."""
    return float(np.mean(truth == predicted))
