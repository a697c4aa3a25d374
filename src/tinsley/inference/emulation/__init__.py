"""Sampling with an emulator of each slow theory, which is tested against the theory itself."""
