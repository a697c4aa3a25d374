"""Questions asked of finished fits."""
