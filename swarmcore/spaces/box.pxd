cimport swarmcore.kernel.abi


# The extent of a continuous space: [low, low + size], or [low, low + size) where it wraps.
ctypedef struct Box:
    int dims        # 2 or 3; in 2-D the third axis is all zeros, in points too
    double low[3]
    double size[3]
    bint wrap       # all axes, or none
