"""Random programs of the kind that fuses: views, joins, gathers, sums and overlapping writes.

Each is run again at other shapes, offsets and scalars, which a remembered plan must not confuse.
"""

import random

import numpy as np


def window(rng, shape, lengths):
    """A random block of these lengths, perhaps stepped or reversed."""
    key = []
    for whole, length in zip(shape, lengths, strict=True):
        step = rng.choice([1, 1, 1, -1, 2 if 2 * length <= whole else 1])
        start = rng.randrange(whole - (length - 1) * abs(step))
        picked = range(start, whole, abs(step))[:length][:: 1 if step > 0 else -1]
        key.append(slice(picked.start, picked.stop if picked.stop >= 0 else None, picked.step))
    return tuple(key)


def expression(m, form, rng, arrays, lengths, depth):
    """`form` chooses the operations, and `rng` the offsets and scalars."""

    def operand():
        return expression(m, form, rng, arrays, lengths, depth - 1)

    kind, axis = form.randrange(15) if depth else -1, form.randrange(len(lengths))
    if kind < 1:
        x = form.choice(arrays)
        return x[window(rng, x.shape, lengths)]
    if kind == 1:
        return m.roll(operand(), rng.randrange(-2, 3), axis=axis)
    if kind == 2:
        return operand() - m.mean(operand(), axis=axis, keepdims=True)
    if kind == 3:
        return m.where(operand() > 0, operand(), rng.random())
    if kind == 4:
        return form.choice([m.tanh, m.sin, m.abs, m.negative])(operand())
    if kind == 5:
        flat = m.reshape(operand(), (-1,))
        return m.reshape(flat[m.arange(flat.size) * 7 % flat.size - flat.size], lengths) * 0.5
    if kind == 6:
        return m.maximum(operand(), m.max(operand(), axis=axis, keepdims=True) - 1)
    if kind == 7:
        padded = m.zeros([n + (k == axis) for k, n in enumerate(lengths)])
        padded[(slice(None),) * axis + (slice(1, None),)] = operand()
        return (padded * 2)[(slice(None),) * axis + (slice(-1),)] + operand()
    if kind == 8:
        return (operand().T * rng.random()).T
    if kind == 9:
        return m.roll(m.roll(operand(), 1, axis=axis), rng.randrange(-2, 3), axis=-1)
    if kind in (10, 11):  # a flux, whose differences trim its margins
        widths = [(1, 1) if kind == 10 or k == axis else (0, 0) for k in range(len(lengths))]
        flux = m.diff(m.pad(operand(), widths, form.choice(["edge", "wrap", "reflect"])), axis=axis)
        change = m.diff(m.tanh(flux) * 0.5, axis=axis)
        return change[window(rng, change.shape, lengths)]
    return operand() * rng.random() + operand() * 0.25


def run_stencils(m, seed):
    results = []
    ndim = 1 + seed % 3
    for repeat in range(3):
        form, rng = random.Random(seed), random.Random(f"{seed} {repeat}")
        shape = [(90, 13, 6)[ndim - 1] + axis + (repeat == 2) for axis in range(ndim)]
        data = np.random.default_rng(seed).standard_normal((3, *shape))
        arrays = [m.array(data[0]), m.array(data[1]), m.array(data[2].T.copy()).T]
        for _ in range(4):
            lengths = tuple([form.choice([n, n - 2, n // 2]) for n in shape])
            target, how = form.choice(arrays), form.randrange(4)
            key = window(rng, shape, lengths)
            if how == 0:
                target[key] -= expression(m, form, rng, arrays, lengths, 2)
            elif how == 1:
                target[key] = expression(m, form, rng, arrays, lengths, 2)
            elif how == 2:
                target[key] = kept = expression(m, form, rng, arrays, lengths, 2) + 1
                results.append(kept)
            else:
                results.append(target.copy())
                results.append(m.sum(expression(m, form, rng, arrays, lengths, 2), axis=-1))
        results += arrays
    return results
