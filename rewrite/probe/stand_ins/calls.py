"""Stands between the project and the libraries that it calls."""

from __future__ import absolute_import

import ast
import inspect
import os
import re
import sys
import types

from .. import failures, old_apis, protocol
from . import datasets, filling
from .arguments import as_plain, parameters
from .datasets import is_eager
from .graph_work import DATA, GRAPH, OWN
from .outline import dotted
from .values import StandIn, holds_stand_in, made_of

MYPY = False
if MYPY:
    from types import FrameType
    from typing import Any

    from .runtime import StandIns

_READS = re.compile(
    r"(?i)open|load|read|glob|matching_files|list_?dir|import|fetch|retrieve|exists|isfile|isdir|input$"
)
_SEARCHES = re.compile(r"(?i)glob$|matching_files|list_?dir")
_BATCHES = re.compile(r"(?i)batch|_per_epoch")
_TAKES_A_SHAPE = re.compile(r"^(zeros|ones|empty|full|eye|arange|randn?|uniform|normal|randint)$")
# These work on a stand-in as on any object.
_NATIVE = (len, int, float, str, bool, isinstance, hasattr, getattr, setattr, enumerate, iter, next)
_NATIVE_IDS = frozenset(map(id, _NATIVE + (repr, id, callable, abs, round, format)))
_CONTAINERS = (list, dict, set, str, type(b""), type(b"".decode()))
_ROUTINES = (types.FunctionType, types.MethodType)
_NO_CODE = compile("", "", "exec")
_RUNS_A_MODEL = ("fit", "evaluate", "predict", "train_on_batch", "fit_generator")


class Calls(object):
    def __init__(self, owner, run_calls):
        # type: (StandIns, list[str]) -> None
        self.owner, self.run_calls = owner, frozenset(run_calls)
        self.datasets = datasets.Datasets(owner)
        self.is_version_1 = hasattr(sys.modules.get("tensorflow"), "placeholder")

    def callee(self, function):
        # type: (Any) -> Any
        """What to call in its place. This runs for every call, so the common cases come first."""
        owner = self.owner
        kind = type(function)
        if owner.is_python2 and kind not in _ROUTINES:
            function = old_apis.as_in_python2(function)
        if (
            kind in _ROUTINES
            and getattr(function, "__code__", _NO_CODE).co_filename in owner.sources
        ):
            return function
        if owner.are_about and (function is setattr or _updates_a_dictionary(function)):
            return filling.watched(function)
        if kind is types.BuiltinMethodType and isinstance(
            getattr(function, "__self__", ""), _CONTAINERS
        ):
            return function
        if id(function) in _NATIVE_IDS or kind is StandIn:
            return function
        # Tracing would take a stand-in for one number, before the body can tell what it is.
        is_traced = owner.recorder.plan["unaided"] and hasattr(kind, "get_concrete_function")
        home = GRAPH if is_traced else owner.work.kind(function)
        if home == OWN or not callable(function):
            return function
        if home == GRAPH and getattr(function, "__name__", "") == "read_file" and is_eager():
            home = DATA  # in a graph it only adds an operation
        if home not in (GRAPH, DATA) and not owner.are_about:
            if not _READS.search(str(getattr(function, "__name__", ""))):
                return function

        def wrapper(*args, **kwargs):
            # type: (*Any, **Any) -> Any
            call = self._to_graph if home == GRAPH else self._to_data
            return call(function, args, kwargs, sys._getframe(1), home)

        return wrapper

    def _adapted(self, function, args, kwargs, frame):
        # type: (Any, Any, dict[str, Any], FrameType) -> tuple[Any, Any, dict[str, Any]]
        found = self.owner.old.call(function, args, kwargs, self.is_version_1)
        if found and self.owner.is_own(frame):
            name = ".".join(filter(None, dotted(self._node(frame).func)))
            self.owner.note_adapted(protocol.OLD_ARGUMENTS + name, frame)
        return found or (function, args, kwargs)

    def _node(self, frame, site=None):
        # type: (FrameType, Any) -> Any
        site = site or self.owner.recorder.position.sites[id(frame)]
        return self.owner.work.outline(frame).calls[site[0]]

    def _to_graph(self, function, args, kwargs, frame, home):
        # type: (Any, Any, dict[str, Any], FrameType, str) -> Any
        owner = self.owner
        is_made_up = bool(owner.passed) and holds_stand_in([list(args), kwargs], 4)
        name = str(getattr(function, "__name__", ""))
        if is_made_up and name in ("bind", "simple_bind", "infer_shape"):
            return self._result(frame)  # MXNet has the whole graph before it is given shapes
        function, args, kwargs = self._adapted(function, args, kwargs, frame)
        site, accesses = owner.recorder.position.sites.get(id(frame)), len(owner.recorder.accesses)
        try:
            if is_made_up:
                args, kwargs = as_plain(function, args, kwargs)
                owner.recorder.pace.is_fed_stand_ins = True
            if "applications" in str(getattr(function, "__module__", "")):
                self._without_download(function, args, kwargs, frame)
            result = function(*args, **kwargs)
        except Exception as error:
            if datasets.lacks_data(function) and accesses == len(owner.recorder.accesses):
                if owner.passing.excuses_a_pipeline(error, frame, self._node(frame, site)):
                    return self._result(frame, self._node(frame, site))
            if is_made_up:
                failures.mark(error, failures.MADE_UP)
            raise
        if is_made_up and name == "from_tensor_slices":
            result = result.repeat(datasets.COPIES)
        if site and datasets.is_dataset(result):
            given = [getattr(function, "__self__", None), args, list(kwargs.values())]
            node = self._node(frame, site)
            return self.datasets.usable(result, name, given, is_made_up, frame, node)
        return result

    def _without_download(self, function, args, kwargs, frame):
        # type: (Any, Any, dict[str, Any], FrameType) -> None
        names, node = parameters(function), self._node(frame)
        network = dotted(node.func)[-1]
        if not names and network[:1].isupper():  # before Keras 2.4, behind a wrapper
            names = ["include_top", "weights"]
        if "weights" in names[len(args) :] and kwargs.get("weights", True):
            kwargs["weights"], what = None, "pretrained weights of " + network
            self.owner.note(self.owner.work.outline(frame).key(node), frame, node, what, "package")

    def _to_data(self, function, args, kwargs, frame, home):
        # type: (Any, Any, dict[str, Any], FrameType, str) -> Any
        owner, name = self.owner, str(getattr(function, "__name__", ""))
        if not owner.is_own(frame):
            return function(*args, **kwargs)
        site = owner.recorder.position.sites.get(id(frame))  # an iterator may make other calls
        if home == DATA:
            function, args, kwargs = self._adapted(function, args, kwargs, frame)
        if owner.passed and holds_stand_in([list(args), kwargs], 4):
            if function is range or name == "xrange":
                args = [made_of(a).count() if type(a) is StandIn else a for a in args]
            elif home == DATA and name in ("run", "eval", "restore"):
                owner.recorder.pace.is_dry = True
            elif home == DATA:
                return self._unrun(function, args, kwargs, frame)
            elif _TAKES_A_SHAPE.match(name):
                args, kwargs = _sizes(list(args)), {k: _sizes(v) for k, v in kwargs.items()}
            elif _is_derived(function, args):
                first = args[0] if type(args[0]) is StandIn else None
                return made_of(first).alike() if first is not None else self._result(frame)
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            node = self._node(frame, site)
            if owner.passing.is_expected(error, frame, node):
                raise
            if self._tells_of_the_model(error, name, home, list(args) + list(kwargs.values())):
                failures.mark(error, failures.FATAL)
            if not owner.passing.excuses(error, frame, node, True):
                raise
            pattern = args[0] if args else kwargs.get("file_pattern")
            if name == "list_files" and is_eager():
                owner.passing.name_the_absent(frame, node, str(pattern))
                return datasets.paths(str(pattern))
            return self._result(frame, node)
        if name in ("range", "xrange") and not result and self._counts_batches(frame, site):
            start, step = args[0] if args[1:] else 0, args[2] if args[2:] else 1
            return function(start, start + 2 * step, step)
        is_nothing = result is None or (type(result) in (bool, list) and not result)
        if is_nothing and (_READS.search(name) or "checkpoint" in name):
            owner.has_missed = True
            if owner.choices["broad"] and _SEARCHES.search(name):
                node = self._node(frame, site)
                key, what = owner.work.outline(frame).key(node), str(args[0]) if args else ""
                owner.note(key, frame, node, what, "empty")
                return self._result(frame, node)
        return result

    def _counts_batches(self, frame, site):
        # type: (FrameType, Any) -> bool
        """A few made-up rows fill no batch, and an eager model that gets none is never built."""
        names = (dotted(node)[-1] for node in ast.walk(self._node(frame, site)))
        return is_eager() and any(map(_BATCHES.search, names))

    def _tells_of_the_model(self, error, name, home, given):
        # type: (Exception, str, str, list[Any]) -> bool
        owner = self.owner
        if home != DATA:
            return owner.work.holds_graph(given)
        is_on_real_data = not owner.are_about and not owner.choices["broad"]
        return name in self.run_calls and is_on_real_data and failures.kind_of(error) != "data"

    def _unrun(self, function, args, kwargs, frame):
        # type: (Any, Any, dict[str, Any], FrameType) -> Any
        """A Keras model that was to be trained on absent data is called, so that it is built."""
        model, result = getattr(function, "__self__", None), self._result(frame)
        if function.__name__ in _RUNS_A_MODEL:
            given = args[0] if args else kwargs.get("x")
            try:
                self.owner.recorder.in_place_of_fit(
                    model, lambda: self._to_graph(model, (given,), {}, frame, GRAPH)
                )
            except Exception as error:
                failures.mark(error, failures.FATAL)
                raise
        callbacks = kwargs.get("callbacks", ())
        for callback in callbacks if type(callbacks) in (list, tuple) else ():
            _save_as(callback, model)
        self.owner.touch()
        return result

    def _result(self, frame, node=None):
        # type: (FrameType, Any) -> StandIn
        node, outline = node or self._node(frame), self.owner.work.outline(frame)
        targets = getattr(outline.parents[node], "targets", [None])
        result = self.owner.new(outline.key(node), dotted(targets[0])[-1])
        name = dotted(getattr(node, "func", node))[-1]
        made_of(result).lists_paths = bool(_SEARCHES.search(name))
        return result


def _updates_a_dictionary(function):
    # type: (Any) -> bool
    is_built_in = type(function) is types.BuiltinMethodType
    return is_built_in and function.__name__ == "update" and type(function.__self__) is dict


def _save_as(callback, model):
    # type: (Any, Any) -> None
    """A ModelCheckpoint would have saved the model, and HDF5 refuses some names."""
    is_saver = type(callback) is not StandIn and hasattr(callback, "save_weights_only")
    if is_saver and str(callback.filepath).endswith((".h5", ".hdf5")):
        save = model.save_weights if callback.save_weights_only else model.save
        try:
            save(os.path.basename(callback.filepath))
        except (NotImplementedError, ValueError, TypeError, ImportError):
            pass  # a model that cannot be saved for another reason is built all the same


def _sizes(value):
    # type: (Any) -> Any
    if type(value) in (list, tuple):
        return type(value)(map(_sizes, value))
    return made_of(value).size() if type(value) is StandIn else value


def _is_derived(function, args):
    # type: (Any, Any) -> bool
    """Whether the call works on a stand-in, and does not just store it."""
    if not args or (inspect.isclass(function) and hasattr(function, "_fields")):
        return False
    if function is zip:
        return all(type(a) is StandIn or type(a).__name__.endswith("range") for a in args)
    is_numpy = str(getattr(function, "__module__", "")).startswith("numpy")
    return type(args[0]) is StandIn or (is_numpy and holds_stand_in(args[0]))
