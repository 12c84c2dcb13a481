"""Refuse compiled plugins that were built against other .pxd files. See abi.pxd."""


cdef class Abi3:
    pass


ABI = int(Abi3.__name__.removeprefix("Abi"))


def __getattr__(name):
    if name.startswith("Abi"):
        raise ImportError(
            f"this module was compiled for swarmcore ABI {name.removeprefix('Abi')}, but the "
            f"installed swarmcore has ABI {ABI}; reinstall the plugin so that it is compiled again"
        )
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
