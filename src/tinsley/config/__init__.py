"""From names and input files to models."""
