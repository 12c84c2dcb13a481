"""Everything here is for Cython: see itineraries.pxd."""

from typing import final

@final
class Itineraries: ...
