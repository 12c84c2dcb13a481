"""Everything here is for Cython: see search.pxd."""

from typing import final

@final
class Searches: ...
