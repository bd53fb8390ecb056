"""Runs the user's program, and says why it stopped if it did not reach its end."""

from __future__ import absolute_import

import importlib
import os
import runpy
import sys
import traceback
import types

from . import compat, failures, repeatable
from .children import Children
from .clock import Clock
from .loading import Loader, RunMagic
from .patching import around
from .stand_ins.options import Options
from .stand_ins.runtime import StandIns
from .syntax import RUN

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from .protocol import Failure, Job, Report, Settings
    from .recorder import Recorder


class Program(object):
    """`conclude` is handed the failure, if any, and does not return."""

    def __init__(self, settings, job, view, recorder, frameworks):
        # type: (Settings, Job, str, Recorder, list[Any]) -> None
        self.job, self.view, self.recorder, self.frameworks = job, view, recorder, frameworks
        redirects = compat.redirects(settings["features"])
        self.stand_ins = StandIns(job, settings["tables"], redirects, view, recorder)
        self.loader = Loader(
            job["root"], view, job["texts"], recorder.position, self.stand_ins.rewriting
        )
        self.children = Children(self.stand_ins.work, frameworks, self.loader.as_real)
        self._clock = Clock(job, recorder, self.stand_ins)
        self._replaced = sys.modules["__main__"]  # Python 2 empties a module that it drops

    def run(self, conclude):
        # type: (Callable[[Failure | None], None]) -> None
        recorder, command, pid = self.recorder, self.job["run"], os.getpid()

        def end(original, status):
            # type: (Callable[[int], None], int) -> None
            if recorder.active and os.getpid() == pid:
                self._finish(SystemExit(status) if status else None, conclude)
            original(status)

        self.loader.install()
        builtins = vars(sys.modules["builtins" if sys.version_info[0] > 2 else "__builtin__"])
        builtins.update(recorder.position.builtins(), **self.stand_ins.builtins())
        builtins[RUN] = RunMagic(self.loader, self._viewed)
        recorder.position.loop_builds = self.stand_ins.loop_builds
        recorder.position.rescue = self.stand_ins.items_instead
        compat.note_poses(self.stand_ins)
        around(os, "_exit", end)
        os.environ.update(command["environment"])
        os.chdir(self._viewed(command["cwd"]))
        repeatable.fix_seeds()
        self._clock.start()
        recorder.active = True
        try:
            for hooks in self.frameworks:
                getattr(hooks, "start", bool)()
            self._start()
        except BaseException as error:
            is_success = isinstance(error, SystemExit) and not error.code
            self._finish(None if is_success else error, conclude)
        self._finish(None, conclude)

    def _finish(self, error, conclude):
        # type: (BaseException | None, Callable[[Failure | None], None]) -> None
        try:
            for hooks in () if error else self.frameworks:
                getattr(hooks, "finish", bool)()
        except BaseException as later:
            error = later
        self._clock.stop()
        self.recorder.active = False
        conclude(self._failure(error) if error else None)

    def report(self, failure, graphs):
        # type: (Failure | None, list[Any]) -> Report
        recorder, sources = self.recorder, self.recorder.position.sources
        return {
            "paths": recorder.steps,
            "arguments": list(recorder.arguments.items()),
            "nodes": recorder.nodes,
            "accesses": recorder.accesses,
            "uses": recorder.uses,
            "graphs": graphs,
            "failure": failure,
            "made_up": self.stand_ins.report(),
            "adapted": sorted(self.stand_ins.adapted.items(), key=lambda pair: pair[1]),
            "unrestored": recorder.unrestored,
            "files": sorted(source.real_path for source in sources.values()),
            "entered": sorted(
                {
                    (sources[c.co_filename].real_path, c.co_name)
                    for c in recorder.position.entered
                    if c.co_filename in sources
                }
            ),
            "children": self.children.scripts,
        }

    def _viewed(self, path):
        # type: (str) -> str
        root = self.job["root"]
        return self.view + path[len(root) :] if (path + os.sep).startswith(root + os.sep) else path

    def _start(self):
        # type: () -> None
        command = self.job["run"]
        target = self._viewed(command["target"])
        sys.argv[:] = [target] + command["arguments"]
        Options(self.stand_ins)
        folder = os.path.dirname(target) if command["kind"] == "script" else os.getcwd()
        sys.path[:0] = [folder] + [self._viewed(path) for path in command["import_paths"]]
        if command["kind"] == "function":
            module, _, function = target.partition(":")
            getattr(importlib.import_module(module), function)()
        elif command["kind"] == "module":
            runpy.run_module(target, run_name="__main__", alter_sys=True)
        else:
            main = sys.modules["__main__"] = types.ModuleType("__main__")
            main.__file__ = target
            if target.lower().endswith(".ipynb"):
                vars(main)["display"] = lambda *shown, **options: None
            awaited = eval(self.loader.code(target), vars(main))
            if awaited:
                importlib.import_module("asyncio").run(awaited)

    def _failure(self, error):
        # type: (BaseException) -> Failure
        sources = self.recorder.position.sources
        frames = [f for f in traceback.extract_tb(sys.exc_info()[2]) if f[0] in sources]
        if os.environ.get("REUSEFIX_SHOW_BUILDS"):
            traceback.print_exc()
        path, line = (sources[frames[-1][0]].real_path, frames[-1][1]) if frames else ("", 0)
        if isinstance(error, SyntaxError):
            path, line = self.loader.as_real(str(error.filename)), error.lineno or 0
        kind, (name, message) = failures.kind_of(error), failures.described(error)
        if kind == "error" and self.stand_ins.passing.is_to_blame(error):
            kind = "made-up"
        return {
            "kind": kind,
            "type": name,
            "message": message,
            "file": path,
            "where": "{}:{}".format(os.path.relpath(path, self.job["root"]), line) if path else "",
        }
