"""Train a network of mlx.nn, with MLX's optimiser, on a loss that is written with SciPy.

The data has two branches, so a least-squares fit would run between them. A mixture density
network predicts both: its loss is the likelihood of a mixture of normal distributions.
"""

import math
import os
import sys

os.environ["SCIPY_ARRAY_API"] = "1"  # read when SciPy is first imported

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers
from scipy import special

import mlx_array_api as xp

NOISE = 0.1
STEPS = 300


@xp.mlx_function
def loss(outputs, targets):
    """The negative log-likelihood. MLX's arrays come in and go out; in between they are ours."""
    logits, means, log_widths = xp.unstack(xp.reshape(outputs, (-1, 3, 2)), axis=1)
    z = (targets - means) * xp.exp(-log_widths)
    log_densities = -(z**2) / 2 - log_widths - math.log(2 * math.pi) / 2  # norm.logpdf
    return -xp.mean(special.logsumexp(special.log_softmax(logits, axis=1) + log_densities, axis=1))


def branches(x):
    return mx.concatenate([x * x - 1.5, 1 + x / 2], axis=1)


def main():
    mx.random.seed(0)
    x = mx.random.uniform(-1, 1, (256, 1))
    y = mx.take_along_axis(branches(x), mx.random.randint(0, 2, x.shape), axis=1)
    y += NOISE * mx.random.normal(x.shape)

    model = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 6))
    model.layers[-1].bias = mx.array([0.0, 0.0, -1.0, 1.0, 0.0, 0.0])  # start the means apart
    optimizer = mlx.optimizers.Adam(mlx.optimizers.cosine_decay(0.01, STEPS))
    loss_and_gradient = nn.value_and_grad(model, lambda: loss(model(x), y))
    for step in range(STEPS + 1):
        value, gradient = loss_and_gradient()
        optimizer.update(model, gradient)
        mx.eval(model.parameters(), optimizer.state)
        if step % 50 == 0:
            print(f"step {step:3}  loss {value.item():.4f}")

    error = mx.abs(mx.sort(model(x)[:, 2:4], axis=1) - branches(x)).mean().item()
    if not error < NOISE / 2:
        sys.exit(f"The predicted branches are off by {error:.3f}")
    print(f"The network found both branches to within {error:.3f}, under noise of {NOISE}")


if __name__ == "__main__":
    main()
