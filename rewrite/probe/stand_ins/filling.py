"""An object that takes its attributes from an absent file has whichever the program reads."""

from __future__ import absolute_import

import sys

from .values import StandIn, made_of

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

_SOURCE = "__rf_filled_from__"


def watched(function):
    # type: (Any) -> Callable[..., Any]
    """`setattr`, or the `update` of what may be an object's `__dict__`."""

    def call(*args, **kwargs):
        # type: (*Any, **Any) -> Any
        if function is setattr and type(args[1]) is StandIn:
            return _fill(args[0], args[1])
        if function is not setattr and args and type(args[0]) is StandIn:
            for value in list(sys._getframe(1).f_locals.values()):
                if getattr(value, "__dict__", None) is function.__self__:
                    return _fill(value, args[0])
        return function(*args, **kwargs)

    return call


def _fill(holder, source):
    # type: (Any, StandIn) -> None
    vars(holder)[_SOURCE] = source
    if not hasattr(holder.__class__, "__getattr__"):
        holder.__class__.__getattr__ = _setting


def _setting(holder, name):
    # type: (Any, str) -> Any
    frame = sys._getframe(1)
    made = made_of(vars(holder)[_SOURCE]) if _SOURCE in vars(holder) else None
    if made and made.owner.is_own(frame):
        frame = frame if frame.f_code.co_filename in made.owner.sources else sys._getframe(2)
        if made.owner.reads(frame, name):
            return made.part(name, name)
    raise AttributeError(
        "{!r} object has no attribute {!r}".format(holder.__class__.__name__, name)
    )
