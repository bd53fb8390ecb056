"""What the rewritten source calls: decides what may be passed over, and lists what was."""

from __future__ import absolute_import

import ast
import functools
import inspect
import os
import re
import sys
import traceback

from .. import failures, old_apis
from ..old_apis import MISSING, OldApis
from . import handlers, rewriting
from .arguments import NeedsTheRealThing
from .calls import Calls
from .graph_work import GRAPH, GraphWork
from .imports import Imports
from .outline import header
from .values import Made, Sizes, StandIn, holds_stand_in, made_of

MYPY = False
if MYPY:
    from types import FrameType
    from typing import Any

    from ..instrument import Instrumented
    from ..protocol import Job, MadeUp, PassedOver, Tables
    from ..recorder import Recorder

_PASSES_OF_A_WHILE = 2


class StandIns(object):
    """`has_missed` is set once the program has looked for something that is not there.

    From then on any failure outside graph work may be a consequence, and is passed over too.
    """

    def __init__(self, job, tables, redirects, view, recorder):
        # type: (Job, Tables, dict[str, str], str, Recorder) -> None
        self.recorder, self.root, self.view, self.choices = (
            recorder,
            job["root"],
            view,
            job["choices"],
        )
        self.sources = recorder.position.sources
        self.is_python2 = job["python2"] and sys.version_info[0] > 2
        self.has_missed = self.is_python2
        self.are_about = False  # whether any value in the program can be a stand-in
        self.is_a_driver = False  # the program is one that we wrote around a function
        self._broken_off = sys.maxsize
        self.passed = {}  # type: dict[str, PassedOver]
        self.adapted = {}  # type: dict[str, str]
        self.first_use = None  # type: int | None
        self.sizes = Sizes(self.choices, self._note_use)
        self.work = GraphWork(self.sources, tables)
        self.old = OldApis(tables, redirects)
        self.imports, self.calls = Imports(self, view), Calls(self, tables["run_calls"])
        self._roles = [(role, re.compile(pattern)) for role, pattern in tables["roles"]]
        self._reuse_error = re.compile(tables["reuse_errors"])
        self._options = {}  # type: dict[str, StandIn]
        self._asked = {}  # type: dict[Any, int]
        self._answers = {}  # type: dict[Any, int]

    def rewriting(self, source):
        # type: (Instrumented) -> ast.NodeTransformer
        skipped = self.choices["skipped"]
        outline = source.outline() if skipped else None
        numbers = (
            {n for n, s in enumerate(outline.statements) if outline.key(s) in skipped}
            if outline
            else set()
        )
        redirected = frozenset(self.old.redirects)
        return rewriting.Rewriting(
            source.tree, self.old.names, numbers, redirected, self.is_python2
        )

    def builtins(self):
        # type: () -> dict[str, Any]
        return {
            rewriting.CALLEE: self.calls.callee,
            rewriting.FAILURES: (Exception, SystemExit, failures.TooSlow),
            rewriting.PASSED_OVER: self._passed_over,
            rewriting.STAND_IN: self._stand_in,
            rewriting.IMPORTED: self._imported,
            rewriting.ATTRIBUTE: self._attribute,
            rewriting.GLOBAL: self._global,
            rewriting.MADE_UP: self._for_driver,
            rewriting.DIVIDE: old_apis.classic_quotient,
            "____": None,  # a Python 2 `print` or `exec`, as the runner masks it
            "___": None,
        }

    def report(self):
        # type: () -> MadeUp
        accesses = self.recorder.accesses
        return {
            "passed": sorted(self.passed.values(), key=lambda passed: passed["order"]),
            "ordinals": self.sizes.ordinals,
            "sizes": self.sizes.given,
            "declared": self.sizes.declared,
            "arrays": self.sizes.arrays,
            "alternatives": self.sizes.alternatives,
            "has_missed": self.has_missed,
            "is_unrepeatable": self.is_unrepeatable(),
            "shapes_model": self.first_use is not None
            and (not accesses or self.first_use <= accesses[-1]["time"] + 1),
        }

    def _passed_over(self, number):
        # type: (int) -> bool
        frame, (_, error, trace) = sys._getframe(1), sys.exc_info()
        statement = self.work.outline(frame).statements[number]
        assert error
        if failures.FATAL in vars(error):
            return False
        if isinstance(error, failures.TooSlow):
            return bool(self.work.outline(frame).key(statement) == error.args[0])
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            is_own = isinstance(error, SyntaxError) and str(error.filename).startswith(self.root)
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
        is_own = failures.FATAL in vars(error) or isinstance(error, NeedsTheRealThing)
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
            is_done = isinstance(error, SystemExit) and not error.code and self.recorder.nodes
            if not is_check or is_done:
                return False
        is_old = isinstance(error, AttributeError) and "module" in message
        if not (is_absent or self.has_missed or is_old or is_foreign):
            return False
        if self.choices["broad"] and self.outermost_aside(frame.f_back):
            return False
        path = getattr(error, "filename", None) or "".join(
            re.findall(r"(\S*[./]\S+?)[\"';:]* (?:not found|No such)", message)[:1]
        )
        what = self._shown(str(path)) if is_absent and _is_a_real_path(str(path)) else ""
        what = "download (--allow-network)" if "may not use the network" in message else what
        if os.environ.get("REUSEFIX_SHOW_BUILDS"):
            traceback.print_exc()
        self.note(outline.key(node), frame, node, what, type(error).__name__)
        return True

    def _has_answered_enough(self, frame):
        # type: (FrameType) -> bool
        """A `while` around `input()` may have no other end."""
        places = self._places(frame)
        blocks = (b for f, s in places for b, _ in self.work.outline(f).around(s))
        if not any(isinstance(block, ast.While) for block in blocks):
            return False
        prompt = tuple(statement for _, statement in places)
        self._answers[prompt] = self._answers.get(prompt, 0) + 1
        return self._answers[prompt] > _PASSES_OF_A_WHILE

    def note(self, key, frame, node, what, cause):
        # type: (str, FrameType | None, Any, str, str) -> None
        where = self._where(frame, node.lineno) if frame else ""
        found = {
            "key": key,
            "where": where,
            "what": what,
            "cause": cause,
            "order": len(self.passed),
        }  # type: PassedOver
        self.passed.setdefault(key, found)
        self.are_about = self.are_about or cause != "package"
        self.has_missed = True
        self.recorder.pace.is_dry = self.recorder.pace.is_dry or cause != "package"
        self.touch()

    def is_expected(self, error, frame, node):
        # type: (BaseException, FrameType, Any) -> bool
        places = [(frame, node)] + self._places(frame.f_back)
        return handlers.is_expected(error, places, self.work)

    def _places(self, frame):
        # type: (FrameType | None) -> list[tuple[FrameType, Any]]
        """The project's frames from this one outwards, each with the statement that it runs."""
        found = []
        while frame:
            if frame.f_code.co_filename in self.sources:
                found.append((frame, self.work.outline(frame).by_line.get(frame.f_lineno)))
            frame = frame.f_back
        return [place for place in found if place[1]]

    def break_off(self, frame):
        # type: (FrameType) -> None
        """Gives up the work that is under way, unless it is graph work."""
        key = self.outermost_aside(frame)
        if key:
            caller, statement = next(
                (f, s) for f, s in self._places(frame) if self.work.outline(f).key(s) == key
            )
            self.note(key, caller, statement, "", "slow")
            self._broken_off = min(self._broken_off, len(self.recorder.accesses))
            raise failures.TooSlow(key)

    def is_unrepeatable(self):
        # type: () -> bool
        """Whether the model has grown on what work that was broken off happened to leave."""
        return len(self.recorder.accesses) > self._broken_off

    def outermost_aside(self, frame):
        # type: (FrameType | None) -> str
        """The key of the outermost statement around here that does no graph work."""
        key = ""
        for caller, statement in self._places(frame):
            if isinstance(statement, (ast.Import, ast.ImportFrom)) or self.work.by(
                statement, caller
            ):
                break
            key = self.work.outline(caller).key(statement)
        return key

    def loop_builds(self, frame, number):
        # type: (FrameType, int) -> bool
        return self.work.by(self.work.outline(frame).calls[number], frame)

    def _follows_from_stand_in(self, error, statement, frame):
        # type: (BaseException, Any, FrameType) -> bool
        message = failures.first_line(error)
        sizes = set(map(int, re.findall(r"\b\d+\b", message))) & set(self.sizes.given.values())
        names = (node.id for node in header(statement) if isinstance(node, ast.Name))
        reads = any(holds_stand_in(frame.f_locals.get(n, frame.f_globals.get(n))) for n in names)
        return bool(sizes) or reads or "StandIn" in message

    def is_to_blame(self, error):
        # type: (BaseException) -> bool
        is_reuse = self._reuse_error.search(failures.first_line(error))
        return failures.MADE_UP in vars(error) and not is_reuse

    def items_instead(self, error, frame, number):
        # type: (Exception, FrameType, int) -> Any
        """What a loop goes on with when a library's iterator fails; None if it cannot."""
        loop = self.work.outline(frame).calls[number]  # type: Any
        if not hasattr(loop, "lineno") or self.is_expected(error, frame, loop):
            return None
        return (
            self.new(self.work.outline(frame).key(loop.iter), "")
            if self.excuses(error, frame, loop.iter, False)
            else None
        )

    def _stand_in(self, number, label):
        # type: (int, str) -> StandIn
        frame = sys._getframe(1)
        outline = self.work.outline(frame)
        statement = outline.statements[number]
        if outline.key(statement) in self.choices["skipped"]:
            self.note(outline.key(statement), frame, statement, "", "slow")
        return self.new(outline.key(statement), label)

    def new(self, key, label):
        # type: (str, str) -> StandIn
        return StandIn(Made(self, key, label))

    def _for_driver(self, name, rank=None):
        # type: (str, int | None) -> StandIn
        self.is_a_driver = True
        self.note(name, None, None, "", "argument")
        made = Made(self, name, name)
        made.usual_rank = made.usual_rank if rank is None else rank
        return StandIn(made)

    def for_package(self, name):
        # type: (str) -> StandIn
        self.note(name, None, None, name, "package")
        return self.new(name, name)

    def for_option(self, flag, name):
        # type: (str, str) -> StandIn
        self.note(flag, None, None, flag, "option")
        return self._options.setdefault(flag, self.new(flag, name))

    def for_argument(self, index, frame):
        # type: (int, FrameType) -> Any
        error, statement = IndexError("list index out of range"), self._places(frame)[0][1]
        if self.is_expected(error, frame, statement):
            raise error
        return self.for_option("argument {}".format(index), "")

    def member(self, stand_in, names):
        # type: (StandIn, list[str]) -> Any
        return functools.reduce(
            lambda owner, name: made_of(owner).part(name, name), names, stand_in
        )

    def is_made_up(self, value):
        # type: (Any) -> bool
        return type(value) is StandIn

    def reads(self, frame, name):
        # type: (FrameType, str) -> bool
        """Whether the frame's statement spells the attribute out, and is not just asking."""
        statement = self.work.outline(frame).by_line.get(frame.f_lineno)
        return statement is not None and any(
            getattr(n, "attr", None) == name for n in header(statement)
        )

    def _imported(self, number, index):
        # type: (int, int) -> Any
        frame = sys._getframe(1)
        return self.imports.value(self.work.outline(frame).statements[number], index, frame)

    def _attribute(self, owner, name):
        # type: (Any, str) -> Any
        try:
            return getattr(owner, name)
        except AttributeError as error:
            frame = sys._getframe(1)
            old, found = self.old.attribute(owner, name)
            if found is MISSING and self.has_missed:
                old, found = old_apis.respelt(owner, name)
            if found is MISSING or self.is_expected(error, *self._places(frame)[0]):
                raise error
        self.note_adapted(old.replace("builtins.", ""), frame)
        return found

    def _global(self, name):
        # type: (str) -> Any
        """A name that its file never binds: Python 2's, or from a star import that is absent."""
        frame = sys._getframe(1)
        for scope in (frame.f_globals, frame.f_builtins):
            if name in scope:
                return scope[name]
        if name in frame.f_locals:  # by `exec`
            return frame.f_locals[name]
        error = NameError("name {!r} is not defined".format(name))
        is_old = "builtins." + name in self.old.names
        if not (is_old or self.has_missed) or self.is_expected(error, *self._places(frame)[0]):
            raise error
        if is_old:
            self.note_adapted(name, frame)
            return self.old.find("builtins." + name)
        key, statement = "name " + name, self._places(frame)[0][1]
        self.note(key, frame, statement, "definition of `{}`".format(name), "NameError")
        return self._options.setdefault(key, self.new(key, name))

    def note_adapted(self, name, frame):
        # type: (str, FrameType) -> None
        name = re.sub(r"^numpy\.", "np.", re.sub(r"^tensorflow\.", "tf.", name))
        self.adapted.setdefault(name, self._where(frame, frame.f_lineno))

    def _where(self, frame, line):
        # type: (FrameType, int) -> str
        path = self.sources[frame.f_code.co_filename].real_path
        return "{}:{}".format(os.path.relpath(path, self.root), line)

    def _shown(self, path):
        # type: (str) -> str
        full = os.path.abspath(path)
        return os.path.relpath(full, self.view) if full.startswith(self.view + os.sep) else path

    def _note_use(self):
        # type: () -> None
        if self.first_use is None:
            self.first_use = len(self.recorder.nodes)

    def touch(self):
        # type: () -> None
        self.recorder.pace.note_stand_in()

    def is_own(self, frame):
        # type: (FrameType) -> bool
        code = frame.f_code
        return code.co_filename in self.sources or code is self._attribute.__code__

    def is_framework_value(self, value):
        # type: (Any) -> bool
        return self.work.is_framework_value(value)

    def role(self, name):
        # type: (str) -> str | None
        return next((role for role, pattern in self._roles if pattern.search(name.lower())), None)

    def decide(self, made, frame):
        # type: (Made, FrameType) -> bool
        """A stand-in is true, except that a loop on it ends, and a variant may choose otherwise."""
        if not self.is_own(frame):
            return True
        statement = self._places(frame)[0][1]
        if isinstance(statement, ast.While):
            asked = self._asked[statement] = self._asked.get(statement, 0) + 1
            is_negated = isinstance(statement.test, ast.UnaryOp)
            return bool(asked % (_PASSES_OF_A_WHILE + 1)) != is_negated
        if made.truth is None:
            in_model = frame.f_code.co_name in self.work.names() or self.work.by(statement, frame)
            made.truth = self.sizes.truth() if in_model else self.sizes.unless_shifted(True)
        return made.truth

    def require_outside_graph(self, made):
        # type: (Made) -> None
        """A part of a framework may be imported though it is absent, but not used."""
        if self.work.kind_by_name(made.key) == GRAPH:
            error = ImportError("No module named " + made.key)
            failures.mark(error, failures.FATAL)
            raise error

    def call_stand_in(self, made, args, kwargs):
        # type: (Made, tuple[Any, ...], dict[str, Any]) -> Any
        self.are_about = True
        self.require_outside_graph(made)
        given, method = list(args) + list(kwargs.values()), made.key.rpartition(".")[2]
        if self.work.holds_graph(given, 3):
            error = NeedsTheRealThing(
                "the model goes through `{}`, which is absent".format(made.label)
            )
            failures.mark(error, failures.MADE_UP)
            raise error
        if (
            len(args) == 1
            and method != "astype"
            and (inspect.isfunction(args[0]) or inspect.isclass(args[0]))
        ):
            return args[0]  # a decorator
        if method in ("tqdm", "progressbar", "progress") and args:
            return args[0]
        if method == "trange":
            return range(*args)
        if method == "get" and len(args) == 2 and args[1] is not None:
            return args[1]  # the author's default for a setting
        if method == "reshape" and args and type(args[0]) is not StandIn:
            return made.reshaped(list(args[0] if type(args[0]) in (list, tuple) else args))
        if method == "astype" and args:
            made.dtype = None if type(args[0]) is StandIn else args[0]
        is_lookup = method in ("get", "getint", "getfloat") and args and isinstance(args[-1], str)
        result = made.part(args[-1], args[-1]) if is_lookup else made.alike()
        if type(result) is StandIn and any(map(self.work.is_framework_value, given)):
            made_of(result).is_from_tensors = True
        return result


def _is_a_real_path(path):
    # type: (str) -> bool
    return path not in ("", "None") and "made_up" not in path
