"""The cases in which the exact derivative of SciPy's code is not that of its function."""

#: At one point SciPy takes another formula, which has the right value but not the right derivative.
BRANCHES = {
    "special.logsumexp at a weight of 0": "drops the term, and so its derivative",
    "stats.boxcox_llf at a power of 0": "takes the logarithm, which does not depend on the power",
    "stats.yeojohnson_llf at a power of 0": "does the same, at the powers 0 and 2",
}

#: The result is itself a rough estimate, and so is its derivative.
APPROXIMATE = {
    "differentiate.hessian": "takes second differences, which lose most digits of float32",
    "optimize.elementwise.find_minimum": "locates a minimum to half the digits of the dtype",
}
