"""Road networks as a space."""
