"""Runs a program with no probe, and prints who shares what. Python 3.7 runs this too."""

from __future__ import annotations

import json
import os
import runpy
import sys
from collections import Counter
from typing import Any


def tensorflow_sharing() -> list[Any]:
    """Each variable's shape, and how many operations read it."""
    variables = sys.modules["tensorflow"].global_variables()
    return sorted([v.shape.as_list(), len(v.value().consumers())] for v in variables)


def mxnet_sharing(net: Any) -> list[Any]:
    nodes = json.loads(net.tojson())["nodes"]
    readers = Counter(entry[0] for node in nodes for entry in node["inputs"])
    names = Counter(net.list_inputs())
    inputs = (n for n, node in enumerate(nodes) if node["op"] == "null")
    return sorted([names[nodes[n]["name"]], readers[n]] for n in inputs)


def keras_sharing(model: Any, batch: Any) -> list[Any]:
    """The weights that the model holds, and what it twice computes with values set by shape."""
    numpy = sys.modules["numpy"]
    shapes = [[list(weight.shape), bool(weight.trainable)] for weight in model.weights]
    for weight in (weight for weight in model.weights if "float" in str(weight.dtype)):
        weight.assign(numpy.random.RandomState(0).uniform(0.01, 0.2, tuple(weight.shape)))
    given = numpy.random.RandomState(0).uniform(-1, 1, batch.shape).astype(batch.dtype)
    outputs = [numpy.square(model(given)).sum() for _ in range(2)]
    return [sorted(shapes), [f"{output:.4g}" for output in outputs]]


def sharing_of(names: dict[str, Any]) -> list[Any]:
    if "batch" in names and "model" in names:
        return keras_sharing(names["model"], names["batch"])
    return mxnet_sharing(names["net"]) if "net" in names else tensorflow_sharing()


def main(program: str, watch: str = "") -> None:
    here, lines = os.getcwd(), set()

    def trace(frame: Any, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename.startswith(here) and frame.f_code.co_name != "<module>":
            lines.add((os.path.relpath(frame.f_code.co_filename), frame.f_lineno))
            return trace
        return None

    sys.path[0] = here
    sys.settrace(trace if watch else None)
    try:
        names = runpy.run_path(program, run_name="__main__")
        result = {"sharing": sharing_of(names), "lines": sorted(lines)}
    except Exception as error:
        result = {"error": str(error)[:400]}
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
