"""Run folders and plots."""
