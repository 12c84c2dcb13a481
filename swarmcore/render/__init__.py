"""A canvas to PNG, GIF and MP4, with no browser or display; and recordings to canvases."""
