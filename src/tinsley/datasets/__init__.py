"""Built-in data, one module a probe."""
