"""Imports the framework once, and forks a confined process for each build.

The server is sent one end of a socket for each build, and forks. Without fork, it is itself the
one build. `protocol.py` has the messages.
"""

from __future__ import absolute_import

import gc
import json
import os
import signal
import socket
import sys
import traceback
from multiprocessing import reduction

from . import compat
from .failures import first_line
from .program import Program
from .recorder import Recorder
from .sandbox import levels

MYPY = False
if MYPY:
    from typing import IO, Any

    from .protocol import Failure, Job, Settings

_RARE_COLLECTIONS = (100000, 20, 100)  # a graph is many objects, and little of it is garbage


def native(value):
    # type: (Any) -> Any
    """Python 2 decodes JSON to `unicode`, which paths and names must not be."""
    if isinstance(value, dict):
        return {native(key): native(item) for key, item in value.items()}
    if isinstance(value, list):
        return [native(item) for item in value]
    return value.encode("utf-8") if type(value).__name__ == "unicode" else value


def _receive(stream):
    # type: (IO[bytes]) -> Any
    line = stream.readline()
    return native(json.loads(line.decode("utf-8"))) if line else None


def _send(stream, message):
    # type: (IO[bytes], Any) -> None
    lenient = {"encoding": "latin-1"}  # type: dict[str, Any]
    try:
        text = json.dumps(message)
    except UnicodeDecodeError:  # Python 2 bytes that are not UTF-8
        text = json.dumps(message, **lenient)
    stream.write(text.encode("ascii") + b"\n")
    stream.flush()


def main():
    # type: () -> None
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    settings = _receive(reader)  # type: Settings
    level = levels.strongest(settings["confinement"], settings["root"])
    recorder = Recorder(settings["tables"]["rnns"])
    try:
        frameworks = compat.load(settings, recorder)
    except Exception as error:
        _send(writer, {"error": "{}: {}".format(type(error).__name__, error)})
        return
    _send(
        writer,
        {
            "confinement": level,
            "versions": [w.version for w in frameworks if w.version],
            "has_two_keras": compat.has_two_keras(),
        },
    )
    gc.set_threshold(*_RARE_COLLECTIONS)
    server = (settings, level, recorder, frameworks)
    if not settings["fork"]:
        _build(reader, writer, *server)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    door = socket.fromfd(settings["door"], socket.AF_UNIX, socket.SOCK_STREAM)
    for _ in iter(lambda: _receive(reader), None):
        handle = reduction.recv_handle(door)
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            reader.close()
            writer.close()
            os.setsid()
            levels.end_with_parent()
            _build(os.fdopen(handle, "rb"), os.fdopen(os.dup(handle), "wb"), *server)
        os.close(handle)
    os._exit(0)


def _build(reader, writer, settings, level, recorder, frameworks):
    # type: (Any, Any, Settings, str, Recorder, list[Any]) -> None
    end = os._exit  # the program's own is watched

    def conclude(failure):
        # type: (Failure | None) -> None
        try:
            graphs = [(hooks, graph) for hooks in frameworks for graph in hooks.export()]
            _send(writer, program.report(failure, [graph for _, graph in graphs]))
            for request in iter(lambda: _receive(reader), None):
                try:
                    _send(writer, _measured(request, graphs))
                except Exception as error:
                    if os.environ.get("REUSEFIX_SHOW_BUILDS"):
                        traceback.print_exc()
                    _send(writer, {"skipped": first_line(error)})
        except BaseException:
            _send(writer, {"broken": traceback.format_exc().strip().splitlines()[-3:]})
        finally:
            sys.stderr.flush()
            end(0)

    try:
        _send(writer, {"pid": os.getpid()})
        job = _receive(reader)  # type: Job
        _silence()
        view = levels.enter(level, job)
        recorder.follow(job["intervention"])
        program = Program(settings, job, view, recorder, frameworks)
        program.run(conclude)
    except BaseException:
        _send(writer, {"broken": traceback.format_exc().strip().splitlines()[-3:]})
    finally:
        end(0)


def _measured(request, graphs):
    # type: (Any, list[tuple[Any, Any]]) -> Any
    """An eager program has its results from its own run."""
    from .hooks.sampling import RESULTS

    if "label" in request:
        return RESULTS.answer(request)
    found = {}
    if "graph" in request or "port" in request:
        RESULTS.arrays, RESULTS.peaks = {}, {}
    if "graph" in request:
        hooks, graph = graphs[request["graph"]]
        found = hooks.measure(graph["id"], request)
    if "port" in request:
        from .hooks.ports.answers import answer

        found = answer(request["port"], graphs)
    return dict(found, results=RESULTS.summary())


def _silence():
    # type: () -> None
    """A program that prints without end must not fill the disk."""
    if not os.environ.get("REUSEFIX_SHOW_BUILDS"):
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
