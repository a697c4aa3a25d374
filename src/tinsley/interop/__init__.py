"""Other codes' chains, read and written."""
