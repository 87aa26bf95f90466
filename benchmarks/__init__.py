"""Speed beside NumPy and other array libraries. Run ``python -m benchmarks --help``."""
