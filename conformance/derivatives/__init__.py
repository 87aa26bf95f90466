"""A survey of our derivatives of SciPy's functions: ``python -m conformance.derivatives``."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # read when SciPy is first imported
