"""A world's state as plain values and arrays, for digests, checkpoints and forks."""
