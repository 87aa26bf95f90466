"""Which special functions are primitives. Reading this loads no formula."""

from __future__ import annotations

from itertools import combinations_with_replacement
from typing import NamedTuple


class Entry(NamedTuple):
    #: The module of `formulas` that has the function.
    family: str
    function: str
    arity: int
    #: Its formula has loops, whose length depends on the values.
    loops: bool = False
    #: Its formula loses digits, so float32 is computed in float64 wherever there are doubles.
    wide: bool = False
    #: The positions of the arguments by which the function is differentiated here.
    by: tuple[int, ...] = ()


def _entries(
    family: str, names: str, arity: int, *, loops: bool = False, wide: bool = False
) -> dict[str, Entry]:
    return {name: Entry(family, name, arity, loops, wide) for name in names.split()}


_GAMMA_TAILS = "chdtr chdtrc chdtri pdtr pdtrc pdtri gammaincinv gammainccinv"
_BETA_TAILS = (
    "betainc betaincc betaincinv betainccinv fdtr fdtrc fdtri bdtr bdtrc bdtri nbdtr nbdtrc"
)

#: Those that have a namesake in `scipy.special`.
IN_SCIPY = {
    **_entries("gaussian", "erf erfc erfcx erfinv log_ndtr ndtr ndtri", 1),
    **_entries("logarithmic", "entr expit logit", 1),
    **_entries("logarithmic", "rel_entr xlog1py xlogy", 2),
    **_entries("elementary", "cbrt cosm1 exp10 exp2 exprel sinc", 1),
    **_entries("elementary", "inv_boxcox inv_boxcox1p", 2, wide=True),
    **_entries("elementary", "boxcox boxcox1p huber kl_div pseudo_huber", 2),
    **_entries("gamma", "gamma gammaln gammasgn psi rgamma", 1),
    **_entries("ratios", "betaln", 2),
    **_entries("ratios", "binom poch", 2, loops=True, wide=True),
    **_entries("zeta", "polygamma zeta", 2, loops=True),
    **_entries("zeta", "riemann_zeta", 1, loops=True, wide=True),
    **_entries("bessel", "i0 i0e i1 i1e j0 j1 k0 k0e k1 k1e", 1),
    **_entries("exponential", "exp1 expi", 1),
    **_entries("incomplete_gamma", "gammainc gammaincc", 2, loops=True),
    **_entries("distributions", f"{_GAMMA_TAILS} stdtr stdtrit", 2, loops=True, wide=True),
    **_entries("distributions", f"{_BETA_TAILS} gdtr gdtrc", 3, loops=True, wide=True),
}
#: The arguments that SciPy truncates to a C int.
COUNTS = {
    **dict.fromkeys(("bdtr", "bdtrc", "bdtri"), (1,)),
    **dict.fromkeys(("nbdtr", "nbdtrc"), (0, 1)),
    "pdtri": (0,),
}
#: Those that only derivatives need.
_SLOPES = {
    **_entries("gaussian", "erf_density normal_density", 1),
    **_entries("logarithmic", "logistic_density", 1),
    **_entries("logarithmic", "log_ratio", 2),
    **_entries("elementary", "log1p_ratio", 1),
    **_entries("zeta", "trigamma", 1),
    **_entries("incomplete_gamma", "positive_erfcx", 1),
    **_entries("ratios", "psi_gap", 2, wide=True),
    **_entries("densities", "gamma_density student_density", 2, wide=True),
    **_entries("densities", "beta_density f_density", 3, wide=True),
}
#: By which arguments dual numbers differentiate a function, once and twice.
DIFFERENTIATED = {
    **dict.fromkeys(("exprel", "sinc", "log1p_ratio", "rgamma", "riemann_zeta", "psi_gap"), (0,)),
    **dict.fromkeys(("i0e", "i1e", "k0e", "k1e", "i1", "j1", "zeta", "gammainc", "stdtr"), (0,)),
    "positive_erfcx": (0,),
    **dict.fromkeys(("betainc", "fdtr", "gamma_density", "student_density"), (0, 1)),
    **dict.fromkeys(("beta_density", "f_density"), (0, 1, 2)),
}


def name_of(function: str, by: tuple[int, ...]) -> str:
    """As in ``betainc_d01``, for the derivative by the first argument and the second."""
    return f"{function}_d{''.join(map(str, sorted(by)))}" if by else function


ENTRIES = IN_SCIPY | _SLOPES
ENTRIES |= {
    name_of(function, by): ENTRIES[function]._replace(wide=True, by=by)
    for function, positions in DIFFERENTIATED.items()
    for order in (1, 2)
    for by in combinations_with_replacement(positions, order)
}
