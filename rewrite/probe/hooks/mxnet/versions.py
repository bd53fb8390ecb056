"""The parts of MXNet that differ between its versions, from 0.11 to 1.9."""

from __future__ import absolute_import

import json
import sys

MYPY = False
if MYPY:
    from typing import Any


def symbol_module(name):
    # type: (str) -> Any
    """Before 0.12, the package `mxnet.symbol` was one module."""
    return sys.modules.get("mxnet.symbol." + name) or sys.modules["mxnet.symbol"]


def outputs_of(symbol):
    # type: (Any) -> list[Any]
    """A symbol has had a length since 1.1. Before, it has to list the names of its outputs."""
    count = len(symbol) if hasattr(symbol, "__len__") else len(symbol.list_outputs())
    return [symbol[index] for index in range(count)]


def described(symbol):
    # type: (Any) -> dict[str, Any]
    """Its JSON. Every version reads a node's attributes from `attr`, and 1.0 on write `attrs`."""
    content = json.loads(symbol.tojson())  # type: dict[str, Any]
    for node in content["nodes"]:
        node["attr"] = node.pop("attrs", None) or node.get("attr", {})
    return content


def name_manager():
    # type: () -> Any
    """Each thread has had its own since 1.3."""
    managers = sys.modules["mxnet.name"].NameManager
    return managers._current.value if hasattr(managers, "_current") else managers.current
