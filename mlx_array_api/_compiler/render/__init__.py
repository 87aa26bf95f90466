"""Print a kernel's instructions as C++, for the CPU or for CUDA."""
