"""Tells whether code adds to a model or reads it. Such code is never passed over."""

from __future__ import absolute_import

import ast
import functools
import inspect
import re
import sys

from .outline import DEFINITIONS, Outline, dotted, header
from .values import StandIn

MYPY = False
if MYPY:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

    from ..instrument import Instrumented
    from ..protocol import Tables

OWN, GRAPH, DATA, LIBRARY = "own", "graph", "data", "library"
_UNKNOWN = object()
_BUILTINS = vars(sys.modules["builtins" if sys.version_info[0] > 2 else "__builtin__"])
_GRAPH_TYPES = re.compile(
    r"^(Symbolic|Keras|Sparse)?Tensor$|Variable$|^(Operation|Symbol|Parameter|Layer|Block)$"
)


class GraphWork(object):
    def __init__(self, sources, tables):
        # type: (dict[str, Instrumented], Tables) -> None
        self.sources, self.methods = sources, set(tables["graph_methods"])
        self.packages = tuple(tables["packages"])
        self._data = re.compile(r"\.({})\.".format("|".join(map(re.escape, tables["data_calls"]))))
        self._kinds = {}  # type: dict[Any, str]
        self._functions = {}  # type: dict[str, list[tuple[str, bool, set[str]]]]
        self._names = set()  # type: set[str]

    def kind(self, callee):
        # type: (Any) -> str
        """Whether a callable is the project's, a framework's for graphs or data, or another's."""
        while isinstance(callee, functools.partial):
            callee = callee.func
        if hasattr(type(callee), "get_concrete_function"):
            callee = inspect.unwrap(getattr(callee, "python_function", callee))
        receiver, function = getattr(callee, "__self__", None), getattr(callee, "__func__", callee)
        if not inspect.isroutine(function) and not inspect.isclass(function):
            receiver, function = callee, getattr(type(callee), "__call__", None)  # noqa: B004
        key = (getattr(function, "__code__", None), id(function), type(receiver))
        if key not in self._kinds or not (key[0] or inspect.isclass(function)):
            self._kinds[key] = self._kind(function, receiver)
        return self._kinds[key]

    def _kind(self, function, receiver):
        # type: (Any, Any) -> str
        body = function.__init__ if inspect.isclass(function) else function
        if getattr(getattr(body, "__code__", None), "co_filename", None) in self.sources:
            return OWN
        homes = inspect.getmro(function) if inspect.isclass(function) else [function]
        name = getattr(function, "__name__", "")
        names = ["{}.{}".format(getattr(home, "__module__", ""), name) for home in homes]
        # MXNet generates its operators, and their `__module__` does not name the package.
        names.append("{}.{}".format(getattr(function, "__globals__", {}).get("__name__"), name))
        if receiver is not None and not inspect.ismodule(receiver):
            bases = inspect.getmro(receiver if inspect.isclass(receiver) else type(receiver))
            names += ["{}.{}.{}".format(b.__module__, b.__name__, name) for b in bases]
        kinds = set(map(self.kind_by_name, names))
        return DATA if DATA in kinds else GRAPH if GRAPH in kinds else LIBRARY

    def kind_by_name(self, name):
        # type: (str) -> str
        if name.partition(".")[0] not in self.packages:
            return LIBRARY
        return DATA if self._data.search(".{}.".format(name)) else GRAPH

    def is_framework_value(self, value):
        # type: (Any) -> bool
        bases = inspect.getmro(type(value))
        return any(str(base.__module__).partition(".")[0] in self.packages for base in bases)

    def holds_graph(self, value, depth=2):
        # type: (Any, int) -> bool
        """Whether it is or holds a variable, a layer or a tensor that is not yet computed."""
        if isinstance(value, (list, tuple, dict)):
            items = list(value.values() if isinstance(value, dict) else value[:8])[:8]
            return bool(depth) and any(self.holds_graph(item, depth - 1) for item in items)
        names = [base.__name__ for base in inspect.getmro(type(value))]
        is_part = "EagerTensor" not in names and any(map(_GRAPH_TYPES.search, names))
        return is_part and self.is_framework_value(value)

    def by_function(self, function):
        # type: (Any) -> bool
        function = getattr(function, "func", function)
        kind = self.kind(function)
        owner = function if inspect.isclass(function) else type(function)
        names = {getattr(one, "__name__", "") for one in (function,) + inspect.getmro(owner)}
        return kind == GRAPH or (kind == OWN and bool(names & self.names()))

    def by(self, statement, frame, whole=True):
        # type: (Any, FrameType, bool) -> bool
        """Without `whole`, the statements inside `statement` do not count."""
        outline, scopes = self.outline(frame), (frame.f_locals, frame.f_globals, _BUILTINS)
        harmless = set()  # type: set[ast.AST]
        for node in _running(statement) if whole else header(statement):
            parent = outline.parents.get(node)
            if parent in harmless or (isinstance(parent, ast.Dict) and node in parent.keys):
                harmless.add(node)  # a fetch or a feed, or something to print
            if isinstance(node, ast.Call):
                kind = self._called(node, outline, scopes)
                if kind == GRAPH or (kind == OWN and dotted(node.func)[-1] in self.names()):
                    return True
                if kind == DATA or dotted(node.func) == ["print"]:
                    harmless.add(node)
            elif type(node).__name__ == "Print" or _is_stored(node):
                harmless.add(node)
            elif isinstance(node, (ast.Name, ast.Attribute)) and node not in harmless:
                is_whole = not isinstance(parent, ast.Attribute) or node is not parent.value
                value = _resolve(dotted(node), scopes)
                if (is_whole or not hasattr(type(value), "add_weight")) and self.holds_graph(value):
                    return True
                if isinstance(value, property) and dotted(node)[-1] in self.names():
                    return True
        return False

    def _called(self, call, outline, scopes):
        # type: (ast.Call, Outline, tuple[dict[str, Any], ...]) -> str
        """What cannot be resolved may be the project's."""
        names = dotted(call.func)
        if names == [""]:  # picked from a table, and so it may be anything
            return GRAPH
        callee = _resolve(names, scopes)
        if type(callee) is StandIn:
            return LIBRARY
        if callee is not _UNKNOWN and not isinstance(callee, property):
            kind = self.kind(callee)
            return GRAPH if kind == OWN and self.by_function(callee) else kind
        root = _resolve(names[:1], scopes)
        home = root.__name__ if inspect.ismodule(root) else outline.imports.get(names[0])
        kind = self.kind_by_name(".".join([home or ""] + names[1:]))
        return kind if kind != LIBRARY else GRAPH if names[-1] in self.methods else OWN

    def outline(self, frame):
        # type: (FrameType) -> Outline
        return self.sources[frame.f_code.co_filename].outline()

    def names(self):
        # type: () -> set[str]
        """The project's functions and classes that do graph work, or call one that does."""
        fresh = [filename for filename in list(self.sources) if filename not in self._functions]
        for filename in fresh:
            self._functions[filename] = list(self._summaries(filename))
        size = -1 if fresh else len(self._names)
        while size != len(self._names):
            size = len(self._names)
            for name, works, called in (f for listed in self._functions.values() for f in listed):
                if works or called & self._names:
                    self._names.add(name)
        return self._names

    def _summaries(self, filename):
        # type: (str) -> Iterator[tuple[str, bool, set[str]]]
        outline = self.sources[filename].outline()
        modules = [
            object.__getattribute__(m, "__dict__")
            for m in list(sys.modules.values())
            if inspect.ismodule(m)
        ]
        scopes = tuple(m for m in modules if m.get("__file__") == filename) + (_BUILTINS,)
        defined = {s.name for s in outline.statements if isinstance(s, DEFINITIONS)}
        for kind_of in (s for s in outline.statements if isinstance(s, ast.ClassDef)):
            yield kind_of.name, False, {dotted(base)[-1] for base in kind_of.bases}
        builders = set()  # type: set[Any]
        for function in (
            n for n in ast.walk(outline.tree) if isinstance(n, (ast.FunctionDef, ast.Lambda))
        ):
            works, called, holder = False, set(), outline.parents[function]  # type: bool, set[str], Any
            for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
                names, callee = dotted(call.func), _resolve(dotted(call.func), scopes)
                if callee is _UNKNOWN or type(callee) is StandIn:
                    kind = self._called(call, outline, scopes)
                else:
                    kind = self.kind(callee)
                # What such a class keeps and calls is likely to be a layer.
                is_layer = (
                    names[:-1] == ["self"] and names[-1] not in defined and holder in builders
                )
                works = works or kind == GRAPH or is_layer
                called.update(names[-1:] if kind == OWN else ())
            builders.update([holder] if works else ())
            name = getattr(function, "name", "<lambda>")
            is_special = name in ("__init__", "__call__")
            yield getattr(holder, "name", "") if is_special else name, works, called


def _running(statement):
    # type: (ast.AST) -> Iterator[ast.AST]
    """Parents first. A function that is only defined here does not run."""
    yield statement
    for child in ast.iter_child_nodes(statement):
        for node in () if isinstance(child, ast.FunctionDef) else _running(child):
            yield node


def _is_stored(node):
    # type: (ast.AST) -> bool
    return isinstance(getattr(node, "ctx", None), ast.Store)


def _resolve(names, scopes):
    # type: (list[str], tuple[dict[str, Any], ...]) -> Any
    """The value of a dotted name. No property is run, since it may build part of the model."""
    value = next((scope[names[0]] for scope in scopes if names[0] in scope), _UNKNOWN)
    for name in names[1:]:
        if value is _UNKNOWN or type(value) is StandIn:
            return value
        if isinstance(getattr(type(value), name, None), property):
            return getattr(type(value), name) if name == names[-1] else _UNKNOWN
        try:
            value = getattr(value, name)
        except Exception:
            return _UNKNOWN
    return value
