"""Densities that are fitted to weighted points, and can be both drawn from and evaluated.

Arrays here have shape (d, n), so that the long axis is the contiguous one.
"""
