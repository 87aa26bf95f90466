"""Record an entry of the catalog, for arrays that are already checked."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from .._array.array import Array, wrap
from .._array.handle import load
from .._base import dtypes as dt
from .._base.devices import CPU, GPU
from .._base.quiet import quiet
from .._graph.convert import cast, transfer
from .._ir.node import TRACED, Node
from .._primitives.elementwise import Elementwise
from .._primitives.movement import TRANSFER
from .._primitives.special import kernels
from .._primitives.special.catalog import ENTRIES
from .._runtime.record import record
from .._transforms.rules import ODD_ROOTS, POLES, Partial, define_partials

COMPLEX_BY_SCIPY = frozenset({"exp1", "expi", "gamma", "psi", "rgamma", "riemann_zeta", "zeta"})
#: These have a finite derivative at every real number.
_SMOOTH = frozenset(
    {"erf", "erfc", "erfcx", "erf_density", "ndtr", "log_ndtr", "normal_density", "expit", "rgamma"}
    | {"logistic_density", "i0", "i0e", "i1", "i1e", "j0", "j1", "cosm1", "exp2", "exp10", "exprel"}
    | {"sinc", "huber", "pseudo_huber"}
)

#: By name, the partial derivatives and the forms for complex numbers. Both are written with `call`,
#: so `_partials` and `_complex` fill these in.
PARTIALS: dict[str, tuple[Partial, ...]] = {}
COMPOSED: dict[str, Callable[..., Array]] = {}


@cache
def primitive(name: str) -> Elementwise:
    op = kernels.primitive(name)
    define_partials(op, *PARTIALS[name])
    if name not in _SMOOTH:
        POLES.add(op)
    if name == "cbrt":
        ODD_ROOTS.add(op)
    return op


def _apart(node: Node) -> Node:
    """Keep a node out of runs that `mx.compile` sees. Our own kernels fuse across this."""
    return record(TRANSFER, (node,)) if node.inputs is not None or node.route is TRACED else node


def _of_complex(name: str, nodes: list[Node]) -> Node:
    if name in COMPOSED:
        return load(quiet(COMPOSED[name])(*map(wrap, nodes)))
    if name not in COMPLEX_BY_SCIPY:
        raise TypeError(f"{name}: not supported for complex numbers, so it gives no derivative")
    if kernels.from_scipy(name) is None:
        raise TypeError(f"{name}: complex arguments need SciPy, which is not installed")
    on_host = tuple([cast(transfer(x, CPU), dt.complex128) for x in nodes])
    result = cast(record(primitive(name), on_host), nodes[0].dtype)
    return transfer(result, GPU if any([x.device is GPU for x in nodes]) else CPU)


def call(name: str, *arrays: Array) -> Array:
    """An entry of the catalog, for arrays of one dtype."""
    nodes = [load(x) for x in arrays]
    if nodes[0].dtype.kind == "c":
        return wrap(_of_complex(name, nodes))
    op = primitive(name)
    if ENTRIES[name].loops:  # its lowering reads values, to know when its loops are done
        return wrap(_apart(record(op, tuple(map(_apart, nodes)))))
    return wrap(record(op, tuple(nodes)))
