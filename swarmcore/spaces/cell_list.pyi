from typing import final

@final
class CellList:
    """An index of points by cell. Its methods are for Cython: see cell_list.pxd."""
