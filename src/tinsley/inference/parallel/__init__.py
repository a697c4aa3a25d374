"""Spreading calls and fits over workers, with the same result as in one process."""
