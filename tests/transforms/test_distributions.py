"""The manual's formulas for the distributions of scipy.stats, and their gradients."""

import math
import re

import numpy as np
import pytest
from scipy import special, stats

import mlx_array_api as xp
from tests.support import ROOT, array

POINT = {
    "x": 0.9,
    "loc": 0.2,
    "scale": 1.5,
    "a": 2.5,
    "b": 1.7,
    "df": 4.5,
    "q": 0.3,
    "k": 3,
    "mu": 2.2,
}
SHAPES = {"norm": "", "gamma": "a", "beta": "a b", "t": "df", "poisson": "mu"}


def formulas():
    text = (ROOT / "docs" / "transforms.md").read_text("utf-8").partition("| Instead of |")[2]
    for names, codes in re.findall(r"^\| (`.*) \| (.*) \|$", text, re.MULTILINE):
        yield from zip(*[re.findall("`(.*?)`", part) for part in (names, codes)], strict=True)


def by_scipy(name, p):
    family, method = name.split(".")
    place = {} if family == "poisson" else {"loc": p["loc"], "scale": p["scale"]}
    frozen = getattr(stats, family)(*[p[shape] for shape in SHAPES[family].split()], **place)
    return getattr(frozen, method)(p[{"ppf": "q", "logpmf": "k"}.get(method, "x")])


@pytest.mark.parametrize(("name", "code"), list(formulas()))
def test_formula(name, code):
    def written(p):
        z = (p["x"] - p["loc"]) / p["scale"]
        value = eval(code, {**vars(special), **p, "xp": xp, "math": math, "z": z})
        return value - xp.log(p["scale"]) if name.endswith("pdf") else value

    value, gradient = xp.value_and_grad(written)({k: array(float(x)) for k, x in POINT.items()})
    assert float(value) == pytest.approx(by_scipy(name, POINT), rel=1e-12)
    for key in POINT.keys() - {"k"}:
        above, below = (by_scipy(name, POINT | {key: POINT[key] + h}) for h in (1e-6, -1e-6))
        np.testing.assert_allclose(float(gradient[key]), (above - below) / 2e-6, atol=1e-8)
