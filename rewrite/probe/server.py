"""Imports the framework once, and forks a confined process for each build.

Every message is one line of JSON. The server reads its settings, says hello, and then forks
for each socket path that it is sent. A build takes its job over that socket, reports, and
stays to answer requests for measurements. Without fork, the server is itself the one build.
"""

from __future__ import absolute_import

import json
import os
import signal
import socket
import sys
import traceback

from . import compat, program
from .recorder import Recorder
from .sandbox import levels

MYPY = False
if MYPY:
    from typing import IO, Any

    from .protocol import Job, Settings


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
    recorder = Recorder()
    try:
        frameworks = compat.load(settings, recorder)
    except Exception as error:
        _send(writer, {"error": "{}: {}".format(type(error).__name__, error)})
        return
    _send(writer, {"confinement": level, "versions": [w.version for w in frameworks if w.version]})
    if not settings["fork"]:
        _build(reader, writer, level, recorder, frameworks)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for address in iter(lambda: _receive(reader), None):
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            reader.close()
            writer.close()
            os.setsid()
            levels.end_with_parent()
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(address)
            _build(
                connection.makefile("rb"), connection.makefile("wb"), level, recorder, frameworks
            )
    os._exit(0)


def _build(reader, writer, level, recorder, frameworks):
    # type: (Any, Any, str, Recorder, list[Any]) -> None
    try:
        _send(writer, {"pid": os.getpid()})
        job = _receive(reader)  # type: Job
        _silence()
        view = levels.enter(level, job)
        recorder.plan = job["intervention"]
        failure = program.run(job, view, recorder, frameworks)
        recorder.active = False
        graphs = [(hooks, graph) for hooks in frameworks for graph in hooks.export()]
        _send(writer, recorder.report(failure, [graph for _, graph in graphs]))
        for request in iter(lambda: _receive(reader), None):
            hooks, graph = graphs[request["graph"]]
            try:
                _send(writer, hooks.measure(graph["id"], request))
            except Exception as error:
                _send(writer, {"skipped": program.first_line(error)})
    except BaseException:
        _send(writer, {"broken": traceback.format_exc().strip().splitlines()[-3:]})
    finally:
        sys.stderr.flush()
        os._exit(0)


def _silence():
    # type: () -> None
    """A program that prints without end must not fill the disk."""
    if not os.environ.get("REUSEFIX_SHOW_BUILDS"):
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
