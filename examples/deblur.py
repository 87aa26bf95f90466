"""Deblur a photograph by gradient descent through `ndimage`, and save it before and after.

Usage: python examples/deblur.py [picture.png]
"""

import sys

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

import mlx_array_api as xp
from mlx_array_api.scipy import ndimage

SIGMA = 1.5
NOISE = 0.002
SMOOTHING = 1e-4
RATE = 0.9
MOMENTUM = 0.9
STEPS = 100


def loss(image, seen):
    """The misfit of the blurred image, and its total variation, which holds the noise down."""
    misfit = ndimage.gaussian_filter(image, SIGMA) - seen
    down, across = (ndimage.correlate1d(image, [-1, 1], axis) for axis in (0, 1))
    return xp.sum(misfit**2) / 2 + SMOOTHING * xp.sum(xp.sqrt(down**2 + across**2 + 1e-4))


def deblur(seen):
    image, velocity = seen, 0.0
    for _ in range(STEPS):
        velocity = MOMENTUM * velocity - RATE * xp.grad(loss)(image, seen)
        image = image + velocity
        xp.eval(image, velocity)
    return image


def decibels(image, truth):
    """The peak signal-to-noise ratio."""
    return float(-10 * xp.log10(xp.mean((image - truth) ** 2)))


def main(path="deblurred.png"):
    photograph = load_sample_image("china.jpg")[60:316, 80:336]
    truth = xp.mean(xp.asarray(photograph, dtype=xp.float32), axis=2) / 255
    noise = xp.random.default_rng(0).standard_normal(truth.shape, dtype=xp.float32)
    seen = ndimage.gaussian_filter(truth, SIGMA) + NOISE * noise
    restored = deblur(seen)

    pair = xp.clip(xp.concat([seen, restored], axis=1), 0, 1) * 255
    Image.fromarray(np.asarray(pair.round().astype(xp.uint8))).save(path)
    before, after = decibels(seen, truth), decibels(restored, truth)
    print(f"blurred {before:.1f} dB, restored {after:.1f} dB; saved both in {path}")
    if not after > before + 1:
        sys.exit("The restored picture is hardly nearer the original")


if __name__ == "__main__":
    main(*sys.argv[1:])
