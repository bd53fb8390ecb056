"""Runs the user's program, and says why it stopped if it did not reach its end."""

from __future__ import absolute_import

import errno
import importlib
import os
import random
import re
import runpy
import signal
import sys
import traceback
import types

from .loading import Loader, StandIns
from .recorder import Recorder

MYPY = False
if MYPY:
    from typing import Any

    from .protocol import Failure, FailureKind, Job, Program

_ABSENT_DATA = re.compile(
    r"No such file|not found\.$|does not exist\.?$|may not use the network"
    r"|Failed to find any matching|URL fetch failure|Failed to open"
)
_PREAMBLES = ("Exception encountered when calling", "in user code")
_DENIED = re.compile(r"Permission denied|Read-only file system|a build .*may not (write|start)")


class _OutOfTime(BaseException):
    pass


def first_line(error):
    # type: (BaseException) -> str
    try:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    except UnicodeError:
        lines = [repr(error)]
    lines = [re.sub(r"\x1b\[\d+m", "", line) for line in lines if not line.startswith(_PREAMBLES)]
    telling = [
        line for line in lines if re.search(r"Check failed|Error in operator|^\w+Error: ", line)
    ]
    return (telling or lines or [""])[0].split(" Originally defined at")[0][:300]


def run(job, view, recorder, frameworks):
    # type: (Job, str, Recorder, list[Any]) -> Failure | None
    root = job["root"]
    loader = Loader(root, view, job["texts"], recorder.position)
    loader.install()
    sys.meta_path.append(StandIns(job["stand_ins"]))
    vars(sys.modules.get("builtins" if sys.version_info[0] > 2 else "__builtin__")).update(
        recorder.position.builtins()
    )

    def viewed(path):
        # type: (str) -> str
        return view + path[len(root) :] if (path + os.sep).startswith(root + os.sep) else path

    os.chdir(viewed(job["run"]["cwd"]))
    _seed()
    _set_alarm(job["seconds"])
    recorder.active = True
    try:
        for hooks in frameworks:
            getattr(hooks, "start", bool)()
        try:
            _start(job["run"], viewed, loader)
        except SystemExit as stop:
            if stop.code:
                raise
        for hooks in frameworks:
            getattr(hooks, "finish", bool)()
    except BaseException as error:
        return _failure(error, loader)
    finally:
        _set_alarm(0)
    return None


def _seed():
    # type: () -> None
    """Random constants must be the same in every build."""
    random.seed(0)
    numpy = sys.modules["numpy"].random
    numpy.seed(0)
    if hasattr(numpy, "default_rng"):
        default_rng = numpy.default_rng
        numpy.default_rng = lambda seed=None: default_rng(0 if seed is None else seed)


def _set_alarm(seconds):
    # type: (float) -> None
    def ring(number, frame):
        # type: (int, Any) -> None
        raise _OutOfTime("it was still running after {:g} s".format(seconds))

    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGALRM, ring)
        signal.setitimer(signal.ITIMER_REAL, seconds)


def _start(command, viewed, loader):
    # type: (Program, Any, Loader) -> None
    target = viewed(command["target"])
    sys.argv[:] = [target] + command["arguments"]
    folder = os.path.dirname(target) if command["kind"] == "script" else os.getcwd()
    sys.path[:0] = [folder] + [viewed(path) for path in command["import_paths"]]
    if command["kind"] == "function":
        module, _, function = target.partition(":")
        getattr(importlib.import_module(module), function)()
    elif command["kind"] == "module":
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        main = types.ModuleType("__main__")
        main.__file__ = target
        _replaced.append(sys.modules["__main__"])  # Python 2 empties a module that it drops
        sys.modules["__main__"] = main
        eval(loader.code(target), vars(main))


_replaced = []  # type: list[types.ModuleType]


def _failure(error, loader):
    # type: (BaseException, Loader) -> Failure
    frames = [f for f in traceback.extract_tb(sys.exc_info()[2]) if f[0] in loader.position.sources]
    if os.environ.get("REUSEFIX_SHOW_BUILDS"):
        traceback.print_exc()
    name, message, module = type(error).__name__, first_line(error), ""
    kind = "error"  # type: FailureKind
    absent = re.match(r"No module named '?([\w.]+)", message)
    if isinstance(error, ImportError) and absent:
        kind, module = "import", getattr(error, "name", None) or absent.group(1)
    elif isinstance(error, (_OutOfTime, MemoryError)):
        name, kind, message = "", "limit", message or "it ran out of memory"
    elif _DENIED.search(message) or getattr(error, "errno", None) == errno.EOVERFLOW:
        kind = "denied"
    elif (
        isinstance(error, EOFError)
        or getattr(error, "errno", None) == errno.ENOENT
        or (_ABSENT_DATA.search(message) and not re.search(r"Variable|Key ", message))
    ):
        kind = "data"
    elif isinstance(error, SystemExit):
        name, message = (
            "",
            "it exited with " + (message if len(message) > 3 else "status " + message),
        )
    where = ""
    if frames:
        path = loader.position.sources[frames[-1][0]].real_path
        where = "{}:{}".format(os.path.relpath(path, loader.root), frames[-1][1])
    return {"kind": kind, "type": name, "message": message, "where": where, "module": module}
