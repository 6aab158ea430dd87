"""The kernels of masks and rotated boxes."""
