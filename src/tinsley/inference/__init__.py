"""The driver that runs a sampler on a model."""
