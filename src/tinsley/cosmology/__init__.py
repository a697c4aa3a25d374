"""The expansion history, the sound horizon and the standard models."""
