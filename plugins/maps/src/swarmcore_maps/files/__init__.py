"""Reading and writing the files of geographic information systems."""
