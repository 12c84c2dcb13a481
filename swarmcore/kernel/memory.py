"""Refusing, before it starts, a job that the machine's memory cannot hold."""

import functools
import os
from pathlib import Path

from swarmcore.kernel.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@functools.cache
def total_memory() -> int:
    """In bytes. Allocating more often succeeds, and the process is killed only later."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(total, int(limit)) if limit.isdigit() else total


def check_memory(count: int, bytes_each: int, what: str) -> None:
    total = total_memory()
    if count * bytes_each > total:
        raise InputError(
            f"{count:,} {what} need about {count * bytes_each // 10**9:,} GB, and this machine has "
            f"{total / 1e9:.1f} GB; ask for fewer than {total // bytes_each:,}"
        )
