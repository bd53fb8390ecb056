"""Decides whether a failure of the program is passed over, or ends the build."""

from __future__ import absolute_import

import ast
import os
import re
import sys
import traceback

from .. import failures
from ..syntax import MADE_UP_TEXT
from . import handlers
from .outline import header
from .settings import Settings
from .values import holds_stand_in

MYPY = False
if MYPY:
    from types import FrameType
    from typing import Any

    from ..protocol import Tables
    from .runtime import StandIns

PASSES_OF_A_WHILE = 2


class PassingOver(object):
    def __init__(self, owner, tables):
        # type: (StandIns, Tables) -> None
        self.owner, self.work = owner, owner.work
        self._broken_off = sys.maxsize
        self._reuse_error = re.compile(tables["reuse_errors"])
        self._answers = {}  # type: dict[Any, int]

    def is_passed_over(self, number):
        # type: (int) -> bool
        frame, (_, error, trace) = sys._getframe(1), sys.exc_info()
        statement = self.work.outline(frame).statements[number]
        assert error
        if failures.FATAL in vars(error):
            return False
        if isinstance(error, failures.TooSlow):
            return bool(self.work.outline(frame).key(statement) == error.args[0])
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            is_own = isinstance(error, SyntaxError) and str(error.filename).startswith(
                self.owner.root
            )
            return not is_own and not self.is_expected(error, frame, statement)
        if self.is_expected(error, frame, statement):
            return False
        if self.work.by(statement, frame):
            failures.mark(error, failures.FATAL)
            if self._follows_from_stand_in(error, statement, frame):
                failures.mark(error, failures.MADE_UP)
            return False
        while trace and trace.tb_next:
            trace = trace.tb_next
        is_foreign = trace is not None and trace.tb_frame is not frame
        return self.excuses(error, frame, statement, is_foreign)

    def excuses(self, error, frame, node, is_foreign):
        # type: (BaseException, FrameType, Any, bool) -> bool
        """Whether a failure outside graph work is passed over. It is listed if so."""
        kind, message = failures.kind_of(error), failures.first_line(error)
        is_own = failures.FATAL in vars(error) or isinstance(error, failures.NeedsTheRealThing)
        if is_own or kind in ("limit", "denied") or self._reuse_error.search(message):
            return False
        outline, is_absent = self.work.outline(frame), kind in ("data", "import")
        if isinstance(error, EOFError) and self._has_answered_enough(frame):
            failures.mark(error, failures.FATAL)
            return False
        if isinstance(error, SystemExit) or isinstance(node, ast.Raise):
            is_check = any(
                isinstance(n, (ast.If, ast.ExceptHandler)) for n, _ in outline.around(node)
            )
            is_done = isinstance(error, SystemExit) and not error.code and self.owner.recorder.nodes
            if not is_check or is_done:
                return False
        is_old = isinstance(error, AttributeError) and "module" in message
        if not (is_absent or self.owner.has_missed or is_old or is_foreign):
            return False
        if self.owner.choices["broad"] and self.outermost_aside(frame.f_back):
            return False
        path = getattr(error, "filename", None) or "".join(
            re.findall(r"([^\s\"']*[./]\S+?)[\"';:]* (?:not found|No such)", message)[:1]
        )
        what = self._shown(str(path)) if is_absent and _is_a_real_path(str(path)) else ""
        what = "download (--allow-network)" if "may not use the network" in message else what
        if os.environ.get("REUSEFIX_SHOW_BUILDS"):
            traceback.print_exc()
        self.owner.note(outline.key(node), frame, node, what, type(error).__name__)
        return True

    def excuses_a_pipeline(self, error, frame, node):
        # type: (BaseException, FrameType, Any) -> bool
        """Parsing calls the framework, but made-up elements may not be what it expects."""
        vars(error).pop(failures.FATAL, None)
        return self.excuses(error, frame, node, True)

    def name_the_absent(self, frame, node, path):
        # type: (FrameType, Any, str) -> None
        """For a failure that was excused, and whose message has no path."""
        if _is_a_real_path(path):
            self.owner.passed[self.work.outline(frame).key(node)]["what"] = self._shown(path)

    def is_in_a_while(self, frame):
        # type: (FrameType) -> bool
        blocks = (b for f, s in self.places(frame) for b, _ in self.work.outline(f).around(s))
        return any(isinstance(block, ast.While) for block in blocks)

    def _has_answered_enough(self, frame):
        # type: (FrameType) -> bool
        """A `while` around `input()` may have no other end."""
        if not self.is_in_a_while(frame):
            return False
        prompt = tuple(statement for _, statement in self.places(frame))
        self._answers[prompt] = self._answers.get(prompt, 0) + 1
        return self._answers[prompt] > PASSES_OF_A_WHILE

    def is_expected(self, error, frame, node):
        # type: (BaseException, FrameType, Any) -> bool
        places = [(frame, node)] + self.places(frame.f_back)
        return handlers.is_expected(error, places, self.work)

    def places(self, frame):
        # type: (FrameType | None) -> list[tuple[FrameType, Any]]
        """The project's frames from this one outwards, each with the statement that it runs."""
        found = []
        while frame:
            if frame.f_code.co_filename in self.work.sources:
                found.append((frame, self.work.outline(frame).by_line.get(frame.f_lineno)))
            frame = frame.f_back
        return [place for place in found if place[1]]

    def break_off(self, frame):
        # type: (FrameType) -> None
        """Gives up the work that is under way, unless it is graph work."""
        key = self.outermost_aside(frame)
        if key:
            caller, statement = next(
                (f, s) for f, s in self.places(frame) if self.work.outline(f).key(s) == key
            )
            self.owner.note(key, caller, statement, "", "slow")
            self._broken_off = min(self._broken_off, len(self.owner.recorder.accesses))
            raise failures.TooSlow(key)

    def is_unrepeatable(self):
        # type: () -> bool
        """Whether the model has grown on what work that was broken off happened to leave."""
        return len(self.owner.recorder.accesses) > self._broken_off

    def outermost_aside(self, frame):
        # type: (FrameType | None) -> str
        """The key of the outermost statement around here that does no graph work."""
        key = ""
        for caller, statement in self.places(frame):
            if isinstance(statement, (ast.Import, ast.ImportFrom)) or self.work.by(
                statement, caller
            ):
                break
            key = self.work.outline(caller).key(statement)
        return key

    def _follows_from_stand_in(self, error, statement, frame):
        # type: (BaseException, Any, FrameType) -> bool
        message = failures.first_line(error)
        sizes = set(map(int, re.findall(r"\b\d+\b", message))) & set(
            self.owner.sizes.given.values()
        )
        names = (node.id for node in header(statement) if isinstance(node, ast.Name))
        values = (frame.f_locals.get(name, frame.f_globals.get(name)) for name in names)
        reads = any(holds_stand_in(value) or isinstance(value, Settings) for value in values)
        return bool(sizes) or reads or "StandIn" in message

    def is_to_blame(self, error):
        # type: (BaseException) -> bool
        is_reuse = self._reuse_error.search(failures.first_line(error))
        return failures.MADE_UP in vars(error) and not is_reuse

    def _shown(self, path):
        # type: (str) -> str
        full = os.path.abspath(path)
        return (
            os.path.relpath(full, self.owner.view)
            if full.startswith(self.owner.view + os.sep)
            else path
        )


def _is_a_real_path(path):
    # type: (str) -> bool
    return path not in ("", "None") and MADE_UP_TEXT not in path
