"""Matplotlib draws our arrays as it draws NumPy's, and its pictures become arrays."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same, sample

pytest.importorskip("matplotlib")
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

PLOTS = {
    "plot": lambda axes, x: axes.plot(x[0], x[1]),
    "scatter": lambda axes, x: axes.scatter(x[0], x[1], c=x[2], s=abs(x[3]) * 40),
    "bar": lambda axes, x: axes.bar(x[0], x[1]),
    "hist": lambda axes, x: axes.hist(x[0]),
    "imshow": lambda axes, x: axes.imshow(x),
    "contourf": lambda axes, x: axes.contourf(x),
    "axhline": lambda axes, x: axes.axhline(x.max()),
    "boxplot of columns": lambda axes, x: axes.boxplot(x),
    "hist of columns": lambda axes, x: axes.hist(x),
    "violinplot of columns": lambda axes, x: axes.violinplot(x),
    "color and alpha": lambda axes, x: axes.plot(x[0], color=abs(x[1, :3]) % 1, alpha=x.max() % 1),
    "colors and alphas": lambda axes, x: axes.scatter(*x[:2], color=x.T[:, :3] % 1, alpha=x[2] % 1),
}


def draw(name, x):
    canvas = FigureCanvasAgg(Figure(figsize=(1, 1)))
    axes = canvas.figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    PLOTS[name](axes, x)
    canvas.draw()
    return canvas.buffer_rgba()


@pytest.mark.parametrize("name", PLOTS)
def test_the_pixels_are_the_same(name, engine):
    data = sample((4, 6), "float32")
    expected = np.asarray(draw(name, data * 2))
    assert expected.min() < 255  # something was drawn
    assert_same(xp.asarray(draw(name, array(data) * 2)), expected)
