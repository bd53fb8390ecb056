"""Keeps the whole program in sight, when it starts other processes or loads code by path.

A child that builds a model runs here, in a graph of its own. Another Python script is not run
but reported, and gets a build of its own.
"""

from __future__ import absolute_import

import contextlib
import importlib
import multiprocessing
import multiprocessing.pool
import multiprocessing.queues
import os
import re
import subprocess
import sys

from .patching import around

MYPY = False
if MYPY:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .protocol import Child
    from .stand_ins.graph_work import GraphWork

_PYTHON = re.compile(r"(^|[\s/])python[\d.]*['\"]?\s.*(\.py\b|-m )")
_PATIENCE = 1.0


class _Starved(BaseException):
    """A child waits for its parent, which cannot go on before the child has ended."""


class _Ended(object):
    """What a process or an asynchronous result looks like once it is over."""

    def __init__(self, value):
        # type: (Any) -> None
        self.value = self.returncode = value
        self.pid, self.sentinel = os.getpid(), os.open(os.devnull, os.O_RDONLY)

    def get(self, *args, **kwargs):
        # type: (*Any, **Any) -> Any
        return self.value

    poll = wait = terminate = kill = close = get

    def ready(self):
        # type: () -> bool
        return True

    successful = ready


class Children(object):
    def __init__(self, work, frameworks, as_real):
        # type: (GraphWork, list[Any], Callable[[str], str]) -> None
        self.work, self.frameworks, self.as_real = work, frameworks, as_real
        self.scripts = []  # type: list[Child]
        self._inside = 0
        process = importlib.import_module("multiprocessing.process")
        around(getattr(process, "BaseProcess", multiprocessing.Process), "start", self._start)
        for name in ("map", "imap", "imap_unordered", "starmap", "apply"):
            for suffix in ("", "_async"):
                around(multiprocessing.pool.Pool, name + suffix, self._pooled(name, bool(suffix)))
        if sys.version_info[0] > 2:
            futures = importlib.import_module("concurrent.futures.process")
            around(futures.ProcessPoolExecutor, "submit", self._submit)
        around(multiprocessing.queues.Queue, "get", self._receive)
        pipes = importlib.import_module("multiprocessing.connection")
        around(getattr(pipes, "_ConnectionBase", None), "recv", self._receive_from_pipe)
        around(os, "system", self._system)
        around(subprocess.Popen, "__init__", self._open)

    def _runs_here(self, function):
        # type: (Any) -> bool
        """A real child would inherit the parent's variables, which a new graph lacks."""
        inherits = any(getattr(hooks, "has_variables", bool)() for hooks in self.frameworks)
        return function is not None and self.work.by_function(function) and not inherits

    @contextlib.contextmanager
    def _apart(self):
        # type: () -> Iterator[None]
        swaps = [hooks.swap_graph for hooks in self.frameworks if hasattr(hooks, "swap_graph")]
        saved = [swap(None) for swap in swaps]
        self._inside += 1
        try:
            yield
        finally:
            self._inside -= 1
            for swap, state in zip(swaps, saved):
                swap(state)

    def _call(self, function, args, kwargs=None):
        # type: (Callable[..., Any], Any, Any) -> Any
        with self._apart():
            return function(*args, **(kwargs or {}))

    def _start(self, original, process):
        # type: (Callable[..., Any], Any) -> None
        if not self._runs_here(process._target) and not self._runs_here(process.run):
            original(process)
            return
        status = 0
        try:
            self._call(process.run, ())
        except SystemExit as stop:
            status = int(bool(stop.code))
        except _Starved:
            pass
        process._popen = _Ended(status)
        process._sentinel = process._popen.sentinel

    def _pooled(self, name, is_asynchronous):
        # type: (str, bool) -> Callable[..., Any]
        def hook(original, pool, func, *rest, **options):
            # type: (Callable[..., Any], Any, Any, *Any, **Any) -> Any
            if isinstance(pool, multiprocessing.pool.ThreadPool) or not self._runs_here(func):
                return original(pool, func, *rest, **options)
            given = rest[0] if rest else options.get("iterable", options.get("args", ()))
            if pool._initializer:
                pool._initializer(*pool._initargs)
            if name == "apply":
                result = self._call(func, given, rest[1] if rest[1:] else options.get("kwds"))
            else:
                result = [self._call(func, x if name == "starmap" else (x,)) for x in given]
            if options.get("callback"):
                options["callback"](result)
            return _Ended(result) if is_asynchronous else result

        return hook

    def _submit(self, original, executor, function, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, *Any, **Any) -> Any
        mapped = getattr(function, "args", ())[:1]  # `map` hands over a partial of its own
        if not any(callable(f) and self._runs_here(f) for f in (function,) + mapped):
            return original(executor, function, *args, **kwargs)
        future = importlib.import_module("concurrent.futures").Future()
        future.set_result(self._call(function, args, kwargs))
        return future

    def _receive(self, original, queue, block=True, timeout=None):
        # type: (Callable[..., Any], Any, bool, Any) -> Any
        if self._inside and block and timeout is None and not queue._reader.poll(_PATIENCE):
            raise _Starved
        return original(queue, block, timeout)

    def _receive_from_pipe(self, original, connection):
        # type: (Callable[..., Any], Any) -> Any
        if self._inside and not connection.poll(_PATIENCE):
            raise _Starved
        return original(connection)

    def _is_script(self, words, cwd):
        # type: (Any, Any) -> bool
        listed = [str(word) for word in words] if isinstance(words, (list, tuple)) else []
        line = " ".join(listed) or str(words)
        if not _PYTHON.search(line):
            return False
        folder = self.as_real(os.path.abspath(str(cwd or ".")))
        self.scripts.append(
            {"words": [self.as_real(w) for w in listed], "line": line, "cwd": folder}
        )
        return True

    def _system(self, original, line):
        # type: (Callable[..., Any], Any) -> Any
        return 0 if self._is_script(line, None) else original(line)

    def _open(self, original, process, args, *rest, **options):
        # type: (Callable[..., Any], Any, Any, *Any, **Any) -> None
        if self._is_script(args, options.get("cwd")):
            args, options["shell"] = [sys.executable, "-Sc", ""], False
        original(process, args, *rest, **options)
