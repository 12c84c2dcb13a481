"""The geometry, fields and painting behind regions and rasters."""
