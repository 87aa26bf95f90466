"""Random programs of views, copies, writes and loans give the same values as in NumPy."""

import copy
import operator
import pickle
import random

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import assert_same, default_device


class Program:
    """Does each step to our arrays and to NumPy's. Values stay small integers, and so exact."""

    def __init__(self, seed, shape, dtype):
        self.random = random.Random(seed)
        self.data = np.random.default_rng(seed)
        self.dtype = dtype
        self.lends = default_device() == "cpu"
        start = self.values(shape)
        self.pairs = [(xp.asarray(start, device=default_device()), start)]
        self.loans = []
        self.results = []  # never written to, and perhaps not read until the end

    def values(self, shape):
        values = self.data.integers(-9, 9, shape)
        if np.dtype(self.dtype).kind == "c":
            values = values + 1j * self.data.integers(-9, 9, shape)
        return np.array(values, self.dtype)

    def values_for(self, a, shape):
        values = self.values(shape)
        return values if values.dtype == a.dtype else np.array(values.real, a.dtype)

    def pick(self):
        return self.random.choice(self.pairs)

    def keep(self, x, a):
        self.pairs.append((x, a))

    def key(self, shape):
        key = []
        for length in shape:
            if length and self.random.random() < 0.25:
                key.append(self.random.randrange(-length, length))
            else:
                start = self.random.choice([None, None, 1, -2])
                key.append(slice(start, None, self.random.choice([1, 1, 2, -1, -3])))
        key.insert(self.random.randint(0, len(key)), ...)
        return tuple(key)

    def slice(self):
        x, a = self.pick()
        key = self.key(a.shape)
        self.keep(x[key], a[key])

    def permute(self):
        x, a = self.pick()
        axes = self.random.sample(range(a.ndim), a.ndim)
        self.keep(xp.permute_dims(x, axes), a.transpose(axes))

    def flip(self):
        x, a = self.pick()
        if a.ndim:
            self.keep(xp.flip(x, axis=0), a[::-1])

    def reshape(self):
        x, a = self.pick()
        shape = self.random.choice([(a.size,), a.shape[::-1], (1, *a.shape)[-4:]])
        if np.prod(shape) == a.size:
            self.keep(xp.reshape(x, shape), a.reshape(shape))

    def ravel(self):
        x, a = self.pick()
        self.keep(x.ravel(), a.ravel())

    def part(self):
        x, a = self.pick()
        if a.dtype.kind == "c":
            name = self.random.choice(["real", "imag"])
            self.keep(getattr(x, name), getattr(a, name))

    def copy(self):
        x, a = self.pick()
        makers = [
            copy.copy,
            copy.deepcopy,
            operator.pos,
            lambda x: x * 1,
            lambda x: x**1 if x.dtype.kind != "c" else x + 0,
            lambda x: xp.asarray(x, copy=True),
            lambda x: xp.astype(x, x.dtype),
            lambda x: xp.concat([x]) if x.ndim else x.copy(),
            lambda x: xp.sum(x, axis=(), dtype=x.dtype),
            lambda x: xp.conj(xp.conj(x)),
            lambda x: x.at[...].get(),
            lambda x: pickle.loads(pickle.dumps(x)),
        ]
        made = self.random.choice(makers)(x)
        self.keep(made if a.ndim else made[...], a.copy())  # a 0-d result may be a number

    def compute(self):
        x, a = self.pick()
        self.results += [(x * 2 + 1, a * 2 + 1), (x.at[...].add(1), a + 1)]
        if a.size:
            last = (-1,) * a.ndim
            self.results.append((x[last], a[last]))

    def assign(self):
        x, a = self.pick()
        key = self.key(a.shape)
        x[key] = a[key] = self.values_for(a, self.random.choice([(), a[key].shape]))

    def assign_overlapping(self):
        x, a = self.pick()
        if a.ndim:
            x[1:] = x[:-1]
            a[1:] = a[:-1].copy()

    def assign_masked(self):
        x, a = self.pick()
        x[x.real > 2] = 1
        a[a.real > 2] = 1
        mask = np.asarray(self.data.random(a.shape) < 0.5)
        x[xp.asarray(mask)] = a[mask] = self.values_for(a, (mask.sum(),))

    def assign_indexed(self):
        x, a = self.pick()
        if a.ndim and len(a):
            index = self.data.permutation(len(a))[:2]
            x[xp.asarray(index)] += 3
            a[index] += 3

    def in_place(self):
        x, a = self.pick()
        same = [(y, b) for y, b in self.pairs if (b.shape, b.dtype) == (a.shape, a.dtype)]
        y, b = self.random.choice(same)
        op = self.random.choice([operator.iadd, operator.isub])
        assert op(x, y) is x
        op(a, b.copy())

    def lend(self):
        if self.lends:
            x, a = self.pick()
            by_dlpack = self.random.random() < 0.3 and min(a.strides, default=0) >= 0
            self.loans.append((np.from_dlpack(x) if by_dlpack else np.asarray(x), a))

    def write_to_loan(self):
        if self.loans:
            loan, a = self.random.choice(self.loans)
            key = self.key(a.shape)
            loan[key] = a[key] = self.values_for(a, a[key].shape)

    def end_loans(self):
        del self.loans[self.random.randint(0, 1) :]

    def borrow(self):
        if self.loans:
            loan, a = self.random.choice(self.loans)
            self.keep(xp.asarray(loan, copy=False), a)

    def forget(self):
        if len(self.pairs) > 1:
            del self.pairs[self.random.randrange(len(self.pairs))]

    def read(self):
        assert_same(*self.pick())

    STEPS = (
        *(slice, slice, permute, flip, reshape, ravel, part, copy, copy, compute, forget, read),
        *(assign, assign_overlapping, assign_masked, assign_indexed, in_place),
        *(lend, write_to_loan, write_to_loan, end_loans, borrow),
    )

    def run(self, steps):
        for _ in range(steps):
            self.random.choice(self.STEPS)(self)
        for loan, a in self.loans:
            np.testing.assert_array_equal(loan, a)
        for x, a in self.pairs + self.results:
            assert_same(x, a)


@pytest.mark.parametrize("seed", range(100))
def test_small_arrays(engine, seed):
    dtype = ["int64", "float32", "float64", "complex64", "complex128"][seed % 5]
    Program(seed, (4, 3, 4), dtype).run(60)


@pytest.mark.parametrize("dtype", ["int32", "float64"])
@pytest.mark.parametrize("seed", range(3))
def test_large_arrays(engine, dtype, seed):
    Program(seed, (30, 71, 72), dtype).run(40)
