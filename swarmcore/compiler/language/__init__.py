"""The part of Python that compiles."""
