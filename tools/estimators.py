"""Fit and apply every estimator of scikit-learn on our arrays, and list them in docs/scipy.md.

Run ``python -m tools.estimators`` from the repository's root. It takes about 20 seconds.
"""

import inspect
import os
import warnings

os.environ["SCIPY_ARRAY_API"] = "1"

import numpy as np
import sklearn
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators, get_tags

import mlx_array_api as xp

from . import sections

PAGE = sections.DOCS / "scipy.md"
COMMAND = "python -m tools.estimators"
#: The outcomes, as the manual words them.
OURS = "compute here, on the array's device"
CONVERT = "fail inside scikit-learn, and need `np.asarray(X)` and `np.asarray(y)`"
OTHER = "take no table of numbers, and were not tried"
NUMPY = "work through NumPy or compiled code, on the CPU, and may return either kind of array"
METHODS = ("predict", "predict_proba", "decision_function", "transform")
#: Settings for small data, given to whichever estimator has them.
SMALL = {
    "n_components": 2,
    "n_clusters": 3,
    "n_estimators": 5,
    "n_quantiles": 20,
    "perplexity": 5,
    "k": 2,
    "random_state": 0,
}
#: Without these, the estimator refuses every namespace but NumPy's.
OPTIONS = {"GaussianMixture": {"init_params": "random_from_data"}}
TWO_CLASSES = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
TWO_TARGETS = ("CCA", "PLSCanonical", "PLSSVD")
#: Their input is text, dicts, sets, images or a fitted estimator.
NO_TABLE = """
    CountVectorizer DictVectorizer FeatureHasher FrozenEstimator HashingVectorizer
    MultiLabelBinarizer PatchExtractor TfidfVectorizer
"""


def build(cls):
    name, parameters = cls.__name__, inspect.signature(cls).parameters
    inner = Ridge() if "Regress" in name else LogisticRegression()
    parts = {
        "estimator": inner,
        "estimators": [("a", inner), ("b", clone(inner))],
        "steps": [("scale", StandardScaler()), ("fit", inner)],
        "transformer_list": [("scale", StandardScaler())],
        "transformers": [("scale", StandardScaler(), [0, 1])],
        "param_grid": {"C": [0.5, 1]},
        "param_distributions": {"C": [0.5, 1]},
        "dictionary": np.eye(5),
    }
    given = {key: value for key, value in SMALL.items() if key in parameters}
    given |= {key: parts[key] for key, p in parameters.items() if p.default is p.empty}
    if name == "SelfTrainingClassifier":
        given["estimator"] = inner
    elif name == "SpectralBiclustering":
        given["n_best"] = 2
    return cls(**given, **OPTIONS.get(name, {}))


def data_for(estimator):
    rng, name, tags = np.random.default_rng(0), type(estimator).__name__, get_tags(estimator)
    labels = np.arange(60) % (2 if name in TWO_CLASSES else 3)
    X = rng.random((60, 5)) + np.eye(5)[labels]
    y = X @ np.arange(1.0, 6) + rng.random(60) if is_regressor(estimator) else labels
    if name in TWO_TARGETS or not tags.target_tags.single_output:
        y = np.stack([y, y[::-1]], 1)
        y = y % 2 if is_classifier(estimator) else y
    if tags.input_tags.pairwise:
        X = X @ X.T
    if not tags.input_tags.two_d_array:
        return (X[:, 0], y) if tags.input_tags.one_d_array else (labels,)
    return (np.round(2 * X) if tags.input_tags.categorical else X), y


def results(estimator, data):
    """What the fitted estimator gives for its data, or else the arrays that it has learnt."""
    estimator = clone(estimator).fit(*data)
    found = [getattr(estimator, name)(data[0]) for name in METHODS if hasattr(estimator, name)]
    return found or [
        x for name, x in sorted(vars(estimator).items()) if name[0] != "_" and getattr(x, "ndim", 0)
    ]


def dense(x):
    return x.toarray() if hasattr(x, "toarray") else np.asarray(x)


def outcome(cls):
    if cls.__name__ in NO_TABLE.split():
        return OTHER
    estimator = build(cls)
    with warnings.catch_warnings(action="ignore"), sklearn.config_context(array_api_dispatch=True):
        expected = results(estimator, data_for(estimator))  # which also tries the recipe
        try:
            found = results(estimator, [xp.asarray(x, device="cpu") for x in data_for(estimator)])
        except (TypeError, ValueError, AssertionError):
            return CONVERT
        for pair in zip(found, expected, strict=True):
            np.testing.assert_allclose(*map(dense, pair), 1e-4, 1e-6, err_msg=cls.__name__)
    converted = get_tags(estimator).array_api_support or cls.__name__ == "Pipeline"
    return OURS if converted and any(isinstance(x, xp.Array) for x in found) else NUMPY


def entry(name):
    options = [f'{key}="{value}"' for key, value in OPTIONS.get(name, {}).items()]
    return f"`{name}({', '.join(options)})`" if options else f"`{name}`"


def section():
    found = {kind: [] for kind in (OURS, CONVERT, OTHER, NUMPY)}
    for name, cls in all_estimators():
        found[outcome(cls)].append(entry(name))
    rest = found.pop(NUMPY)
    lines = [f"- **{len(names)}** {kind}: {', '.join(names)}." for kind, names in found.items()]
    lines.append(f"- The other **{len(rest)}** {NUMPY}. On a GPU, convert their data too.")
    return "\n".join([f"Of those that scikit-learn {sklearn.__version__} has:", "", *lines])


if __name__ == "__main__":
    sections.write(PAGE, COMMAND, section())
