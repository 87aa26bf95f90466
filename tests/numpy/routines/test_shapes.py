"""Stacking, splitting, rearranging and padding, beside NumPy's."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.numpy.routines.tables import check, check_composed, check_error, check_smooth, each

VALUES = """
    np.atleast_1d(1, v), np.atleast_2d(s), np.atleast_2d(v, c), np.atleast_3d(s, v, m, c)
    np.atleast_2d(v)[0, 1] = 9; v
    np.vstack([v, w]), np.vstack((m, [1, 2, 3, 4, 5])), np.vstack([1, 2]), np.vstack(c)
    np.vstack([o, u])
    np.hstack([v, 1, i]), np.hstack([m, q]), np.hstack([e, e]), np.hstack([v, w], dtype="float32")
    np.hstack([v, w], dtype=int, casting="unsafe"), np.dstack([v, w]), np.dstack([m, k])
    np.dstack([c, c])
    np.column_stack([v, i]), np.column_stack([m, q[0]]), np.column_stack([1, 2])
    np.column_stack([e, o])
    np.append(m, 1), np.append(m, q, 1), np.append(e, [1, 2]), np.append([1], [[2, 3]])
    np.block([[q, m], [m.T, np.zeros((5, 5))]]), np.block([v, 1, 2]), np.block([[v], [w]])
    np.block(m)
    np.block([[1, 2], [3, 4]]), np.block([c, c]), np.block([[[s]], [[s]]])
    np.block([v])[0] = 9; v
    np.split(m, 2), np.split(m, [1, 3, 9], 1), np.split(v, i[1:3]), np.split(v, [-2])
    np.split(e, 2)
    np.array_split(v, 3), np.array_split(u, 5), np.hsplit(v, 7), np.hsplit(q, 2), np.vsplit(q, [1])
    np.dsplit(c, 2)[1][...] = 0; c
    np.fliplr(c), np.flipud(v), [np.rot90(m, j) for j in range(-1, 5)], np.rot90(c, 1, (2, 0))
    [np.rollaxis(c, a, j) for a in range(3) for j in range(-3, 4)]
    np.resize(v, (3, 5)), np.resize(m, 3), np.resize(e, 2), np.resize(v, (0, 2)), np.resize(s, ())
    [np.trim_zeros(np.asarray([0, 0, 1, 0, 2, 0]), how) for how in ("fb", "f", "B")]
    np.trim_zeros(0 * i), np.trim_zeros(0 * i, "b"), np.trim_zeros(e), np.trim_zeros(f)
    [np.trim_zeros(np.pad(k + 1, 1), axis=a) for a in (None, 0, -1)]
    np.delete(v, 0), np.delete(v, -1), np.delete(m, 7), np.delete(m, [0, -1, 0], 1), np.delete(v, b)
    np.delete(v, slice(1, 4)), np.delete(v, slice(4, 1)), np.delete(m, slice(None, None, -2), 1)
    np.delete(v, []), np.delete(v, i[0]), np.delete(v, i), np.delete(o, 1, 1)
    np.delete(v, [[1], [2]])
    np.insert(v, 0, 1), np.insert(v, 7, [1, 2]), np.insert(v, -1, s), np.insert(m, 3, 0)
    np.insert(e, 0, 1)
    np.insert(m, 1, q[0], 1), np.insert(m, [1], q[0], 1), np.insert(m, [1], q[:, :1], 1)
    np.insert(m, 1, 0, 0)
    np.insert(v, i, w), np.insert(v, [-1, 7, 0, 0], [1, 2, 3, 4]), np.insert(v, slice(1, 6, 2), 0)
    np.insert(v, b, 0), np.insert(v, [], 1), np.insert(i, 2, 2.7), np.insert(v, i[0], u)
    np.insert(c, 1, 5, 1)
    np.pad(v, 2), np.pad(m, (1, 2)), np.pad(k, ((0, 1), (2, 0)), constant_values=7.5), np.pad(b, 1)
    np.pad(m, 1, constant_values=((1, 2), (3, 4))), np.pad(m, [[1], [2]], constant_values=nan)
    np.pad(o, 1), np.pad(s, 1), np.pad(m, 0, "edge"), np.pad(o, ((0, 0), (1, 1)), "wrap")
    np.pad([1], 1)
    np.pad(m, 1, constant_values=s), np.pad(m, 2, "empty")[2:-2, 2:-2], np.pad(m, i[:2])
    [np.pad(m, ((2, 11), (13, 1)), mode) for mode in ("edge", "wrap", "reflect", "symmetric")]
    [np.pad(u[:1], 3, mode) for mode in ("edge", "wrap", "reflect", "symmetric", "mean")]
    [np.pad(x, (9, 12), d, reflect_type="odd") for d in ("reflect", "symmetric") for x in (m, k)]
    [np.pad(x, (1, 2), d) for d in ("maximum", "minimum", "mean", "median") for x in (m, k, n)]
    [np.pad(m, 2, d, stat_length=((1, 2), (3, 9))) for d in ("maximum", "mean", "median")]
    np.pad(m, (2, 3), "linear_ramp"), np.pad(k, 4, "linear_ramp", end_values=((5, -4), (1, 9)))
    np.pad(m, (1, 2), lambda x, width, axis, options: x[: width[0]].fill(options["a"] + axis), a=3)
    np.identity(3), np.identity(0), np.identity(2, int), np.tri(3), np.tri(3, 5, 1, bool)
    np.tri(4, 2, -1)
    np.diagflat(q[:2, :2]), np.diagflat([1, 2], -1), np.diagflat(e)
    np.vander(v), np.vander(i, 3, True), np.vander(u, 0), np.vander(e, 2), np.vander(f, 2)
    np.vander(z, 3)
    np.geomspace(1, 1000, 4), np.geomspace(-0.1, -8, 5, False), np.geomspace(1j, 1000j, 4)
    np.geomspace(1, 2, 0)
    np.geomspace(t, 9, 3, axis=1), np.geomspace(1, 256, 3, dtype="float32"), np.geomspace(2, 3, 1)
    np.fromfunction(lambda x, y, a: a * x + y, (2, 3), a=10)
    np.fromfunction(lambda x: x, (3,), dtype=int)
    np.packbits(b), np.packbits(k), np.packbits(k, 0, "little"), np.packbits(k[:0], 1)
    np.packbits([1] * 16)
    x = (k * 70).astype("uint8");
        np.unpackbits(x), np.unpackbits(x, 0, 5), np.unpackbits(x, 1, -3, "little")
    np.unpackbits(i.astype("uint8"), count=60), np.unpackbits(i[:0].astype("uint8"))
    np.r_[v, 0, 1:4], np.r_[0:1:5j], np.r_[1, 2], np.r_[k[0], 1], np.r_[0.1, v], np.r_[True, b]
    np.r_[m, m]
    np.r_["1", m, q], np.r_["0,2", v, w], np.r_["0,2,0", v, w], np.r_["1,3,1", v, w]
    np.r_[[1, 2], 2.5]
    np.c_[v, w], np.c_[m, q[0]], np.c_[1, 2], np.c_[0:3, u], np.c_[v]
    np.mgrid[:3], np.mgrid[0:2, 1:4], np.mgrid[0:1:3j, 0:2], np.mgrid[0:1:0.25, 2:0:-1]
    np.mgrid[0:0, 0:2]
    np.ogrid[0:2, 1:4], np.ogrid[-1:1:5j], np.ogrid[0:1:3j, 0:2], m[np.s_[1:, ::2]]
    m[np.index_exp[1]]
    np.apply_along_axis(lambda x: x.sum(), 1, c), np.apply_along_axis(np.sort, 0, m)
    np.apply_along_axis(np.diag, 1, c), np.apply_along_axis(lambda x, a: [x[0], a], -1, k, 3)
    np.apply_along_axis(lambda x: 1, 0, v), np.apply_over_axes(lambda x, a: x.sum(a), c, [0, -1])
    np.vectorize(lambda x, y: x if x > y else -y)(m, q[:, :1]), np.vectorize(int)(v)
    np.vectorize(abs)(-1)
    np.vectorize(divmod)(i, 2), np.vectorize(abs, [float])(i), np.vectorize(abs, "d")(e)
    np.vectorize(lambda p, x: sum(p) * x, excluded={0})([1, 2], x=v)
    np.vectorize(otypes="l")(abs)(i)
    np.vectorize(lambda a, x: a @ x, signature="(m,n),(n)->(m)")(c, q[:2])
    np.vectorize(lambda x: (x.min(), x[::-1]), signature="(n)->(),(n)")(c)
    np.fromiter(range(4), float), np.fromiter(v, "float32", 3), np.fromstring("1, 2", int, sep=",")
"""
ERRORS = """
    np.vstack([v, u])
    np.hstack([])
    np.hstack(x for x in [v])
    np.hstack([v], dtype=int)
    np.append(m, v, 0)
    np.block([v, [w]])
    np.block((v, w))
    np.block([[]])
    np.split(v, 2)
    np.array_split(v, 0)
    np.vsplit(v, 1)
    np.fliplr(v)
    np.rot90(m, 1, (0, 0))
    np.rollaxis(m, 0, 3)
    np.resize(v, -1)
    np.trim_zeros(v, "x")
    np.delete(v, 7)
    np.delete(v, [0, 7])
    np.delete(v, [True])
    np.insert(v, 8, 0)
    np.insert(v, [0, 8], 0)
    np.insert(v, [0, 1], u)
    np.pad(v, -1)
    np.pad(v, 1.5)
    np.pad(m, (1, 2, 3))
    np.pad(e, 1, "edge")
    np.pad(v, 1, "mirror")
    np.pad(v, 1, "edge", constant_values=1)
    np.pad(v, 1, "maximum", stat_length=0)
    np.vander(m)
    np.geomspace(0, 1)
    np.packbits(v)
    np.unpackbits(i)
    np.r_["x", v]
    np.c_[v, u]
    np.apply_along_axis(np.sum, 1, o)
    np.vectorize(abs)(e)
    np.vectorize(abs, signature="(n)")
    np.vectorize(np.dot, signature="(n),(n)->()")(v, u)
"""
COMPOSED = """
    np.vstack([v, w])
    np.hstack([v, s])
    np.dstack([v, w])
    np.column_stack([v, w])
    np.block([[q, m]])
    np.append(v, w)
    np.array_split(v, 2)[1]
    np.rot90(m)
    np.resize(v, 10)
    np.delete(m, 1, 1)
    np.insert(m, 1, q[0], 1)
    np.pad(m, 2, constant_values=s)
    np.pad(m, 6, "reflect", reflect_type="odd")
    np.pad(m, 2, "wrap")
    np.pad(m, 2, "mean")
    np.pad(m, 2, "linear_ramp")
    np.vander(v, 4)
    np.diagflat(u)
    np.r_[v, 0.5, w]
    np.apply_along_axis(lambda x: x * x[0], 0, m)
"""
SMOOTH = """
    np.insert(v, i, w)
    np.delete(v, [1, 3])
    np.geomspace(s, t, 4)
    np.vectorize(lambda x: x * x if x > 0 else -x)(v)
"""


@each(VALUES)
def test_values(call, engine):
    check(call)


@each(ERRORS)
def test_errors(call):
    check_error(call)


@each(COMPOSED)
def test_lazy_single_and_differentiable(call):
    check_composed(call)


@each(SMOOTH)
def test_single_and_differentiable(call):
    check_smooth(call)


def test_zeros_are_trimmed_along_several_axes(engine):  # which NumPy 2.3 cannot do
    x = xp.pad(xp.ones((2, 3, 4)), 1)
    assert xp.trim_zeros(x, axis=(0, -1)).tolist() == x[1:-1, :, 1:-1].tolist()


JOINS = ["concatenate", "stack", "hstack", "vstack", "dstack", "column_stack"]


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("name", JOINS)
@pytest.mark.parametrize("shape", [(9000,), (3000, 4), (50, 20, 10), (40, 7, 6, 8), (40, 0, 3)])
@pytest.mark.parametrize("form", [lambda x: x, list])
def test_the_rows_of_an_array_are_joined(name, shape, form):
    given = np.arange(np.prod(shape)).reshape(shape)
    axes = [None, *range(-len(shape), len(shape))] if name in JOINS[:2] else []
    for options in [{}, *[{"axis": axis} for axis in axes]]:
        x = xp.array(given)
        try:
            expected = getattr(np, name)(given, **options)
        except (TypeError, ValueError) as error:
            with pytest.raises(type(error)):
                getattr(xp, name)(form(x), **options)
            continue
        actual = getattr(xp, name)(form(x), **options)
        np.testing.assert_array_equal(actual.tolist(), expected.tolist())
        assert actual.shape == expected.shape
        actual[...] = -1
        np.testing.assert_array_equal(x, given)


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("name", JOINS)
def test_a_join_of_an_array_on_loan_is_a_copy(name):
    x = xp.zeros((3000, 4))
    lent, joined = np.asarray(x), getattr(xp, name)(x)
    lent[...] = 1
    assert not joined.any()
