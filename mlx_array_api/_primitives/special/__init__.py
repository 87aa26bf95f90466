"""The special functions as primitives.

Each of the `formulas` is written once, for the `numbers` of any machine: NumPy and MLX (`arrays`),
a writer of C++, or `duals` on top of one of those. The `catalog` says which there are, and
`kernels` makes a primitive of one when it is first needed.
"""
