"""The Fréchet distance between the Gaussians fitted to two sets of features."""

import math
from typing import NamedTuple

import numpy as np

from suite.data.splits import Array


class Gaussian(NamedTuple):
    """A multivariate normal: `mean` is (feature,) and `covariance` is (feature, feature)."""

    mean: Array
    covariance: Array

    @classmethod
    def fit(cls, features: Array) -> "Gaussian":
        """Estimates the mean and unbiased covariance of `features`, shaped (sample, feature)."""
        mean = features.mean(axis=0, dtype=np.float64)
        centred = features - mean
        return cls(mean, centred.T @ centred / (len(features) - 1))


def frechet_distance(first: Gaussian, second: Gaussian) -> float:
    """The squared distance, as in FID: |m1 - m2|² + tr(C1 + C2 - 2 sqrt(C1 C2)).

    It is NaN if either Gaussian holds a value that is not finite.
    """
    if not all(np.isfinite(array).all() for array in (*first, *second)):
        return math.nan
    # With C1 = R Rᵀ, the symmetric Rᵀ C2 R has the eigenvalues of C1 C2. Unlike a general matrix
    # root, this holds for the singular covariances of few samples too.
    variances, axes = np.linalg.eigh(first.covariance)
    root = axes * np.sqrt(variances.clip(0))
    shared = np.sqrt(np.linalg.eigvalsh(root.T @ second.covariance @ root).clip(0)).sum()
    spread = np.trace(first.covariance) + np.trace(second.covariance) - 2 * shared
    return max(0.0, float(np.square(first.mean - second.mean).sum() + spread))
