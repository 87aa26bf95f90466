"""NumPy's settings for floating-point errors. A copy of one costs less than `errstate` does."""

from contextvars import Context

import numpy as np

#: MLX gives no floating-point warnings, so kernels that stand for its own give none.
QUIET = Context()
QUIET.run(np.seterr, all="ignore")
#: For a short cut that leaves every error to the general way.
STRICT = Context()
STRICT.run(np.seterr, all="raise")
