"""Tells whether a program expects an exception, and deals with it by itself."""

from __future__ import absolute_import

import ast
import inspect

from .graph_work import GraphWork
from .outline import dotted

MYPY = False
if MYPY:
    from types import FrameType
    from typing import Any

_EXITS = ("exit", "quit", "_exit")
# Python itself catches these, when they leave a special method or a property.
_PROTOCOLS = (AttributeError, LookupError, StopIteration)


def is_expected(error, places, work):
    # type: (BaseException, list[tuple[FrameType, Any]], GraphWork) -> bool
    """`places` has each of the project's frames with its node that is running, innermost first."""
    name = places[0][0].f_code.co_name
    is_special = name == "next" or (name[:2] == "__" and name not in ("__init__", "__call__"))
    if is_special and isinstance(error, _PROTOCOLS):
        return True
    if isinstance(error, StopIteration) and places[0][0].f_code.co_flags & inspect.CO_GENERATOR:
        return True
    for frame, node in places:
        for block, child in work.outline(frame).around(node):
            marks = [dotted(mark)[-1] for mark in getattr(block, "decorator_list", ())]
            if "property" in marks and isinstance(error, AttributeError) and frame is places[0][0]:
                return True
            managers = (item.context_expr for item in getattr(block, "items", ()))
            for call in (m for m in managers if dotted(getattr(m, "func", None))[-1] == "suppress"):
                if any(_catches(kind, error, frame) for kind in call.args):
                    return True
            if hasattr(block, "handlers") and child in block.body:
                handler = next((h for h in block.handlers if _catches(h.type, error, frame)), None)
                if handler and not _gives_up(handler):
                    # A net around the whole program is no plan for this failure.
                    is_net = dotted(handler.type)[-1] in ("Exception", "BaseException")
                    is_net = is_net or handler.type is None
                    return not (is_net and any(work.by(part, frame) for part in block.body))
    return False


def _catches(kind, error, frame):
    # type: (Any, BaseException, FrameType) -> bool
    if kind is None:
        return True
    try:
        code = compile(ast.Expression(kind), "<handler>", "eval")
        return isinstance(error, eval(code, frame.f_globals, frame.f_locals))
    except Exception:  # it names an exception of an absent package
        return False


def _gives_up(handler):
    # type: (Any) -> bool
    last = handler.body[-1]
    called = getattr(getattr(last, "value", None), "func", None)
    names = dotted(called)
    is_usage = names[-1] == "error" and "parser" in ".".join(names)
    return isinstance(last, ast.Raise) or names[-1] in _EXITS or is_usage
