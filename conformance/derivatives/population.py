"""Which of SciPy's functions the survey has to cover, by SciPy's own table of capabilities."""

# mypy: disable-error-code="import-untyped"
from __future__ import annotations

from importlib import import_module
from typing import Any

from scipy._lib._array_api import xp_capabilities_table

_MODULES = """
    cluster.vq cluster.hierarchy constants differentiate fft integrate interpolate linalg ndimage
    optimize optimize.elementwise signal signal.windows sparse.linalg spatial.distance
    spatial.transform special stats stats.contingency
"""


def _in(module: str, names: str) -> list[str]:
    return [f"{module}.{name}" for name in names.split()]


#: What has nothing to differentiate, by the reason. A name that ends in a dot is a whole module.
EXEMPT = {
    "These take no floating-point array": [
        *_in("fft", "fftfreq rfftfreq"),
        *_in("signal", "besselap buttap cheb1ap cheb2ap ellipap gammatone get_window"),
        *_in("signal", "iircomb iirnotch iirpeak savgol_coeffs"),
        "signal.windows.",
    ],
    "These have no floating-point result": [
        *_in("cluster.hierarchy", "correspond is_isomorphic is_monotonic is_valid_im"),
        *_in("cluster.hierarchy", "is_valid_linkage num_obs_linkage to_tree"),
        "signal.choose_conv_method",
    ],
}


def is_exempt(name: str) -> bool:
    module = name[: name.rindex(".") + 1]
    return any(name in names or module in names for names in EXEMPT.values())


def _is_array_code(capabilities: dict[str, Any]) -> bool:
    """Where CuPy alone is excepted, SciPy hands the call to CuPy's own copy of the function."""
    return not capabilities["cpu_only"] or "torch" in capabilities["exceptions"]


def functions() -> dict[str, bool]:
    """Every public function that takes our arrays, and whether SciPy says that it stays on them."""
    capabilities = {id(function): found for function, found in xp_capabilities_table.items()}
    found = {}
    for module in _MODULES.split():
        namespace = import_module(f"scipy.{module}")
        for name in namespace.__all__:
            entry = capabilities.get(id(getattr(namespace, name)))
            if entry and not entry["np_only"] and not entry["out_of_scope"]:
                found[f"{module}.{name}"] = _is_array_code(entry)
    return found
