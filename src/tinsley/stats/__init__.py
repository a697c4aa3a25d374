"""Priors, noise models and statistics of weighted samples."""
