"""Generated CUDA kernels, which MLX launches like its own.

`mx.compile` fuses no reduction, splits runs more than 11 operations deep, contracts arithmetic
into FMAs, and takes seconds for each kernel.
"""
