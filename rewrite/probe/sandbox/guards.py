"""The last resort: Python-level guards. The list can never be complete."""

from __future__ import absolute_import

import errno
import importlib
import io
import os
import shutil
import socket
import subprocess
import sys

from ..patching import around

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

_OS = "remove unlink rmdir mkdir rename replace truncate chmod chown utime link setxattr".split()
_TENSORFLOW_FILES = (
    ("delete_file", (0,)),
    ("delete_recursively", (0,)),
    ("create_dir", (0,)),
    ("recursive_create_dir", (0,)),
    ("rename", (0, 1)),
    ("copy", (1,)),
)
_PATH_ARGUMENTS = (
    "file",
    "path",
    "name",
    "fname",
    "filename",
    "dirname",
    "logdir",
    "save_path",
    "database",
)
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_TENSORFLOW = ("tensorflow",)


def refuse_connections():
    # type: () -> None
    def connect(original, handle, address):
        # type: (Callable[..., Any], Any, Any) -> Any
        if isinstance(address, tuple):
            raise IOError(errno.ENETUNREACH, "a build may not use the network (--allow-network)")
        return original(handle, address)

    def resolve(original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        if args and args[0] not in (None, "", "localhost", "127.0.0.1", "0.0.0.0"):
            connect(original, None, args)
        return original(*args, **kwargs)

    around(socket.socket, "connect", connect)
    around(socket, "getaddrinfo", resolve)


def refuse_writes_outside(scratch):
    # type: (str) -> None
    def check(path, follow=True):
        # type: (Any, bool) -> None
        if isinstance(path, int) or path is None or hasattr(path, "seek") or hasattr(path, "id"):
            return
        path = os.fsdecode(path) if hasattr(os, "fsdecode") else path
        folder, name = os.path.split(os.path.abspath(path))
        real = os.path.realpath(path) if follow else os.path.join(os.path.realpath(folder), name)
        if real != os.devnull and not real.startswith(scratch + os.sep):
            raise OSError(errno.EACCES, "a build may not write here", path)

    def guard(owner, name, positions, writes=lambda args, kwargs: True, packages=()):
        # type: (Any, str, tuple[int, ...], Callable[..., Any], tuple[str, ...]) -> None
        def hook(original, *args, **kwargs):
            # type: (Callable[..., Any], *Any, **Any) -> Any
            given = list(args) + [v for k, v in kwargs.items() if k in _PATH_ARGUMENTS]
            if writes(args, kwargs):
                for position in positions:
                    if position < len(given):
                        check(given[position], name not in ("remove", "unlink", "rename"))
            return original(*args, **kwargs)

        around(owner, name, hook, packages, renamed=True)

    def by_mode(position, default="r"):
        # type: (int, str) -> Callable[..., Any]
        return lambda args, kwargs: (
            set("wax+") & set(kwargs.get("mode", (args + (default,) * 3)[position]) or default)
        )

    def link_within(original, target, link, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, *Any, **Any) -> Any
        check(link, False)
        check(os.path.join(os.path.dirname(os.path.abspath(link)), target))
        return original(target, link, *args, **kwargs)

    def refuse(original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> None
        raise OSError(errno.EACCES, "a build that the system cannot confine may not start programs")

    for owner in (sys.modules.get("builtins"), sys.modules.get("__builtin__"), io):
        guard(owner, "open", (0,), by_mode(1))
    guard(os, "open", (0,), lambda args, kwargs: (args + (kwargs.get("flags"),))[1] & _WRITE_FLAGS)
    for name in _OS:
        guard(os, name, (0, 1) if name in ("rename", "replace", "link") else (0,))
    guard(shutil, "rmtree", (0,))
    around(os, "symlink", link_within)
    around(os, "system", refuse)
    around(subprocess.Popen, "__init__", refuse)
    _guard_frameworks(guard, by_mode)


def _guard_frameworks(guard, by_mode):
    # type: (Callable[..., None], Callable[..., Any]) -> None
    """These write from C++, past Python's own functions."""
    modules = sys.modules
    for name in ("sqlite3", "h5py"):
        try:
            importlib.import_module(name)
        except ImportError:
            continue
    guard(modules.get("sqlite3"), "connect", (0,), packages=("sqlite3",))
    if "h5py" in modules:
        guard(modules["h5py"].File, "__init__", (1,), by_mode(2, "a"))  # as before h5py 3
    file_io = modules.get("tensorflow.python.lib.io.file_io")
    if file_io:
        guard(file_io.FileIO, "__init__", (1,), by_mode(2))
        for name, positions in _TENSORFLOW_FILES:
            guard(file_io, name, positions, packages=_TENSORFLOW)
            guard(file_io, name + "_v2", positions, packages=_TENSORFLOW)
        guard(modules["tensorflow.python.training.saver"].Saver, "save", (2,))
        guard(modules["tensorflow.python.lib.io.tf_record"].TFRecordWriter, "__init__", (1,))
        writer = modules["tensorflow.python.summary.writer.event_file_writer"]
        guard(writer.EventFileWriter, "__init__", (1,))
    if "mxnet" in modules:
        guard(modules["mxnet"].nd, "save", (0,), packages=("mxnet",))
        guard(modules["mxnet"].sym.Symbol, "save", (1,))
