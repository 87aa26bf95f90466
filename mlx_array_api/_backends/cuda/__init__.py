"""NVIDIA's GPUs, through kernels that we generate and MLX launches like its own.

`mx.compile` fuses no reduction, has no doubles, splits runs more than 11 operations deep,
contracts arithmetic into FMAs, and takes seconds for each kernel.
"""
