"""This installation: its version, and where its files are."""

import os

__version__ = "0.1.0"


def get_include() -> str:
    """The folder to put on Cython's include path, to cimport swarmcore."""
    return os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
