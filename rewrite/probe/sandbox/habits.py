"""What ordinary programs do, and the system's confinement alone would refuse."""

from __future__ import absolute_import

import ctypes
import errno
import importlib
import mmap
import os
import shutil
import sys

from ..patching import around

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

_SEMAPHORE_BYTES = 64


def rename_by_copying():
    # type: () -> None
    """An unprivileged overlay cannot rename a folder that was there before."""

    def rename(original, old, new, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, *Any, **Any) -> None
        try:
            original(old, new, *args, **kwargs)
        except Exception as error:
            if os.strerror(errno.EXDEV) not in str(error) or not os.path.isdir(old):
                raise
            if os.path.isdir(new):
                os.rmdir(new)
            shutil.copytree(old, new, symlinks=True)
            shutil.rmtree(old)

    around(os, "rename", rename)
    around(os, "replace", rename)
    file_io = sys.modules.get("tensorflow.python.lib.io.file_io")
    for name in ("rename", "rename_v2"):
        around(file_io, name, rename, ("tensorflow",), renamed=True)


def lock_without_files():
    # type: () -> None
    """multiprocessing keeps its locks in /dev/shm, where people keep data too.

    So that stays closed, and the locks go into memory that forked children share.
    """
    module = importlib.import_module("_multiprocessing")  # type: Any
    original, kept = module.SemLock, []

    def lock(kind, value, most, *name):
        # type: (int, int, int, *Any) -> Any
        kept.append(mmap.mmap(-1, _SEMAPHORE_BYTES))
        address = ctypes.addressof(ctypes.c_char.from_buffer(kept[-1]))
        ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
        return original._rebuild(address, kind, most, *[None] if name else [])

    vars(lock)["SEM_VALUE_MAX"] = original.SEM_VALUE_MAX
    module.SemLock = lock
    importlib.import_module("multiprocessing.heap").Arena._dir_candidates = []
