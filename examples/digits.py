"""Handwritten digits through unmodified scikit-learn and SciPy, on our arrays and on NumPy's."""

import argparse
import os
import sys
import time

os.environ["SCIPY_ARRAY_API"] = "1"  # read when SciPy is first imported

import numpy as np
import sklearn
from scipy import fft, stats
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mlx_array_api

REPEATS = 3


def classify(xp, images, labels):
    """Scaler, PCA, LDA: test accuracy"""
    train, test, train_labels, test_labels = train_test_split(images, labels, random_state=0)
    model = make_pipeline(
        StandardScaler(), PCA(n_components=30, svd_solver="full"), LinearDiscriminantAnalysis()
    )
    return model.fit(train, train_labels).score(test, test_labels)


def skewness(xp, images, labels):
    """stats.describe: skewness of pixels"""
    return stats.describe(images, axis=None).skewness


def compare_ink(xp, images, labels):
    """stats.ttest_ind: ink in 8s and 1s"""
    ink = xp.sum(images, axis=1)
    return stats.ttest_ind(ink[labels == 8], ink[labels == 1], equal_var=False).statistic


def spectrum(xp, images, labels):
    """fft.fftn: share of power at zero"""
    power = xp.abs(fft.fftn(xp.reshape(images, (-1, 8, 8)), axes=(1, 2))) ** 2
    return xp.mean(power[:, 0, 0] / xp.sum(power, axis=(1, 2)))


def measure(task, xp, images, labels):
    """The answer, and the shortest time in milliseconds. Reading the answer is part of the time."""
    images, labels = xp.asarray(images), xp.asarray(labels)
    times = []
    while len(times) < REPEATS and (xp is not np or sum(times) < 1):
        start = time.perf_counter()
        answer = float(task(xp, images, labels))
        times.append(time.perf_counter() - start)
    return answer, 1000 * min(times)


def places(task, images, labels):
    """What share of the operations MLX's device ran, and what share NumPy's kernels."""
    with mlx_array_api.profile() as seen:
        float(task(mlx_array_api, mlx_array_api.asarray(images), mlx_array_api.asarray(labels)))
    share = seen.operations["mlx"] / seen.operations.total()
    return f"{share:.0%} / {1 - share:.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=1, help="of the data; 1000 fill a GPU")
    copies = parser.parse_args().copies
    sklearn.set_config(array_api_dispatch=True)
    images, labels = load_digits(return_X_y=True)
    device = mlx_array_api.__array_namespace_info__().default_device()
    dtype = np.dtype(mlx_array_api.asarray(1.0).dtype)  # float64, unless the default was changed
    tolerance = 1e-9 if dtype == np.float64 else 5e-3
    images, labels = np.tile(images.astype(dtype), (copies, 1)), np.tile(labels, copies)

    print(f"{len(images):,} digits of 8 x 8 pixels, {images.dtype} on {device.name}\n")
    print(f"{'':36}{'ours':>14}{'NumPy':>14}{'our ms':>10}{'NumPy ms':>10}{'MLX / host':>13}")
    wrong = []
    for task in (classify, skewness, compare_ink, spectrum):
        ours, our_time = measure(task, mlx_array_api, images, labels)
        theirs, their_time = measure(task, np, images, labels)
        figures = f"{ours:14.8f}{theirs:14.8f}{our_time:10.1f}{their_time:10.1f}"
        print(f"{task.__doc__:36}{figures}{places(task, images, labels):>13}")
        if not np.isclose(ours, theirs, rtol=tolerance, atol=0):
            wrong.append(task.__name__)
    if wrong:
        sys.exit(f"\nThese differ from NumPy: {', '.join(wrong)}")
    print(f"\nAll agree with NumPy, to a relative {tolerance:g}. Times are the best of {REPEATS}.")
    print(f"The last column shares our operations between MLX, on {device}, and NumPy's kernels.")


if __name__ == "__main__":
    main()
