"""Fit a classifier of wines by gradient descent, through SciPy's unmodified `logsumexp`."""

import os
import sys

os.environ["SCIPY_ARRAY_API"] = "1"  # read when SciPy is first imported

import numpy as np
from scipy.special import logsumexp
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import mlx_array_api as xp

RATE = 1.0
MOMENTUM = 0.9
STEPS = 240


def scores(model, features):
    return features @ model["weights"] + model["bias"]


def loss(model, features, labels):
    """The mean cross-entropy of multinomial logistic regression, with scikit-learn's penalty."""
    logits = scores(model, features)
    of_truth = xp.take_along_axis(logits, labels[:, None], axis=1)[:, 0]
    cross_entropy = xp.mean(logsumexp(logits, axis=1) - of_truth)
    return cross_entropy + xp.sum(model["weights"] ** 2) / (2 * len(labels))


def fit(features, labels):
    classes = int(xp.max(labels)) + 1
    model = {"weights": xp.zeros((features.shape[1], classes)), "bias": xp.zeros(classes)}
    velocity = dict.fromkeys(model, 0.0)
    loss_and_gradient = xp.value_and_grad(loss)
    for step in range(STEPS + 1):
        value, gradient = loss_and_gradient(model, features, labels)
        for name in model:
            velocity[name] = MOMENTUM * velocity[name] - RATE * gradient[name]
            model[name] += velocity[name]
        xp.eval(model, velocity)
        if step % 40 == 0:
            print(f"step {step:3}  loss {value:.6f}")
    return model


def main():
    wines, cultivars = load_wine(return_X_y=True)
    train, test, train_labels, test_labels = train_test_split(wines, cultivars, random_state=0)
    scaler = StandardScaler().fit(train)
    train, test = scaler.transform(train), scaler.transform(test)

    model = fit(xp.asarray(train), xp.asarray(train_labels))
    predicted = xp.argmax(scores(model, xp.asarray(test)), axis=1)
    print(f"test accuracy {xp.mean(predicted == test_labels):.3f}")

    reference = LogisticRegression(tol=1e-10).fit(train, train_labels)
    gap = np.abs(np.asarray(model["weights"]) - reference.coef_.T).max()
    if not gap < 1e-4:
        sys.exit(f"The weights differ from scikit-learn's by {gap:.1e}")
    print(f"The weights agree with scikit-learn's to {gap:.1e}")


if __name__ == "__main__":
    main()
