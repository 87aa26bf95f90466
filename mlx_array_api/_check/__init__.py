"""The self-test behind ``python -m mlx_array_api check``, which nothing else imports."""
