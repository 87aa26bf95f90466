"""NumPy's kernels, in tiles and on all cores."""
