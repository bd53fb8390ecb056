"""Watches sessions, and replays a training step instead of running it again."""

from __future__ import absolute_import

import importlib

from ... import pace
from ...patching import around
from ...recorder import Recorder
from .export import flatten, operation_of

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any


def _module(name):
    # type: (str) -> Any
    return importlib.import_module("tensorflow.python." + name)


class Sessions(object):
    def __init__(self, recorder, node_of):
        # type: (Recorder, Callable[[Any], list[int]]) -> None
        self.recorder, self.node_of = recorder, node_of
        self.results = {}  # type: dict[Any, tuple[int, Any]]
        self._saving = 0
        session, saver = _module("client.session").BaseSession, _module("training.saver").Saver
        around(session, "__init__", self._open)
        around(session, "run", self._run)
        around(saver, "restore", self._restore)
        around(saver, "save", self._unhurried)

    def _open(self, original, session, target="", graph=None, config=None):
        # type: (Callable[..., Any], Any, Any, Any, Any) -> None
        if self.recorder.active:
            self.recorder.node("session")
            config = (
                config
                or importlib.import_module("tensorflow.core.protobuf.config_pb2").ConfigProto()
            )
            config.allow_soft_placement = True  # a build has no GPU
        original(session, target, graph, config)

    def _restore(self, original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        if self.recorder.active:
            self.recorder.node("restore")
        return self._unhurried(original, *args, **kwargs)

    def _unhurried(self, original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        self._saving += 1
        try:
            return original(*args, **kwargs)
        finally:
            self._saving -= 1

    def _run(self, original, session, fetches, feed_dict=None, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, Any, *Any, **Any) -> Any
        recorder = self.recorder
        if not recorder.active or self._saving:
            return original(session, fetches, feed_dict, *args, **kwargs)
        flat = flatten(fetches)
        operations = [op for op in map(operation_of, flat) if op is not None]
        fed = sorted(_size(value) for value in (feed_dict or {}).values())
        signature = (
            session,
            type(fetches),
            tuple(getattr(f, "name", str(f)) for f in flat),
            tuple(fed),
        )
        count, result = self.results.get(signature, (0, None))
        initialises = any(map(_is_initializer, operations))
        if initialises:
            recorder.node("initialize")
        elif not count:
            recorder.node("run", inputs=self.node_of(fetches))
        recorder.pace.note_run()
        if recorder.pace.idle_runs > pace.LAST_RUN and count > pace.LAST_RUN // 2:
            recorder.pace.idle_runs, self.results[signature] = 0, (0, None)
            raise _module("framework.errors").OutOfRangeError(None, None, "training was cut short")
        sets_state = initialises or any(op.type == "MakeIterator" for op in operations)
        if count < pace.REAL_RUNS or sets_state:
            result = original(session, fetches, feed_dict, *args, **kwargs)
        self.results[signature] = (count + 1, result)
        return list(result) if isinstance(result, list) else result


def _size(value):
    # type: (Any) -> tuple[int, ...]
    """A result can be replayed only for a batch of the same shape."""
    if isinstance(value, (list, tuple)):
        return (len(value),) + (_size(value[0]) if value else ())
    return tuple(getattr(value, "shape", ()))


def _is_initializer(op):
    # type: (Any) -> bool
    if op.type != "NoOp":  # `Variable.load` runs one variable's own initializer
        return (
            op.type in ("Assign", "AssignVariableOp")
            and op.name == op.inputs[0].op.name + "/Assign"
        )
    first = op.control_inputs[:1]
    is_named = op.name.rpartition("/")[2].startswith("init")
    return bool(first) and (is_named or (first[0].type == "NoOp" and _is_initializer(first[0])))
