"""Crowd scenarios from DXF drawings."""

from swarmcore_crowd.drawings.importing import import_drawing
from swarmcore_crowd.drawings.result import ImportedDrawing

__all__ = ["ImportedDrawing", "import_drawing"]
