"""Runs a program without the probe and lists its parameters. Python 2.7 runs this too."""

import json
import os
import sys


def source_of(entry):
    with open(entry, "rb") as stream:
        text = stream.read()
    if not entry.endswith(".ipynb"):
        return text
    cells = [c for c in json.loads(text.decode("utf-8"))["cells"] if c["cell_type"] == "code"]
    lines = "\n".join("".join(cell["source"]) for cell in cells).split("\n")
    return "\n".join(line for line in lines if line.strip()[:1] not in ("%", "!"))


def main(entry, result):
    graphs, texts = [], [source_of(entry) if entry.endswith("b") else ""]
    for folder, _, files in os.walk("."):
        texts += [repr(source_of(os.path.join(folder, f))) for f in files if f.endswith(".py")]
    if "mxnet" not in "".join(texts):
        import tensorflow

        collect = tensorflow.Graph.add_to_collection

        def watch(graph, key, value):
            if key == "variables":
                graphs.append(graph)
            collect(graph, key, value)

        tensorflow.Graph.add_to_collection = watch
    module = type(sys)("__main__")
    module.__file__, module.runner = entry, sys.modules["__main__"]
    sys.modules["__main__"], sys.argv[:] = module, [entry]
    sys.path[0] = os.path.dirname(os.path.abspath(entry))
    try:
        eval(compile(source_of(entry), entry, "exec"), vars(module))
    except SystemExit as stop:
        if stop.code:
            raise
    if graphs:
        found = [[v.op.name, v.shape.as_list()] for v in graphs[-1].get_collection("variables")]
    else:
        found = [[name, None] for name in module.net.list_inputs()]
    with open(result, "w") as stream:
        json.dump(found, stream)


main(*sys.argv[1:])
