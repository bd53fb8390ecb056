"""Starts the probe in the user's interpreter, and runs builds in it."""

from __future__ import annotations

import contextlib
import math
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from multiprocessing import reduction
from typing import TYPE_CHECKING, cast

import psutil

from rewrite import probe
from rewrite.model.build import Choices, Failure, FailureKind, Intervention
from rewrite.model.errors import ReusefixError
from rewrite.model.trace import Trace
from rewrite.probe.syntax import RUN
from rewrite.runner import decoding, encoding, interpreters, yaml_files
from rewrite.runner.budget import Budget
from rewrite.runner.build import Build
from rewrite.runner.channel import Channel
from rewrite.runner.command import Command
from rewrite.runner.needs import KERAS_2, KERAS_2_SOURCE, PYTHON_2, Needs
from rewrite.source import python2
from rewrite.source.file import SourceFile, UnreadableError
from rewrite.source.workspace import Workspace

if TYPE_CHECKING:
    from rewrite.probe import protocol

_IMPORT_SECONDS = 180
_GRACE_SECONDS = 3
OLD_DIVISION = "Python 2's division"
_WANTS_A_WHOLE_NUMBER = re.compile(
    r"'float' object cannot be interpreted as an integer|indices must be integers.*not float"
    r"|by non-int of type 'float'|expect (int|long|Shape).* but value='[^']*\d\.0\b"
    r"|Expected int32.* got \d+\.0\b|DataType float32 not in list of allowed values: int32"
)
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


class Builder:
    def __init__(self, python: str, root: str, needs: Needs, limits: Limits) -> None:
        self.python, self.root, self.needs, self.limits = python, root, needs, limits
        self.scratch = tempfile.mkdtemp(prefix="reusefix-")
        self.budget, self._forking = Budget(), threading.Lock()
        self._background = ThreadPoolExecutor()
        self.python2_files: set[str] = set()
        self._first_quotient = ""  # where Python 3's `/` stopped a build
        self._closers: list[Callable[[], None]] = []
        self._hello: protocol.Hello | None = None
        self._door, self._servers_door = socket.socketpair()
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
                    env=environment() | dict(self.needs.environment),
                    pass_fds=[self._servers_door.fileno()] if self.limits.fork else [],
                    start_new_session=True,
                )
        except OSError as error:
            shutil.rmtree(self.scratch, ignore_errors=True)
            raise ReusefixError(f"cannot start {self.python}: {error.strerror}") from None
        assert process.stdin and process.stdout
        channel = Channel(process.stdout, process.stdin)
        self._closers.append(lambda: _end(process.pid, channel, process))
        channel.send(
            encoding.settings(
                self.needs,
                self.limits.confinement,
                self.limits.fork,
                self._servers_door.fileno(),
                self.root,
            )
        )
        return process, channel

    def _greeted(self, channel: Channel) -> protocol.Hello:
        try:
            hello: protocol.Hello | None = channel.receive(self.budget.allow(_IMPORT_SECONDS))
        except (TimeoutError, ValueError):
            self.budget.check()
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
            own, theirs = socket.socketpair()
            with own, theirs:
                self._server[1].send("fork")
                reduction.send_handle(self._door, theirs.fileno(), None)
                channel = Channel(own.makefile("rb"), own.makefile("wb"))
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
        self,
        workspace: Workspace,
        command: Command,
        intervention: Intervention | None = None,
        choices: Choices | None = None,
        seconds: float = math.inf,
    ) -> Build:
        """If the source turns out to be Python 2, the build starts again and allows for that."""
        while True:
            job = self._job(
                workspace, command, intervention or Intervention(), choices or Choices()
            )
            job["seconds"], started = min(job["seconds"], seconds), time.monotonic()
            build = self._run(job, workspace, command, choices or Choices())
            build.seconds = time.monotonic() - started
            failure = build.failure
            if failure and _WANTS_A_WHOLE_NUMBER.search(failure.message) and not workspace.overlay:
                if not job["python2"]:
                    self._first_quotient = failure.where
                    build.close()
                    continue
            is_syntax = failure and failure.type in ("SyntaxError", "TabError", "IndentationError")
            if not failure or not is_syntax or failure.file in self.python2_files:
                break
            try:
                workspace.file(failure.file).tree  # noqa: B018 - parsing is the check
            except UnreadableError:
                break
            self.python2_files.add(failure.file)
            build.close()
        if masked := self.python2_files.intersection(build.files):
            file = workspace.file(min(masked))
            syntax = (
                "Python 2 syntax"
                if file.runnable == file.text or file.is_notebook
                else "IPython's magics"
            )
            build.adapted = {syntax: os.path.relpath(file.path, self.root), **build.adapted}
        if self._first_quotient:
            build.adapted = {OLD_DIVISION: self._first_quotient, **build.adapted}
        if KERAS_2 in self.needs.features and self.hello["has_two_keras"]:
            build.adapted = {KERAS_2_SOURCE: "built with tf-keras", **build.adapted}
        return build

    def begin(
        self,
        workspace: Workspace,
        command: Command,
        intervention: Intervention | None,
        choices: Choices,
        seconds: float = math.inf,
    ) -> Future[Build]:
        """Like `build`, beside whatever the caller does next."""
        return self._background.submit(
            self.build, workspace, command, intervention, choices, seconds
        )

    def _run(
        self, job: protocol.Job, workspace: Workspace, command: Command, choices: Choices
    ) -> Build:
        with self._forking:
            channel, close = self._process()
        channel.send(job)
        report = self._report(channel, job["seconds"])
        if isinstance(report, Failure):
            close()
            build = Build(
                Trace(command.entry, recorded=True),
                failure=report,
                choices=choices,
            )
        else:
            build = decoding.build(report, workspace, command, choices)
            build.channel, build.close, build.budget = channel, close, self.budget
        if build.failure and build.failure.kind is FailureKind.LIMIT:
            self.budget.check()
        return build

    def _report(self, channel: Channel, seconds: float) -> protocol.Report | Failure:
        try:  # it also has to write the graph
            report = channel.receive(self.budget.allow(2 * seconds) + _GRACE_SECONDS)
        except TimeoutError:
            return Failure(FailureKind.LIMIT, "", f"it was still running after {seconds:g} s")
        if report is None:
            return Failure(FailureKind.ERROR, "", "the interpreter ended abruptly")
        if "broken" in report:
            return Failure(FailureKind.ERROR, "", f"the probe failed: {report['broken'][-1]}")
        return cast("protocol.Report", report)

    @cached_property
    def _yaml_files(self) -> dict[str, str]:
        return yaml_files.parsed(self.root)

    def _job(
        self, workspace: Workspace, command: Command, intervention: Intervention, choices: Choices
    ) -> protocol.Job:
        virtual = {*workspace.overlay, *workspace.buffers}
        try:
            target = command.target
            if target.lower().endswith((".py", ".ipynb")) and workspace.data(target):
                script = workspace.file(target)
                if script.is_notebook or script.runnable != script.text:
                    virtual |= _with_those_run(script.path, workspace)
            texts = {path: workspace.file(path).runnable for path in virtual}
            texts |= {
                path: python2.with_spaces(workspace.file(path).code)
                for path in tuple(self.python2_files)
            }
            texts = {path: _running(workspace.file(path), text) for path, text in texts.items()}
        except UnreadableError as error:
            raise ReusefixError(f"cannot run {command}: {error}") from None
        return {
            "root": self.root,
            "scratch": self.scratch,
            "run": encoding.program(command, without=_ENVIRONMENT),
            "texts": texts,
            "yaml_files": self._yaml_files if workspace.mentioning("yaml") else {},
            "python2": bool(self.python2_files or self._first_quotient)
            or PYTHON_2 in self.needs.features,
            "choices": encoding.choices(choices),
            "intervention": encoding.intervention(intervention),
            "seconds": self.budget.allow(self.limits.seconds),
            "patience": choices.patience,
            "memory": self.limits.memory or psutil.virtual_memory().total // 2,
            "network": self.limits.network,
        }

    def close(self) -> None:
        self._background.shutdown(wait=False, cancel_futures=True)
        while self._closers:
            self._closers.pop()()
        self._door.close()
        self._servers_door.close()
        shutil.rmtree(self.scratch, ignore_errors=True)


def _with_those_run(path: str, workspace: Workspace) -> set[str]:
    found = [path]
    for file in workspace.readable(found):
        found += [run.path for run in file.runs.values() if run.path not in found]
    return {file.path for file in workspace.readable(found)}


def _running(file: SourceFile, text: str) -> str:
    """With each `%run` handed to the probe. A call would shift the numbers of the others."""
    lines = text.split("\n")
    for number, run in file.runs.items():
        if os.path.isfile(run.path):
            lines[number - 1] = f"{RUN}[{tuple(run)!r}]"
    return "\n".join(lines)


def environment() -> dict[str, str]:
    found = {**os.environ, **_ENVIRONMENT}
    if paths := found.get("PYTHONPATH"):  # the server starts in another folder
        found["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    return found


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
