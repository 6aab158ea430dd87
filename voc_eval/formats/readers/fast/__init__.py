"""Fast readers: twins of the general ones, on the kernels in `kernels/scan`.

Each takes only the plain form of its format, and returns None for all else. Its refusals and
warnings are the general reader's, so nothing depends on the path that a file took.
"""
