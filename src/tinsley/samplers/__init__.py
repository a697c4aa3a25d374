"""Methods that turn a target into samples. They know no cosmology and no files."""
