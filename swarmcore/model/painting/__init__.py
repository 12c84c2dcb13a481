"""The default picture of a world, as far as it is the same in every kind of space."""
