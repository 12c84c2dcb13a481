"""The picture of a crowd, and the map of its jams."""
