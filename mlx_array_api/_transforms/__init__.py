"""Gradients, batching and the other transforms of functions.

Each primitive has one rule for its derivative, in forward mode (`derivatives`). Reverse mode
writes the linear operations of those rules on a tape, and runs their `adjoints` backwards. Rules
only record nodes, so transforms nest, and what they return is as lazy as anything else.
"""

from . import adjoints, partials, recurrence_rules, sparse_rules  # noqa: F401  (they define rules)
from .custom import custom_function
from .exporting import mlx_function
from .functions import checkpoint, compile, grad, jvp, stop_gradient, value_and_grad, vjp, vmap
from .jacobians import hessian, jacobian

__all__ = [
    "checkpoint",
    "compile",
    "custom_function",
    "grad",
    "hessian",
    "jacobian",
    "jvp",
    "mlx_function",
    "stop_gradient",
    "value_and_grad",
    "vjp",
    "vmap",
]
