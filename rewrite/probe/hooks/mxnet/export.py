"""Writes down all the symbols that a program made, as one graph."""

from __future__ import absolute_import

import functools
import json
import re
import sys

from ...mx_shapes import channels_after, declared_shapes
from ...recorder import Recorder
from .versions import described

MYPY = False
if MYPY:
    from typing import Any

    from ...protocol import Graph

MARK = "__reusefix__"
_MATTER = ("lr_mult", "wd_mult", "ctx_group", "init", "shape", "dtype", "storage_type", "layout")


def variable_marks(symbol):
    # type: (Any) -> list[int]
    """The ids of a symbol's variables, in the order of `list_inputs`."""
    nodes = described(symbol)["nodes"]
    return [int(n["attr"].get(MARK, -1)) for n in nodes if n["op"] == "null"]


def _detail(node):
    # type: (dict[str, Any]) -> str
    """An implicit variable also carries its operator's settings, which mean nothing to it."""
    attributes = {k: v for k, v in node["attr"].items() if k != MARK}
    if node["op"] == "null":
        inherited = {
            k: v for k, v in attributes.items() if k in ("lr_mult", "wd_mult", "ctx_group")
        }
        own = {k.strip("_"): v for k, v in attributes.items() if k.startswith("__")}
        attributes = {k: v for k, v in dict(inherited, **own).items() if k in _MATTER or k in own}
        attributes.pop("profiler_scope", None)
    return json.dumps(attributes, sort_keys=True)


def _shapes(bound):
    # type: (list[tuple[Any, dict[str, Any]]]) -> tuple[dict[int, Any], set[str]]
    """The shape of each variable node, and the names of those that are fed as data."""
    found, fed = {}, set()  # type: dict[int, Any], set[str]
    for symbol, given in bound:
        names, states = symbol.list_inputs(), set(symbol.list_auxiliary_states())
        if len(given) < len(set(symbol.list_arguments())):
            fed.update(given)
        try:
            arguments, _, auxiliary = symbol.infer_shape_partial(
                **{n: given[n] for n in given if n in names}
            )
        except Exception:
            continue
        pending = {False: list(arguments or ()), True: list(auxiliary or ())}
        for name, mark in zip(names, variable_marks(symbol)):
            shape = pending[name in states].pop(0) if pending[name in states] else None
            if shape and all(shape):
                found.setdefault(mark, [int(size) for size in shape])
    return found, fed


def _declared_shapes(nodes):
    # type: (list[dict[str, Any]]) -> dict[int, Any]
    """By the position of each variable: what its first reader asks for."""
    found = {}  # type: dict[int, Any]
    channels = {}  # type: dict[tuple[int, ...], int | None]
    for index, node in enumerate(nodes):
        setting = functools.partial(_setting, node["attr"])
        given = channels.get(tuple(node["inputs"][0][:2])) if node["inputs"] else None
        channels[index, 0] = channels_after(node["op"], setting, given)
        for entry, shape in zip(node["inputs"][1:], declared_shapes(node["op"], setting, given)):
            found.setdefault(entry[0], shape and list(shape))
    return found


def _setting(attributes, name, default):
    # type: (dict[str, str], str, Any) -> Any
    """MXNet keeps each as text."""
    if name not in attributes or name == "layout":
        return attributes.get(name, default)
    sizes = [int(size) for size in re.findall(r"\d+", attributes[name])]
    return sizes if name == "kernel" else next(iter(sizes), None)


def export(recorder, symbols, bound, parameters):
    # type: (Recorder, dict[int, Any], list[Any], list[tuple[Any, dict[str, Any]]]) -> Graph
    heads = [symbols[mark] for mark in sorted(symbols)]
    nodes = described(sys.modules["mxnet"].sym.Group(heads))["nodes"] if heads else []
    marks = [int(node["attr"].get(MARK, -1)) for node in nodes]
    (shapes, fed), accesses = _shapes(bound), {r["time"]: r for r in recorder.accesses}
    fed.update(node["label"] for node in recorder.nodes if node["kind"] == "fed")
    declared = _declared_shapes(nodes)
    rows, listed = [], []  # type: list[Any], list[Any]
    for node, mark in zip(nodes, marks):
        inputs = [entry[:2] for entry in node["inputs"]]
        if mark >= 0:
            recorder.nodes[mark]["inputs"] = [marks[n] for n, _ in inputs if 0 <= marks[n] < mark]
        is_variable = node["op"] == "null"
        if is_variable and mark in accesses:
            access = accesses[mark]
            access["shape"] = shapes.get(mark) or declared.get(len(rows))
            access["trainable"] = access.get("trainable", True) and node["name"] not in fed
            listed.append([node["name"], shapes.get(mark), access["trainable"], len(rows), mark])
        part = "variable" if is_variable else "model"
        rows.append([node["name"], node["op"], _detail(node), inputs, part, mark, not is_variable])
    for parameter, access in parameters:
        known = parameter.shape and all(size > 0 for size in parameter.shape)
        access["shape"] = (
            [int(n) if n > 0 else None for n in parameter.shape] if parameter.shape else None
        )
        detail = json.dumps(
            [parameter.lr_mult, parameter.wd_mult, parameter.grad_req, access["shape"]]
        )
        shape = access["shape"] if known else None
        listed.append([parameter.name, shape, access["trainable"], len(rows), access["time"]])
        rows.append([parameter.name, "Parameter", detail, [], "variable", access["time"], False])
    return {"id": 0, "operations": rows, "variables": listed, "seed": None}
