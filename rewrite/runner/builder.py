"""Starts the probe in the user's interpreter, and runs builds in it."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import psutil

from rewrite import probe
from rewrite.frameworks import fold, mxnet, tensorflow
from rewrite.model.build import Execution, Failure, FailureKind, Graph, Intervention
from rewrite.model.errors import ReusefixError
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import REFUSED, Trace
from rewrite.runner import decoding, encoding, interpreters
from rewrite.runner.channel import Channel
from rewrite.runner.command import Command
from rewrite.runner.needs import Needs
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace

if TYPE_CHECKING:
    from rewrite.probe import protocol

_IMPORT_SECONDS = 180
_GRACE_SECONDS = 3
_MEASURE_SECONDS = 90
_MOST_STAND_INS = 20
_ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "CUDA_VISIBLE_DEVICES": "",
    "MXNET_SUBGRAPH_VERBOSE": "0",
    "MXNET_ENABLE_CYTHON": "0",
    "MXNET_ENGINE_TYPE": "NaiveEngine",  # the threaded engine does not survive a fork
    "MPLBACKEND": "Agg",
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONIOENCODING": "utf-8",
}
CONFINEMENTS = {
    "overlay": "builds are confined by overlay mounts: what they write is thrown away",
    "landlock": "builds are confined by Landlock: they run in a copy, and may write only there",
    "guards": "builds run in a copy, behind Python-level guards that native code can get past",
}


@dataclass(frozen=True)
class Limits:
    """`memory` is in bytes; without it, half of the machine's."""

    seconds: float = 120
    memory: int | None = None
    network: bool = False
    confinement: str = "overlay"
    fork: bool = hasattr(os, "fork")


@dataclass(eq=False)
class Build:
    """Its process stays, to take measurements, until `close`."""

    trace: Trace
    graphs: tuple[Graph, ...] = ()
    failure: Failure | None = None
    notes: tuple[str, ...] = ()
    channel: Channel | None = field(default=None, repr=False)
    close: Callable[[], None] = lambda: None

    @property
    def needed_help(self) -> bool:
        refused = any(node.kind == NodeKind.REFUSAL for node in self.trace.nodes)
        return refused or any(access.outcome in REFUSED for access in self.trace.accesses)

    @property
    def execution(self) -> Execution | None:
        return next((graph.execution for graph in self.graphs if graph.execution), None)

    def ask(self, request: protocol.Measure) -> None:
        if self.channel:
            self.channel.send(request)

    def answer(self) -> protocol.Measurement:
        found: protocol.Measurement | None
        try:
            found = self.channel.receive(_MEASURE_SECONDS) if self.channel else None
        except TimeoutError:
            self.close()
            return {"skipped": f"running the model took more than {_MEASURE_SECONDS} s"}
        return (
            {"skipped": "the interpreter ended while running the model"} if found is None else found
        )


class Builder:
    def __init__(self, python: str, root: str, needs: Needs, limits: Limits) -> None:
        self.python, self.root, self.needs, self.limits = python, root, needs, limits
        self.scratch = tempfile.mkdtemp(prefix="reusefix-")
        self.stand_ins: list[str] = []
        self._closers: list[Callable[[], None]] = []
        self._hello: protocol.Hello | None = None
        self._server = self._spawn()

    def _spawn(self) -> tuple[subprocess.Popen[bytes], Channel]:
        start = os.path.join(os.path.dirname(probe.__file__), "start.py")
        shown = bool(os.environ.get("REUSEFIX_SHOW_BUILDS"))
        try:
            with open(os.path.join(self.scratch, "stderr"), "ab") as log:
                process = subprocess.Popen(
                    [self.python, start],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=None if shown else log,
                    cwd=self.scratch,
                    env=environment(),
                    start_new_session=True,
                )
        except OSError as error:
            shutil.rmtree(self.scratch, ignore_errors=True)
            raise ReusefixError(f"cannot start {self.python}: {error.strerror}") from None
        assert process.stdin and process.stdout
        channel = Channel(process.stdout, process.stdin)
        self._closers.append(lambda: _end(process.pid, channel, process))
        channel.send(
            encoding.settings(self.needs, self.limits.confinement, self.limits.fork, self.root)
        )
        return process, channel

    def _greeted(self, channel: Channel) -> protocol.Hello:
        try:
            hello: protocol.Hello | None = channel.receive(_IMPORT_SECONDS)
        except (TimeoutError, ValueError):
            hello = {"error": "it did not answer"}
        if hello is None:
            with open(os.path.join(self.scratch, "stderr"), errors="replace") as log:
                hello = {"error": (log.read().strip().splitlines() or ["it is not Python"])[-1]}
        if "error" in hello:
            names, advice = (
                interpreters.framework_names(self.needs),
                interpreters.advice(self.needs),
            )
            raise ReusefixError(f"{self.python} cannot import {names} ({hello['error']}). {advice}")
        return hello

    @property
    def hello(self) -> protocol.Hello:
        self._hello = self._hello or self._greeted(self._server[1])
        return self._hello

    def _process(self) -> tuple[Channel, Callable[[], None]]:
        self.hello  # noqa: B018 - waits for the import
        if self.limits.fork:
            address = os.path.join(self.scratch, str(len(self._closers)))
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(address)
                listener.listen()
                listener.settimeout(_IMPORT_SECONDS)
                self._server[1].send(address)
                with listener.accept()[0] as connection:
                    channel = Channel(connection.makefile("rb"), connection.makefile("wb"))
        else:
            channel = self._spawn()[1]
            self._greeted(channel)
        pids = [channel.receive(_IMPORT_SECONDS)["pid"]]

        def close() -> None:
            while pids:
                _end(pids.pop(), channel)

        self._closers.append(close)
        return channel, close

    def build(
        self, workspace: Workspace, command: Command, intervention: Intervention | None = None
    ) -> Build:
        """A package that turns out to be absent is stood in for, and the build starts again."""
        while True:
            build = self._build_once(workspace, command, intervention or Intervention())
            absent = build.failure.module.partition(".")[0] if build.failure else ""
            ours = os.path.exists(os.path.join(self.root, absent)) or absent in (
                *tensorflow.PACKAGES,
                *mxnet.PACKAGES,
                fold.PACKAGE,
            )
            if ours or absent in self.stand_ins or len(self.stand_ins) >= _MOST_STAND_INS:
                return build
            self.stand_ins.append(absent)
            build.close()

    def _build_once(
        self, workspace: Workspace, command: Command, intervention: Intervention
    ) -> Build:
        channel, close = self._process()
        channel.send(self._job(workspace, command, intervention))
        seconds = self.limits.seconds
        try:
            report = channel.receive(2 * seconds + _GRACE_SECONDS)  # it also has to write the graph
        except TimeoutError:
            report = {
                "stopped": Failure(
                    FailureKind.LIMIT, "", f"it was still running after {seconds:g} s"
                )
            }
        if report is None:
            report = {"stopped": Failure(FailureKind.ERROR, "", "the interpreter ended abruptly")}
        elif "broken" in report:
            report = {
                "stopped": Failure(
                    FailureKind.ERROR, "", f"the probe failed: {report['broken'][-1]}"
                )
            }
        if "stopped" in report:
            close()
            return Build(Trace(command.target, recorded=True), failure=report["stopped"])
        failure = decoding.failure(report["failure"]) if report["failure"] else None
        notes = [f"stood in for the absent {', '.join(self.stand_ins)}"] * bool(self.stand_ins)
        trace, graphs = decoding.trace(report, workspace, command.target), decoding.graphs(report)
        return Build(trace, graphs, failure, tuple(notes), channel, close)

    def _job(
        self, workspace: Workspace, command: Command, intervention: Intervention
    ) -> protocol.Job:
        virtual = {*workspace.overlay, *workspace.buffers}
        virtual |= {command.target} if command.target.lower().endswith(".ipynb") else set()
        try:
            texts = {path: workspace.file(path).runnable for path in virtual}
        except UnreadableError as error:
            raise ReusefixError(f"cannot run {command}: {error}") from None
        return {
            "root": self.root,
            "scratch": self.scratch,
            "run": encoding.program(command),
            "texts": texts,
            "stand_ins": self.stand_ins,
            "intervention": encoding.intervention(intervention),
            "seconds": self.limits.seconds,
            "memory": self.limits.memory or _half_the_memory(),
            "network": self.limits.network,
        }

    def close(self) -> None:
        while self._closers:
            self._closers.pop()()
        shutil.rmtree(self.scratch, ignore_errors=True)


def environment() -> dict[str, str]:
    found = {**os.environ, **_ENVIRONMENT}
    if paths := found.get("PYTHONPATH"):  # the server starts in another folder
        found["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    return found


def _half_the_memory() -> int:
    if not hasattr(os, "sysconf"):
        return 8 << 30
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2


def _end(pid: int, channel: Channel, process: subprocess.Popen[bytes] | None = None) -> None:
    with contextlib.suppress(psutil.Error):
        first = psutil.Process(pid)
        first.suspend()
        for member in [*first.children(recursive=True), first]:
            with contextlib.suppress(psutil.Error):
                member.kill()
    channel.close()
    if process:
        process.wait()
