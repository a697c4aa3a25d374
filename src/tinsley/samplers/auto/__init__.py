"""The default method: annealed, adaptive importance sampling that checks itself."""
