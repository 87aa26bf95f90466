"""The tables leave out no function, and under engine="mlx" MLX computes what it can."""

from collections import defaultdict

import numpy as np

import mlx_array_api as xp
from mlx_array_api._backends import registry
from mlx_array_api._backends.cuda.backend import Cuda
from mlx_array_api._ir import counters
from mlx_array_api._primitives import (
    elementwise,
    fft,
    indexing,
    linalg,
    matmul,
    movement,
    reduction,
    sorting,
)
from mlx_array_api._primitives.base import Primitive
from tests.api.everything import FUNCTIONS, ROWS
from tests.support import DTYPES, INTEGERS, array, default_device, sample

#: Under engine="mlx", all that runs on the host although MLX has its dtypes: the primitive, and
#: the dtypes of its result.
ON_THE_HOST = {
    "cholesky": {"complex64"},
    "det": {"complex64"},
    "slogdet": {"complex64"},
    "lu_factor": {"complex64"},
    "qr": {"complex64"},
    "solve": {"complex64"},
    "svd": {"complex64"},  # only the reduced form of a matrix that is not square
    "eig": {"complex64"},
    "eigvals": {"complex64"},
}


def test_every_function_has_a_row():
    # These two give no arrays, and are compared in test_inspection.py.
    assert FUNCTIONS.keys() - {row.name for row in ROWS} == {"finfo", "iinfo"}


def updates(dtype):
    """The primitives that no function of the standard reaches."""
    x, index = array(sample(4, dtype)), array([0, 0, 2])
    yield x.view(xp.int8 if x.dtype == xp.uint8 else xp.uint8).copy()
    yield x.at[1:3].set(x[:2])
    yield x.at[index].set(x[:3])
    for how in ("add", "multiply", "minimum", "maximum"):
        yield getattr(x.at[index], how)(x[:3])
    if x.dtype.kind in "fc":
        yield x.at[index].divide(x[:3])
        x.real[1:] = x.real[:-1]
        yield x
        yield xp.linalg.lu(x.reshape(2, 2))
        yield xp.linalg.cho_solve((x.reshape(2, 2), True), x[:2])


def needs_complex128(row, call, dtype, expected):
    """Whether the operands promote to complex128, or a result or a spectrum has that dtype."""
    items = [
        *call.bind(dtype, np.asarray)[0],
        *(expected if isinstance(expected, tuple) else [expected]),
    ]
    dtypes = [np.result_type(x) for x in items if isinstance(x, np.ndarray | np.generic | complex)]
    if row.name.startswith("fft."):
        dtypes.append(np.complex64)
    if row.name == "isin" and any(type(x) in (bool, int, float, complex) for x in items):
        dtypes.append(np.float64)  # a Python number keeps its digits
    return np.result_type(dtype, *dtypes) == np.complex128


def test_engine_mlx_runs_every_primitive_on_mlx(monkeypatch):
    ran = defaultdict(lambda: defaultdict(set))

    def note(nodes, place):
        for node in nodes:
            ran["host" if place == "host" else "mlx"][node.op.name].add(node.dtype.name)

    monkeypatch.setattr(counters, "ran", note)
    with xp.config(engine="mlx"), xp.profile():
        for row in ROWS:
            for call, dtype, expected in row.cases():
                if dtype in INTEGERS and call not in row.calls[:3]:
                    continue  # to save time: integers take one path, whatever the arguments
                if not needs_complex128(row, call, dtype, expected):
                    xp.eval(row.ours(call, dtype))
        for dtype in DTYPES[:-1]:
            xp.eval(list(updates(dtype)))
        xp.eval(xp.grad(lambda x: xp.sin(xp.sin(x)))(array(1.0)))  # only derivatives use `scale`

    on_gpu = default_device() == "gpu" and isinstance(registry.backends["gpu"], Cuda)
    names = ("eig", "eigvals") if on_gpu else ON_THE_HOST
    assert dict(ran["host"]) == {name: ON_THE_HOST[name] for name in names}
    modules = elementwise, fft, indexing, linalg, matmul, movement, reduction, sorting
    defined = {op.name for m in modules for op in vars(m).values() if isinstance(op, Primitive)}
    # A transfer needs two devices, and computes nothing. Under this engine a partition is a sort.
    assert defined - ran["mlx"].keys() - {"transfer", "partition"} == {"eig", "eigvals"}
