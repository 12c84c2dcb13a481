"""Running a world over many settings and seeds."""
