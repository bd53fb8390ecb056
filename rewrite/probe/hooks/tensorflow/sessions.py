"""Watches sessions. A training step is replayed, and a costly graph is not run at all."""

from __future__ import absolute_import

import collections
import errno
import importlib
import numbers
import os
import threading

from ... import pace
from ...patching import around
from ...recorder import Recorder
from . import dry_run
from .export import flatten, operation_of

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

_REAL_SAVES = 10  # in a dry run; keeping the list of checkpoints is slow, and a loop saves often


def _module(name):
    # type: (str) -> Any
    return importlib.import_module("tensorflow.python." + name)


class Sessions(object):
    def __init__(self, recorder, node_of):
        # type: (Recorder, Callable[[Any], list[int]]) -> None
        self.recorder, self.node_of = recorder, node_of
        self.results = {}  # type: dict[Any, tuple[int, Any]]
        self.settings = {}  # type: dict[str, set[float]]
        self._saving = []  # type: list[Any]  # the threads that are: a queue is fed meanwhile
        self._saved = {}  # type: dict[str, set[str]]
        self._saves = collections.Counter()  # type: collections.Counter[tuple[Any, str]]
        self._judged = {}  # type: dict[Any, int]
        session, saver = _module("client.session").BaseSession, _module("training.saver").Saver
        around(session, "__init__", self._open)
        around(session, "run", self._run)
        around(saver, "restore", self._restore)
        around(saver, "save", self._save)
        around(_module("training.queue_runner_impl").QueueRunner, "create_threads", self._threads)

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

    def _is_dry(self, session):
        # type: (Any) -> bool
        """A graph is judged again once it has doubled."""
        pace, graph = self.recorder.pace, session.graph
        if not pace.is_dry and graph.version > 2 * self._judged.get(graph, 0):
            self._judged[graph] = graph.version
            pace.is_dry = dry_run.is_costly(graph)
        return pace.is_dry

    def _threads(self, original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        self.recorder.pace.is_dry |= self.recorder.active
        return [] if self.recorder.active else original(*args, **kwargs)

    def _save(self, original, saver, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        sources = self.recorder.position.sources.values()
        if self.recorder.pace.is_dry and not any(s.mentions("import_meta_graph") for s in sources):
            kwargs.update({"write_meta_graph": False} if len(args) < 6 else {})
        given = dict(zip(("sess", "save_path", "global_step"), args), **kwargs)
        step, prefix = given.get("global_step"), (saver, str(given.get("save_path")))
        self._saves[prefix] += self.recorder.pace.is_dry
        if self._saves[prefix] > _REAL_SAVES and isinstance(step, numbers.Integral):
            path = _pretend_to_save("{}-{}".format(prefix[1], step))
        else:
            path = self._unhurried(original, saver, *args, **kwargs)
        if self.recorder.active and path:
            self._saved[os.path.abspath(path)] = set(_saved_by(saver))
        return path

    def _restore(self, original, saver, sess, save_path):
        # type: (Callable[..., Any], Any, Any, Any) -> Any
        """A checkpoint from before the repair may not fit, and its values are not needed."""
        if not self.recorder.active or sess is None:
            return original(saver, sess, save_path)
        self.recorder.node("restore")
        wanted, own = _saved_by(saver), self._saved.get(os.path.abspath(str(save_path)))
        if own is not None and self._is_dry(sess):
            for name in sorted(set(wanted) - own)[:1]:
                message = "Key {} not found in checkpoint".format(name)
                raise _module("framework.errors").NotFoundError(None, None, message)
            return None
        if own is None and os.path.exists("{}.index".format(save_path)):
            held = _module("training.checkpoint_utils").list_variables(save_path)
            absent = sorted(set(wanted) - {name for name, _ in held})
            self.recorder.unrestored += absent
            if absent or self._is_dry(sess):
                self.recorder.pace.is_dry = True
                return None
        if self._is_dry(sess):
            if not os.path.isfile(str(save_path)):  # the oldest format is one file
                raise IOError(errno.ENOENT, os.strerror(errno.ENOENT), str(save_path))
            return None
        return self._unhurried(original, saver, sess, save_path)

    def _unhurried(self, original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        self._saving.append(threading.current_thread())
        try:
            return original(*args, **kwargs)
        finally:
            self._saving.remove(threading.current_thread())

    def _run(self, original, session, fetches, feed_dict=None, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, Any, *Any, **Any) -> Any
        recorder = self.recorder
        is_dry = recorder.active and self._is_dry(session)
        is_saving = threading.current_thread() in self._saving
        if not recorder.active or (is_saving and not is_dry):
            return original(session, fetches, feed_dict, *args, **kwargs)
        if is_saving:  # the saver feeds the path, or else asks for the step that names it
            return _pretend_to_save(*feed_dict.values()) if feed_dict else 1
        flat = flatten(fetches)
        operations = [op for op in map(operation_of, flat) if op is not None]
        feeds = feed_dict if isinstance(feed_dict, dict) else {}
        fed = sorted(map(_size, feeds.values()))
        for key, value in feeds.items():
            if isinstance(value, numbers.Real):  # such as a rate of dropout, which `compare` needs
                self.settings.setdefault(str(getattr(key, "name", key)), set()).add(float(value))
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
        if is_dry:
            named = session.graph.as_graph_element(fetches) if isinstance(fetches, str) else fetches
            result = dry_run.result(named, count, max(fed + [(0,)])[0])
        elif count < pace.REAL_RUNS or sets_state:
            result = original(session, fetches, feed_dict, *args, **kwargs)
        self.results[signature] = (count + 1, result)
        return list(result) if isinstance(result, list) else result


def _saved_by(saver):
    # type: (Any) -> list[str]
    """The keys that a saver reads and writes."""
    listed = saver._var_list or []
    if isinstance(listed, dict):
        return list(listed)
    return [
        v.op.name for v in listed if hasattr(v, "op") and not getattr(v, "_save_slice_info", None)
    ]


def _pretend_to_save(path):
    # type: (str) -> str
    """`latest_checkpoint` looks for the index."""
    with open(path + ".index", "w"):
        return path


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
