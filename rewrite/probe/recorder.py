"""Collects the trace that the framework hooks write."""

from __future__ import absolute_import

import hashlib

from .pace import Pace
from .position import Position, plain_arguments

MYPY = False
if MYPY:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    from .protocol import Intervention, Node

_WRAPPERS = frozenset(
    "wrapper wrapped new_func func_with_args error_handler op_dispatch_handler inner decorated "
    "wrapped_func decorated_func helper __enter__ <lambda> <listcomp>".split()
)


def _build(model, call):
    # type: (Any, Callable[[], Any]) -> None
    if getattr(model, "built", True) is False:
        call()


class Recorder(object):
    """`plan` is the intervention, and `active` is off outside the user's program."""

    def __init__(self, rnns):
        # type: (dict[str, list[str]]) -> None
        self.rnns = rnns
        self.active = False
        self.pace = Pace()
        self.position = Position(self.pace)
        self.plan = {
            "share": {},
            "create": {},
            "clone": {},
            "once": [],
            "scopes": {},
            "unaided": False,
        }  # type: Intervention
        self.paths = {}  # type: dict[Any, int]
        self.steps = []  # type: list[Any]
        self.arguments = {}  # type: dict[int, list[dict[str, Any]]]
        self.nodes = []  # type: list[Node]
        self.accesses = []  # type: list[dict[str, Any]]
        self.uses = []  # type: list[dict[str, Any]]
        self.callbacks = []  # type: list[list[Any]]
        self.unrestored = []  # type: list[str]
        self.owners = []  # type: list[int]
        self.in_place_of_fit = _build  # type: Callable[[Any, Callable[[], Any]], None]
        self._occurrences = {}  # type: dict[str, int]

    def follow(self, plan):
        # type: (Intervention) -> None
        self.plan = plan
        for once in plan["once"]:
            calls = [(once["file"], number) for number in once["builders"]]
            self.position.once.update(dict.fromkeys(calls, {}))  # noqa: RUF024 - one for them all

    def path(self, frames=None, with_arguments=False):
        # type: (list[FrameType] | None, bool) -> int
        found = self.position.steps(self.position.split()[0] if frames is None else frames)
        steps = tuple(step for step, _ in found)
        if steps not in self.paths:
            self.paths[steps] = len(self.steps)
            self.steps.append(steps)
        if with_arguments and self.paths[steps] not in self.arguments:
            self.arguments[self.paths[steps]] = [plain_arguments(frame) for _, frame in found]
        return self.paths[steps]

    def key(self, path, name):
        # type: (int, str) -> str
        """Names a request alike in every build of one source: its path, name and occurrence."""
        digest = hashlib.sha1(repr((self.steps[path], name)).encode("utf-8")).hexdigest()[:16]
        self._occurrences[digest] = self._occurrences.get(digest, -1) + 1
        return "{}.{}".format(digest, self._occurrences[digest])

    def node(self, kind, path=None, inputs=(), label="", api=""):
        # type: (str, int | None, Any, str, str) -> int
        path = self.path() if path is None else path
        self.nodes.append(
            {"kind": kind, "path": path, "inputs": list(inputs), "label": label, "api": api}
        )
        return len(self.nodes) - 1

    def access(self, **fields):
        # type: (**Any) -> dict[str, Any]
        found = fields.get("variable")
        kind = "variable" if found is None else "lookup-variable"
        fields["time"] = self.node(kind, fields["path"], label=fields["name"])
        fields["variable"] = fields["time"] if found is None else found
        self.accesses.append(fields)
        self.pace.note_access()
        return fields


def api_of(library):
    # type: (list[FrameType]) -> str
    """The dotted name of the library function or object that the user called."""
    for frame in library:
        name = frame.f_code.co_name
        if name in ("__call__", "__init__") and "self" in frame.f_locals:
            owner = type(frame.f_locals["self"])
            return "{}.{}".format(owner.__module__, owner.__name__)
        if name not in _WRAPPERS:
            return "{}.{}".format(frame.f_globals.get("__name__", ""), name)
    return ""
