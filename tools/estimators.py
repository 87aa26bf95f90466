"""Fit and apply every estimator of scikit-learn on our arrays, and write docs/estimators.md.

Run ``python -m tools.estimators`` from the repository's root. It takes about 20 seconds.
"""

import inspect
import os
import warnings
from collections import Counter
from pathlib import Path

os.environ["SCIPY_ARRAY_API"] = "1"

import numpy as np
import sklearn
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators, get_tags

import mlx_array_api as xp

PAGE = Path(__file__).parent.parent / "docs" / "estimators.md"
OURS, NUMPY, CONVERT, OTHER = "runs on us", "runs through NumPy", "needs conversion", "not tried"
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
#: Words of an error, and what they mean.
CAUSES = {
    "amespace": "mixes NumPy's arrays with ours",
    "ndarray": "insists on `np.ndarray`",
    "unhashable": "uses elements as keys",
    "not close": "gives other values",
}

HEAD = """\
# scikit-learn's estimators

What each estimator of scikit-learn {version} does with our arrays when dispatch is on.
`python -m tools.estimators` writes this page. It fits each one on 60 rows of float64 on the CPU,
under Python 3.12 or later, applies it, and compares the results with those for NumPy's arrays.
Other options may take other paths.

| Outcome | Estimators | Meaning |
| --- | --- | --- |
| {OURS} | {ours} | scikit-learn has converted it to the array API. It computes here, on the array's device. |
| {NUMPY} | {numpy} | It works, but NumPy or compiled code does some or all of the work, on the CPU. Results may be either kind of array. On a GPU, convert as below. |
| {CONVERT} | {convert} | It fails inside scikit-learn. Call `fit(np.asarray(X), np.asarray(y))`, and likewise `predict`. |
| {OTHER} | {other} | It takes no table of numbers. |

An estimator that wraps another is tried with `Ridge` or `LogisticRegression`, and can do no better
than what it wraps.

| Estimator | Outcome | Note |
| --- | --- | --- |
"""  # noqa: E501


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
    """Which kind of estimator this is, and a note."""
    if cls.__name__ in NO_TABLE.split():
        return OTHER, ""
    estimator = build(cls)
    with warnings.catch_warnings(action="ignore"), sklearn.config_context(array_api_dispatch=True):
        expected = results(estimator, data_for(estimator))  # which also tries the recipe
        try:
            found = results(estimator, [xp.asarray(x, device="cpu") for x in data_for(estimator)])
            for pair in zip(found, expected, strict=True):
                np.testing.assert_allclose(*map(dense, pair), 1e-4, 1e-6, err_msg="not close")
        except (TypeError, ValueError, AssertionError) as error:
            return CONVERT, next(
                (CAUSES[word] for word in CAUSES if word in str(error)), repr(error)
            )
    converted = get_tags(estimator).array_api_support or cls.__name__ == "Pipeline"
    native = converted and any(isinstance(x, xp.Array) for x in found)
    options = [f'needs `{key}="{value}"`' for key, value in OPTIONS.get(cls.__name__, {}).items()]
    return OURS if native else NUMPY, ", ".join(options)


def row(name, kind, note):
    return f"| `{name}` | {kind} | {note} |\n"


def page():
    outcomes = {name: outcome(cls) for name, cls in all_estimators()}
    counts = Counter(kind for kind, _ in outcomes.values())
    kinds = {"OURS": OURS, "NUMPY": NUMPY, "CONVERT": CONVERT, "OTHER": OTHER}
    numbers = {key.lower(): counts[kind] for key, kind in kinds.items()}
    head = HEAD.format(version=sklearn.__version__, **kinds, **numbers)
    return head + "".join(row(name, *found) for name, found in outcomes.items())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
