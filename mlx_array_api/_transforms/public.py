"""The transforms that the package exports."""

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
