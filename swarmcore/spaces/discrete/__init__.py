"""The geometry of grids and graphs, and the ranges of cells around a cell."""
