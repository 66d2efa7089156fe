"""The compiled loops; the only package that uses Numba."""
