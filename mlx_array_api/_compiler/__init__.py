"""From a program to kernels, for any target: decompose, partition, lower, and render."""
