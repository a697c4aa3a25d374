"""Speeds, as ratios to peers in the same run. Everything runs on one thread."""

import os

# Before NumPy is imported, here and in every child process. Numba would cost Cobaya its start-up.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_DISABLE_JIT="1")
