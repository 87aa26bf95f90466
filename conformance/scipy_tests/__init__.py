"""SciPy's own tests, unedited, of what `mlx_array_api.scipy` computes."""
