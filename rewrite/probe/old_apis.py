"""Carries out the rows of old APIs, where the interpreter rejects what the source says."""

from __future__ import absolute_import, division

import importlib
import numbers
import sys

from .stand_ins.arguments import parameters

MYPY = False
if MYPY:
    from typing import Any

    from .protocol import OldCall, Tables

_BUILTINS = "builtins" if sys.version_info[0] > 2 else "__builtin__"
_LAZY_IN_PYTHON_3 = (map, filter, zip, range)
_LONGEST_LIST = 10**5
MISSING = object()


class OldApis(object):
    """`redirects` name packages to take in place of others, even where those are installed."""

    def __init__(self, tables, redirects):
        # type: (Tables, dict[str, str]) -> None
        self.renamed, self.calls, self.redirects = tables["renamed"], tables["calls"], redirects
        builtins = {old for old in self.renamed if old.rpartition(".")[0] == "builtins"}
        self.names = frozenset(old.rpartition(".")[2] for old in set(self.renamed) - builtins)
        self.names |= {old for old in builtins if sys.version_info[0] > 2}

    def find(self, name, adapts=True):
        # type: (str, bool) -> Any
        """The module or object of that dotted name, by way of the rows if need be."""
        parent, _, last = name.rpartition(".")
        if not parent:
            found = _imported(self.redirects.get(name, _BUILTINS if name == "builtins" else name))
        else:
            owner = self.find(parent, adapts)
            found = MISSING if owner is MISSING else getattr(owner, last, MISSING)
            if found is MISSING and hasattr(owner, "__path__"):
                found = _imported("{}.{}".format(owner.__name__, last))
            if found is MISSING and adapts and owner is not MISSING:
                found = self.attribute(owner, last)[1]
        if found is MISSING and adapts and name in self.renamed:
            return self.find(self.renamed[name])
        return found

    def attribute(self, owner, name):
        # type: (Any, str) -> tuple[str, Any]
        """The old dotted name of an attribute that `owner` lacks, and what it is now."""
        for old in sorted(old for old in self.renamed if old.endswith("." + name)):
            parent, new = old.rpartition(".")[0], self.renamed[old]
            package = parent.partition(".")[0]
            is_loaded = package in ("builtins", "keras") or package in sys.modules
            home = self.find(parent) if is_loaded else MISSING
            if isinstance(home, type) and isinstance(owner, home):
                return old, getattr(owner, new.rpartition(".")[2])
            if home is owner or (package == "keras" and _spelling(owner) == parent):
                return old, self.find(new, new.rpartition(".")[2] != name)
        return "", MISSING

    def call(self, function, args, kwargs, is_version_1):
        # type: (Any, tuple[Any, ...], dict[str, Any], bool) -> tuple[Any, Any, Any] | None
        """A framework call in today's form; None if it has that already."""
        row = self.calls.get(getattr(function, "__name__", ""))
        if not row:
            return None
        accepted = parameters(function)
        is_old = is_version_1 and _has_sign(row, args)
        renamed = {old for old in row["keywords"] if old in kwargs and old not in accepted}
        if not is_old and not renamed:
            return None
        pairs = ((row["keywords"][k] if k in renamed else k, v) for k, v in kwargs.items())
        given = {name: value for name, value in pairs if name}
        if is_old and row["order"]:
            given.update(zip(row["order"], args))
            args = ()
            if row["sign"] and row["sign"][1] == "bools":
                given["axis"] = [axis for axis, is_set in enumerate(given["axis"]) if is_set]
        return self.find(row["instead"]) if is_old and row["instead"] else function, args, given


def respelt(module, name):
    # type: (Any, str) -> tuple[str, Any]
    """The dotted name as it is written, and the one member that differs from it only in case."""
    members = dir(module) if isinstance(module, type(sys)) else []
    alike = [member for member in members if member.lower() == name.lower()]
    if len(alike) != 1:
        return "", MISSING
    return "{}.{}".format(module.__name__, name), getattr(module, alike[0])


def _imported(name):
    # type: (str) -> Any
    try:
        return importlib.import_module(name)
    except Exception:
        return MISSING


def _spelling(module):
    # type: (Any) -> str
    """`keras.layers`, for that module of whichever Keras it belongs to."""
    parts = str(getattr(module, "__name__", "")).split(".")
    after = [index for index, part in enumerate(parts) if part.endswith("keras")]
    return ".".join(["keras"] + parts[after[-1] + 1 :]) if after else ""


def _has_sign(row, args):
    # type: (OldCall, tuple[Any, ...]) -> bool
    if not row["sign"] or row["sign"][0] >= len(args):
        return False
    value, sign = args[row["sign"][0]], row["sign"][1]
    is_list = isinstance(value, (list, tuple))
    return {
        "given": value is not None,
        "int": isinstance(value, numbers.Integral),
        "float": isinstance(value, float),
        "float tensor": getattr(getattr(value, "dtype", None), "is_floating", False),
        "list": is_list,
        "bools": is_list and all(isinstance(item, bool) for item in value),
    }[sign]


def classic_quotient(left, right):
    # type: (Any, Any) -> Any
    """Python 2's `/`."""
    are_whole = all(
        hasattr(type(v), "__index__") and not hasattr(v, "__len__") and not hasattr(v, "op")
        for v in (left, right)
    )
    return left // right if are_whole else left / right


def as_in_python2(function):
    # type: (Any) -> Any
    """The same function, giving a list where Python 2's did."""
    is_view = isinstance(getattr(function, "__self__", None), dict)
    is_view = is_view and function.__name__ in ("keys", "values", "items")
    if not is_view and not any(function is lazy for lazy in _LAZY_IN_PYTHON_3):
        return function

    def listed(*args):
        # type: (*Any) -> Any
        result = function(*args)
        return result if function is range and len(result) > _LONGEST_LIST else list(result)

    return listed
