"""Evaluated geometry as NumPy arrays, and the kernels that draw and measure it. Nothing here needs bpy.

Kernels carry their signatures, so that they load at import: a confined worker cannot reach numba's cache.
"""
