"""Watches MXNet: every symbol, cell and Gluon parameter.

A Symbol is only a handle, so each node is marked with its id in the trace.
"""

from __future__ import absolute_import

import itertools
import json
import sys

from ...patching import around
from ...recorder import Recorder, api_of
from . import export, measure
from .cells import Cells
from .export import MARK
from .versions import described, name_manager, outputs_of, symbol_module

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from ...protocol import Graph, Measure, Measurement

_PACKAGES = ("mxnet",)
_FIT_BATCHES = 2


class _FewBatches(object):
    def __init__(self, batches):
        # type: (Any) -> None
        self._batches = batches

    def __iter__(self):
        # type: () -> Any
        return itertools.islice(self._batches, _FIT_BATCHES)

    def __getattr__(self, name):
        # type: (str) -> Any
        return getattr(self._batches, name)


class MxnetHooks(object):
    def __init__(self, recorder):
        # type: (Recorder) -> None
        self.recorder = recorder
        self.mx = mx = sys.modules["mxnet"]  # type: Any
        self.version = "MXNet " + mx.__version__
        self.symbols = {}  # type: dict[int, Any]
        self.parameters = {}  # type: dict[int, tuple[Any, dict[str, Any]]]
        self.bound = []  # type: list[tuple[Any, dict[str, Any]]]
        self.by_key = {}  # type: dict[str, tuple[Any, dict[str, Any]]]
        self.blocks = []  # type: list[Any]
        self.cells = Cells(recorder, mx)
        symbol = symbol_module("symbol")
        self._variable = symbol.var
        self._hook(symbol, "var", self._declare, True)
        self._hook(symbol_module("register"), "_symbol_creator", self._operate)
        self._hook(symbol, "Group", self._group)
        self._hook(symbol, "load", self._load)
        self._hook(symbol, "load_json", self._load)
        for name in ("simple_bind", "infer_shape", "bind", "eval"):
            self._hook(symbol.Symbol, name, self._bind)
        self._hook(mx.gluon.ParameterDict, "get", self._parameter)
        self._hook(mx.gluon.nn.conv_layers, "_infer_weight_shape", self._unwatched)
        self._hook(mx.gluon.Block, "__init__", self._construct_block)
        self._hook(mx.executor.Executor, "forward", self._step)
        self._hook(mx.gluon.Trainer, "step", self._step)
        self._hook(mx.mod.Module, "__init__", self._construct_module)
        self._hook(mx.mod.BaseModule, "fit", self._fit)
        self._hook(mx.model.FeedForward, "fit", self._fit_briefly)
        self._hook(mx.operator, "register", _register_unmarked)
        self._hook(mx.context.Context, "__init__", _on_the_cpu)

    def _hook(self, owner, name, hook, renamed=False):
        # type: (Any, str, Callable[..., Any], bool) -> None
        def when_active(original, *args, **kwargs):
            # type: (Callable[..., Any], *Any, **Any) -> Any
            if self.recorder.active:
                return hook(original, *args, **kwargs)
            return original(*args, **kwargs)

        around(owner, name, when_active, () if isinstance(owner, type) else _PACKAGES, renamed)

    def _unwatched(self, original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        """For symbols that are no part of the model, as the one that tells Gluon a shape."""
        self.recorder.active = False
        try:
            return original(*args, **kwargs)
        finally:
            self.recorder.active = True

    def _access(self, name, origin, make, **fields):
        # type: (str, str, Callable[[str], Any], **Any) -> tuple[Any, bool]
        """Returns the variable, and whether the intervention has put another in its place."""
        recorder = self.recorder
        path = recorder.path(with_arguments=True)
        key = recorder.key(path, name)
        found = self.by_key.get(recorder.plan["share"].get(key, ""))
        actual = recorder.plan["create"].get(key, name)
        fields.update(key=key, path=path, name=name, origin=origin)
        if found:
            fields.update(outcome="reused", variable=found[1]["variable"])
        access = recorder.access(**fields)
        self.by_key[key] = found or (make(actual), access)
        variable = self.by_key[key][0]
        if origin == "gluon":
            self.parameters.setdefault(id(variable), (variable, access))
        elif not found:
            self._mark(variable, access["time"])
        return variable, bool(found) or actual != name

    def _mark(self, symbol, node):
        # type: (Any, int) -> None
        symbol._set_attr(**{MARK: str(node)})
        self.symbols[node] = symbol

    def _declare(self, original, name, *args, **kwargs):
        # type: (Callable[..., Any], str, *Any, **Any) -> Any
        library = self.recorder.position.split()[1]
        if any("gluon" in frame.f_globals.get("__name__", "") for frame in library):
            symbol = original(name, *args, **kwargs)
            self._mark(symbol, self.recorder.node("op"))
            return symbol
        fields = {"api": "Variable"}  # type: dict[str, Any]
        cell = next((f.f_locals["self"] for f in library if f.f_code.co_name == "__init__"), None)
        if id(cell) in self.cells.made:
            fields = {"api": "rnn." + type(cell).__name__, "owner": self.cells.made[id(cell)][1]}
        origin = "cell" if "owner" in fields else "explicit"
        return self._access(name, origin, lambda n: original(n, *args, **kwargs), **fields)[0]

    def _operate(self, original, handle, args, inputs, keys, values, name, *rest):
        # type: (Callable[..., Any], Any, Any, Any, Any, Any, str, *Any) -> Any
        result = original(handle, args, inputs, keys, values, name, *rest)
        library = self.recorder.position.split()[1]
        operator, replaced = library[-1].f_code.co_name, {}
        children = (result[0] if isinstance(result, list) else result).get_children()
        for child in outputs_of(children) if children is not None else ():
            if (
                child.attr(MARK) is None
                and child.name.startswith(name + "_")
                and child.get_children() is None
            ):
                role = child.name[len(name) + 1 :]
                variable, is_other = self._access(
                    child.name,
                    "implicit",
                    lambda n, c=child: c if n == c.name else self._variable(n, attr=c.list_attr()),  # type: ignore[misc]
                    api=operator,
                    role=role,
                    numbered=_is_counted(name, operator.lower()),
                    trainable=role not in ("label", "moving_mean", "moving_var"),
                )
                replaced[role] = (variable, is_other)
        if any(is_other for _, is_other in replaced.values()):
            given = dict(inputs or {}, **{role: pair[0] for role, pair in replaced.items()})
            result = original(handle, args, given, keys, values, name, *rest)
        in_cell = api_of(library).startswith("mxnet.rnn")
        node = self.recorder.node("rnn" if in_cell else "", api="mxnet." + operator)
        self._mark(result[0] if isinstance(result, list) else result, node)
        self.recorder.pace.operations += 1
        return result

    def _group(self, original, symbols, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        group = original(symbols, *args, **kwargs)
        marks = [member.attr(MARK) for member in outputs_of(group)]
        self.recorder.node("output", inputs=[int(mark) for mark in marks if mark])
        return group

    def _load(self, original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        """Loading makes new nodes, whatever marks they were saved with."""
        loaded = original(*args, **kwargs)
        content, recorder = described(loaded), self.recorder
        path, accesses = recorder.path(with_arguments=True), []
        for node in content["nodes"]:
            if node["op"] == "null":
                key = recorder.key(path, node["name"])
                accesses.append(
                    recorder.access(key=key, path=path, name=node["name"], origin="loaded")
                )
                mark = accesses[-1]["time"]
            else:
                mark = recorder.node("", path, api="mxnet." + node["op"])
            node["attr"][MARK] = str(mark)
        loaded = self._unwatched(self.mx.sym.load_json, json.dumps(content))
        for inner in outputs_of(loaded.get_internals()):
            self.symbols.setdefault(int(inner.attr(MARK)), inner)
        for access in (a for a in accesses if a["time"] in self.symbols):
            self.by_key[access["key"]] = (self.symbols[access["time"]], access)
        return loaded

    def _bind(self, original, symbol, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        arrays = kwargs.get("args", args[1] if len(args) > 1 else None)
        if isinstance(arrays, list):
            arrays = dict(zip(symbol.list_arguments(), arrays))
        given = dict(kwargs, **(arrays if isinstance(arrays, dict) else {}))
        shapes = {name: getattr(value, "shape", value) for name, value in given.items()}
        shapes = {name: shape for name, shape in shapes.items() if isinstance(shape, tuple)}
        if shapes and len(self.bound) < 50:
            self.bound.append((symbol, shapes))
            self._expect(sorted(shapes) if set(shapes) - set(symbol.list_inputs()) else ())
        return original(symbol, *args, **kwargs)

    def _construct_module(self, original, module, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> None
        for listed in (kwargs.get("data_names"), kwargs.get("label_names")):
            self._expect(listed if isinstance(listed, (list, tuple)) else ())
        original(module, *args, **kwargs)

    def _expect(self, names):
        # type: (Any) -> None
        for name in names:
            self.recorder.node("fed", label=str(name))

    def _construct_block(self, original, block, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> None
        self.blocks.append(block)
        original(block, *args, **kwargs)

    def _parameter(self, original, table, name, **options):
        # type: (Callable[..., Any], Any, str, **Any) -> Any
        if table._get_impl(table.prefix + name) is not None:
            return original(table, name, **options)
        api = "gluon." + api_of(self.recorder.position.split()[1]).rpartition(".")[2]
        fields = {"api": api, "owner": self.recorder.path(), "trainable": "running" not in name}
        make = lambda actual: self.mx.gluon.Parameter(actual, **options)  # noqa: E731
        parameter = self._access(table.prefix + name, "gluon", make, **fields)[0]
        table._params[parameter.name] = parameter
        return parameter

    def _step(self, original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        self.recorder.pace.note_run()
        return original(*args, **kwargs)

    def _fit(self, original, module, train_data, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, *Any, **Any) -> Any
        """Train the last epoch only, on a few batches: its number names the checkpoint."""
        if kwargs.get("num_epoch") and len(args) < 14:
            kwargs["begin_epoch"] = kwargs["num_epoch"] - 1
        return original(module, _FewBatches(train_data), *args, **kwargs)

    def _fit_briefly(self, original, model, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        model.epoch_size, model.begin_epoch = _FIT_BATCHES, (model.num_epoch or 1) - 1
        return original(model, *args, **kwargs)

    def export(self):
        # type: () -> list[Graph]
        for block in self.blocks:
            held = [self.parameters.get(id(p)) for p in _parameters_in(block)]
            self.recorder.node("block", 0, [pair[1]["variable"] for pair in held if pair])
        if not self.symbols and not self.parameters:
            return []
        return [
            export.export(self.recorder, self.symbols, self.bound, list(self.parameters.values()))
        ]

    def measure(self, number, access):
        # type: (int, Measure) -> Measurement
        return measure.measure(self.symbols, access)


def _register_unmarked(original, name):
    # type: (Callable[..., Any], str) -> Callable[[Any], Any]
    """MXNet hands every attribute of a custom operator to its constructor, and our mark is one."""

    def construct(original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> None
        kwargs.pop(MARK, None)
        original(*args, **kwargs)

    def register(kind):
        # type: (Any) -> Any
        around(kind, "__init__", construct)
        return original(name)(kind)

    return register


def _on_the_cpu(original, context, device_type, device_id=0):
    # type: (Callable[..., Any], Any, Any, int) -> None
    """A build has no GPU."""
    original(context, "cpu" if device_type == "gpu" else device_type, device_id)


def _is_counted(name, hint):
    # type: (str, str) -> bool
    return name.endswith("{}{}".format(hint, name_manager()._counter.get(hint, 0) - 1))


def _parameters_in(block):
    # type: (Any) -> list[Any]
    children = getattr(block, "_children", [])
    children = children.values() if isinstance(children, dict) else children  # a list before 1.2
    own = list(block._params.values()) if hasattr(block, "_params") else []
    return own + [parameter for child in children for parameter in _parameters_in(child)]
