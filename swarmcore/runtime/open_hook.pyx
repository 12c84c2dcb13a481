"""Telling a listener of each file that Python opens, through an audit hook.

A hook is called for many other events too, such as each id(), and cannot be removed. So this one
is in C, where it costs next to nothing.
"""

from cpython.object cimport PyObject
from libc.string cimport strcmp

import contextvars


cdef extern from "Python.h":
    ctypedef int (*Py_AuditHookFunction)(const char*, PyObject*, void*) except -1
    int PySys_AddAuditHook(Py_AuditHookFunction hook, void* data) except -1


cdef object current = contextvars.ContextVar("the listener for opened files", default=None)
cdef bint is_added = False


cdef int on_event(const char* event, PyObject* args, void* data) except -1:
    if strcmp(event, "open") == 0 and (listener := current.get()) is not None:
        path, _, flags = <object>args
        listener(path, flags)
    return 0


def listen(listener):
    """Call `listener(path, flags)` for this thread's files. Returns what `stop` takes."""
    global is_added
    if not is_added:
        PySys_AddAuditHook(on_event, NULL)
        is_added = True
    return current.set(listener)


def stop(token):
    current.reset(token)
