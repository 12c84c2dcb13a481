"""Everything here is for Cython: see edge_lists.pxd."""

from typing import final

@final
class EdgeLists: ...
