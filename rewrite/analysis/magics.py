"""IPython's `%run`, which runs a script or a notebook in the caller's process and graph."""

from __future__ import annotations

import contextlib

from rewrite.analysis.interpreter import Env, Interpreter
from rewrite.analysis.modules import Module
from rewrite.analysis.targets import bind
from rewrite.analysis.values import Raised
from rewrite.source.file import UnreadableError
from rewrite.source.ipython import Run


def run_file(m: Interpreter, env: Env, run: Run) -> None:
    """Once: nothing in a call path would tell a second run from the first."""
    if run.path in m.modules or run.path == m.entry:
        m.complete = False
        return
    m.project.note_use(m, run.path)
    if not m.project.file_of(run.path):
        m.complete = False
        return
    m.effects += 1
    module = m.modules[run.path] = Module(run.path, run.path, "__main__")
    if run.shares_names:
        module.env = Env(run.path, env.names)
    caller, m.modules["__main__"] = m.modules.get("__main__", module), module
    try:
        with contextlib.suppress(Raised):
            m.execute(m.project.workspace.file(run.path).tree.body, module.env)
    except UnreadableError as error:
        m.project.unreadable[run.path], m.complete = str(error), False
    finally:
        m.modules["__main__"] = caller
    for name, value in () if run.shares_names else module.env.names.items():
        if not name.startswith("__"):
            bind(m, env, name, value)
