"""What the back ends that run on one of MLX's streams share."""
