"""Figures for papers. Each function returns a matplotlib figure, and saves it if given a path."""

from tinsley.output.plots.checks import prior_widths, profile
from tinsley.output.plots.curves import band, data
from tinsley.output.plots.distributions import contours, marginals, traces, triangle

__all__ = ["band", "contours", "data", "marginals", "prior_widths", "profile", "traces", "triangle"]
