"""Fast readers: twins of the general ones, on the kernels in `kernels/scan`.

Each takes only the plain form of its format, and returns None for all else. It refuses nothing and
warns of nothing, so results and messages never depend on the path that a file took.
"""
