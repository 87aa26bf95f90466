"""The CPU: compiled loops and NumPy's kernels, in tiles and on all cores."""
