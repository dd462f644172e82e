"""Vectors of machine numbers: as LLVM instructions, and as a Numba type for kernels."""
