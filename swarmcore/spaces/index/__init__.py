"""Finding the points near a point. `swarmcore.spaces.cell_list` is built from these."""
