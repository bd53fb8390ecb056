"""What the rewritten source calls: hands out the stand-ins, and lists what they stand for."""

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
from .calls import Calls
from .graph_work import GRAPH, GraphWork
from .imports import Imports
from .outline import header
from .passing_over import PASSES_OF_A_WHILE, PassingOver
from .values import Made, Sizes, StandIn, holds_stand_in, made_of

MYPY = False
if MYPY:
    from types import FrameType
    from typing import Any

    from ..instrument import Instrumented
    from ..protocol import Job, MadeUp, PassedOver, Tables
    from ..recorder import Recorder

_TAKE_A_FUNCTION = ("astype", "apply", "map", "flat_map", "interleave", "filter")  # no decorators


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
        self.passed = {}  # type: dict[str, PassedOver]
        self.adapted = {}  # type: dict[str, str]
        self.first_use = None  # type: int | None
        self.sizes = Sizes(self.choices, self._note_use)
        self.work = GraphWork(self.sources, tables)
        self.passing = PassingOver(self, tables)
        self.old = OldApis(tables, redirects)
        self.imports = Imports(self, view, job["yaml_files"])
        self.calls = Calls(self, tables["run_calls"])
        self._roles = [(role, re.compile(pattern)) for role, pattern in tables["roles"]]
        self._options = {}  # type: dict[str, StandIn]
        self._asked = {}  # type: dict[Any, int]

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
            rewriting.PASSED_OVER: self.passing.is_passed_over,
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
            "is_unrepeatable": self.passing.is_unrepeatable(),
            "shapes_model": self.first_use is not None
            and (not accesses or self.first_use <= accesses[-1]["time"] + 1),
        }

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

    def loop_builds(self, frame, number):
        # type: (FrameType, int) -> bool
        return self.work.by(self.work.outline(frame).calls[number], frame)

    def items_instead(self, error, frame, number):
        # type: (Exception, FrameType, int) -> Any
        """What a loop goes on with when a library's iterator fails; None if it cannot."""
        loop = self.work.outline(frame).calls[number]  # type: Any
        if not hasattr(loop, "lineno") or self.passing.is_expected(error, frame, loop):
            return None
        return (
            self.new(self.work.outline(frame).key(loop.iter), "")
            if self.passing.excuses(error, frame, loop.iter, False)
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
        error, statement = IndexError("list index out of range"), self.passing.places(frame)[0][1]
        if self.passing.is_expected(error, frame, statement):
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
            if found is MISSING or self.passing.is_expected(error, *self.passing.places(frame)[0]):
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
        if not (is_old or self.has_missed) or self.passing.is_expected(
            error, *self.passing.places(frame)[0]
        ):
            raise error
        if is_old:
            self.note_adapted(name, frame)
            return self.old.find("builtins." + name)
        key, statement = "name " + name, self.passing.places(frame)[0][1]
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
        statement = self.passing.places(frame)[0][1]
        if isinstance(statement, ast.While):
            asked = self._asked[statement] = self._asked.get(statement, 0) + 1
            is_negated = isinstance(statement.test, ast.UnaryOp)
            return bool(asked % (PASSES_OF_A_WHILE + 1)) != is_negated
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
            error = failures.NeedsTheRealThing(
                "the model goes through `{}`, which is absent".format(made.label)
            )
            failures.mark(error, failures.MADE_UP)
            raise error
        if (
            len(args) == 1
            and method not in _TAKE_A_FUNCTION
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
