"""Two worlds on maps."""
