"""The operations that a graph is made of: for each a rule, an MLX lowering and a host kernel."""
