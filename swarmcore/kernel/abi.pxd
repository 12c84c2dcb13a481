# The number in this class's name is the ABI number. Raise it whenever any .pxd changes.
#
# Every shipped .pxd cimports this one, so every module built against us looks the class up by
# name when it is imported. One built for another number fails there, before it can call a wrong
# method, and its author has nothing to remember.
cdef class Abi3:
    pass
