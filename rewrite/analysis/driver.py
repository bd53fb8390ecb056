"""Writes a short program that calls the function holding a fault, as the analysis saw it called."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rewrite.analysis.callbacks import runs_repeatedly
from rewrite.analysis.classes import Class, Instance
from rewrite.analysis.entry_points import trace_of
from rewrite.analysis.external import External
from rewrite.analysis.functions import Function
from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.summaries import items_of
from rewrite.analysis.values import Record, Seq, Table, Unknown, is_constant
from rewrite.model.fault import Violation
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import MXNET, CallPath, Origin

_GUESSED_SIZE = 4
_OPTIONAL = re.compile(r"(regulari[sz]er|constraint)(_fn)?$")  # a layer takes them, but not as data
_RANKS = {"conv3d": 5, "conv2d": 4, "convolution": 4, "Conv2D": 4, "conv1d": 3, "rnn": 3}
_HEADER = '''"""Builds the graph of {name}. Pass this file to `reusefix fix --run`."""
import argparse
import collections
import importlib
import sys

{framework}

sys.path[:0] = {paths!r}
'''
_MADE_UP = "__rf_made_up__"  # the probe's maker of stand-ins
_EAGER = "import tensorflow as tf"
_TENSORFLOW = """import tensorflow

tf = getattr(getattr(tensorflow, "compat", None), "v1", tensorflow)
getattr(tf, "disable_eager_execution", bool)()"""


class Driver(NamedTuple):
    """`guesses` are the arguments whose values the analysis could not work out.

    `text` has a plain guess for each, for the user to correct, and `unaided` a stand-in.
    """

    name: str
    text: str
    unaided: str
    guesses: tuple[str, ...]


def drivers(m: Interpreter, violation: Violation, root: str) -> Iterator[Driver]:
    """From the innermost function that holds the whole fault, outwards."""
    shared = violation.holder
    for depth in reversed(range(len(shared) + 1)):
        if not _is_run_by_its_constructor(m, shared[:depth]):
            yield from driver_for(m, violation, root, shared[:depth])


def _is_run_by_its_constructor(m: Interpreter, path: CallPath) -> bool:
    """To construct the object and then call the method would build the model twice."""
    calls = m.record.calls
    receiver = calls[path][1].get("self") if path in calls else None
    outer = (calls[path[:depth]] for depth in range(len(path)) if path[:depth] in calls)
    constructed = (given.get("self") for function, given in outer if function.name == "__init__")
    return isinstance(receiver, Instance) and any(one is receiver for one in constructed)


def driver_for(m: Interpreter, violation: Violation, root: str, path: CallPath) -> Iterator[Driver]:
    """The driver of the function that was entered at `path`, if one can be written."""
    writers = [_Writer(m, violation, root, is_unaided) for is_unaided in (False, True)]
    texts = [writer.program(path) for writer in writers if path in m.record.calls]
    if texts and texts[0] and texts[1]:
        function = m.record.calls[path][0]
        owner = function.owner.node.name if function.owner else ""
        name = owner if function.name == "__init__" else f"{owner}.{function.name}".lstrip(".")
        assumed = () if m.is_script else m.overrides.items()
        name += f"({', '.join(f'{key}={value!r}' for key, value in assumed)})"
        yield Driver(name, texts[0], texts[1], tuple(dict.fromkeys(writers[0].guesses)))


class _Writer:
    def __init__(self, m: Interpreter, violation: Violation, root: str, is_unaided: bool) -> None:
        self.m, self.violation, self.is_unaided = m, violation, is_unaided
        self.flow = Flow(trace_of(m))
        self.folders = {root}
        self.guesses: list[str] = []
        self.setup = ""
        self.constructing: set[Instance] = set()
        is_keras = any(access.origin is Origin.OBJECT for access in violation.accesses)
        is_keras |= any(use.role == "update" for use in violation.cells)
        self.is_eager = is_keras or violation.is_eager

    def program(self, path: CallPath) -> str | None:
        function, given = self.m.record.calls[path]
        call = self._call(function, given)
        tensorflow = _EAGER if self.is_eager else _TENSORFLOW
        framework = "import mxnet as mx" if self.violation.framework == MXNET else tensorflow
        header = _HEADER.format(
            name=f"{function.name}()", framework=framework, paths=sorted(self.folders)
        )
        times = (
            2
            if runs_repeatedly(function.node, self.m.project.workspace.file(function.env.file))
            else 1
        )
        return call and header + self.setup + f"result = {call}\n" * times

    def _call(self, function: Function, given: dict[str, Any]) -> str | None:
        if function.env.outer is not None or function.name == "<lambda>":
            return None  # a nested function cannot be reached from outside
        names = function.names[bool(function.owner) and function.binding != "static" :]
        receiver = given.get(function.names[0]) if function.names else None
        if not function.owner:
            target: str | None = self._global(function.env.file, function.name)
        elif isinstance(receiver, Instance) and function.name != "__init__":
            is_layer = self.is_eager and function.name == "call"  # Keras has to build it first
            made = self._instance(receiver)
            self.setup = f"instance = {made}\n"  # a tf.function does not keep its object alive
            target = made and ("instance" if is_layer else f"instance.{function.name}")
        else:
            owner = self._global(function.env.file, function.owner.node.name)
            target = owner if function.name == "__init__" else f"{owner}.{function.name}"
        wanted = [n for n in names if given[n] is not function.defaults.get(n, self)]
        if (rest := function.node.args.kwarg) and given[rest.arg].entries:
            wanted.append(rest.arg)
        lines = []
        for name in wanted:
            known = len(self.guesses)
            value = self._value(given[name], name)
            is_input = function.name == "call" and name in names[:1]
            keyword = "" if is_input else f"{name}=" if name in names else "**"
            lines.append(
                f"    {keyword}{value},"
                + ("  # a guess: check it" if len(self.guesses) > known else "")
            )
        return target and "\n".join([f"{target}(", *lines, ")"])

    def _global(self, file: str, name: str) -> str:
        folder, parts = os.path.dirname(file), [os.path.splitext(os.path.basename(file))[0]]
        while os.path.isfile(os.path.join(folder, "__init__.py")):
            folder, package = os.path.split(folder)
            parts.insert(0, package)
        self.folders.add(folder)
        module = ".".join(parts).removesuffix(".__init__")
        return f"importlib.import_module({module!r}).{name}"

    def _instance(self, instance: Instance) -> str | None:
        if instance in self.constructing:
            return None
        self.constructing.add(instance)
        for function, given in (*self.m.record.calls.values(), *self.m.record.constructions):
            if function.name == "__init__" and given.get(function.names[0]) is instance:
                return self._call(function, given)
        methods = (m for m in instance.of.attributes.values() if isinstance(m, Function))
        return next((self._global(m.env.file, instance.of.node.name) + "()" for m in methods), None)

    def _value(self, value: Any, name: str) -> str:
        if is_constant(value):
            return repr(value)
        if isinstance(value, Seq | Table) and value.truth() is None and not items_of(value):
            return self._unknown(Unknown(), name)
        if isinstance(value, Seq):
            items = "".join(f"{self._value(item, name)}, " for item in value.items)
            if value.fields:
                return f"collections.namedtuple('Fields', {value.fields!r})({items})"
            return f"({items})" if value.kind == "tuple" else f"[{items}]"
        if isinstance(value, Table):
            return (
                "{"
                + ", ".join(
                    f"{k!r}: {self._value(v, k)}"
                    for k, v in value.entries.items()
                    if is_constant(k)
                )
                + "}"
            )
        if isinstance(value, Record):
            known, options = len(self.guesses), value.rest.known() | value.attributes
            text = self._namespace(options)
            if self.guesses[known:]:
                self.guesses[known:] = [f"parts of {name}"]
            return text
        if isinstance(value, External) and value.dotted.startswith("tensorflow."):
            return "tf." + value.dotted.removeprefix("tensorflow.").removeprefix("compat.v1.")
        if isinstance(value, Instance) and (made := self._instance(value)):
            return made
        if isinstance(value, Function) and not value.owner and value.env.outer is None:
            return self._global(value.env.file, value.name)
        if isinstance(value, Class):
            methods = [m for m in value.attributes.values() if isinstance(m, Function)]
            if methods:
                return self._global(methods[0].env.file, value.node.name)
        return self._unknown(value, name)

    def _namespace(self, fields: dict[str, Any]) -> str:
        items = ", ".join(f"{key!r}: {self._value(value, key)}" for key, value in fields.items())
        return f"argparse.Namespace(**{{{items}}})"

    def _unknown(self, value: Any, name: str) -> str:
        parts = (value.attributes or {}) if isinstance(value, Unknown) else {}
        if "declared" in parts and parts["declared"][0].endswith("placeholder"):
            args = parts["declared"][1]
            given = (
                self._value(args.get(key, n), name) for n, key in enumerate(("dtype", "shape"))
            )
            return f"tf.placeholder({', '.join(given)})"
        is_optional = _OPTIONAL.search(str(name))
        readers = [] if is_optional else self._readers(value)
        if readers and self.violation.framework == MXNET:
            return f"mx.sym.Variable({name!r})"
        fields = {
            k: v for k, v in parts.items() if isinstance(k, str) and k not in ("shape", "get_shape")
        }
        is_object = bool(fields) and not value.is_tensor
        self.guesses.append(name)
        if self.is_unaided and (is_object or not readers):
            return f"{_MADE_UP}({name!r})"
        if is_object:
            return self._namespace(fields)
        if not readers:
            is_text = type(value) is str or (isinstance(value, Unknown) and value.token != "")
            return "None" if is_optional else repr(name) if is_text else str(_GUESSED_SIZE)
        if NodeKind.LOOKUP in self.flow.kinds(readers[:1]):
            return self._tensor("tf.int32", f"[2, {_GUESSED_SIZE}]")
        paths = [self.flow.nodes[node].path for node in readers]
        apis = [r.api for path in paths for r in self.flow.trace.accesses if r.path == path]
        apis = [api for api in apis if "norm" not in api.lower()]  # those take any rank
        rank = next((rank for api in apis[:1] for word, rank in _RANKS.items() if word in api), 2)
        made_up = f"[2] + list({_MADE_UP}({name!r}, {rank - 1}).shape)"
        plain = str([2] + [_GUESSED_SIZE] * (rank - 1))
        return self._tensor("tf.float32", made_up if self.is_unaided else plain)

    def _tensor(self, dtype: str, shape: str) -> str:
        return (
            f"tf.ones({shape}, {dtype})" if self.is_eager else f"tf.placeholder({dtype}, {shape})"
        )

    def _readers(self, value: Any) -> list[int]:
        """The operations that take the value as their data; a size is no first argument."""
        start = self.m.flow([value])
        if not start:
            return []
        nodes = self.flow.nodes
        direct = [n for n in self.flow.consumers[start[0]] if self._takes_as_data(n, start[0])]
        if not value.is_tensor and not any(
            nodes[n].kind != NodeKind.MAYBE or self.flow.consumers[n] for n in direct
        ):
            return []
        layers = sorted(
            n
            for n in self.flow.below(direct)
            if nodes[n].kind in (NodeKind.LAYER, NodeKind.RNN, NodeKind.LOOKUP)
        )
        return layers or direct or list(start)

    def _takes_as_data(self, reader: int, source: int) -> bool:
        """`5 * size` is as much a size as `size` is, so its own readers tell."""
        node = self.flow.nodes[reader]
        is_called = node.path and node.path[-1].kind == StepKind.CALL
        is_operator = not is_called or node.path in self.m.record.calls
        if is_operator and node.inputs == (source,):
            return any(self._takes_as_data(n, reader) for n in self.flow.consumers[reader])
        return node.inputs[0] == source or node.kind == NodeKind.LOOKUP
