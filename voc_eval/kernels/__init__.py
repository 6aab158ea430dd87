"""All numba code, and how it is compiled and loaded.

Kernels allocate nothing and raise nothing. They take contiguous arrays of fixed types, fill the
arrays handed to them and run without the GIL. That is what lets them be compiled when the package
is built, and run without importing numba.
"""
