"""Weighted samples as plain data, and their summaries."""
