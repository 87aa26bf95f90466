"""Whatever dies and wherever a run is cut, no buffer is reused while its values are needed."""

import random

import numpy as np
import pytest

import mlx_array_api as xp
from tests.properties.thresholds import small_cpu

STEPS = [
    lambda m, a, b: a + b,
    lambda m, a, b: a * 0.5 - b,
    lambda m, a, b: a + 1,
    lambda m, a, b: m.maximum(a, b),
    lambda m, a, b: m.hypot(a, b),  # these are NumPy's calls, between our loops
    lambda m, a, b: m.tanh(a) * b,
]


def program(m, seed):
    """Each step takes the place of an array, so that inputs die while work on them is pending."""
    rng, data = random.Random(seed), np.random.default_rng(seed).random((3, 12, 10))
    arrays = [m.array(x) for x in data]
    for _ in range(rng.randint(3, 30)):
        k, step = rng.randrange(len(arrays)), rng.choice(STEPS)
        chance = rng.random()
        if chance < 0.1:
            arrays[k][1:] = step(m, arrays[k][1:], rng.choice(arrays)[1:])
        elif chance < 0.3:
            arrays.append(step(m, *rng.choices(arrays, k=2)))
        else:
            arrays[k] = step(m, *rng.choices(arrays, k=2))
    arrays = [sum(arrays[1:], arrays[0]), *rng.sample(arrays, rng.randrange(2))]
    return [np.array(x) for x in arrays]


@pytest.mark.parametrize("members", [3, 5, 8, 64])
def test_random_arithmetic_on_dying_arrays(members):
    with xp.config(device="cpu", engine="auto"), small_cpu(planned_cost=0, max_members=members):
        for seed in range(100):
            np.testing.assert_array_equal(program(xp, seed), program(np, seed), f"seed {seed}")
