"""Runs programs without the probe and lists their parameters. Python 2.7 runs this too.

It imports the modules that its arguments name, and then forks for each line of its input.
"""

import json
import os
import sys
import traceback


def source_of(entry):
    with open(entry, "rb") as stream:
        text = stream.read()
    if not entry.endswith(".ipynb"):
        return text
    cells = [c for c in json.loads(text.decode("utf-8"))["cells"] if c["cell_type"] == "code"]
    lines = "\n".join("".join(cell["source"]) for cell in cells).split("\n")
    return "\n".join(line for line in lines if line.strip()[:1] not in ("%", "!"))


def watch_tensorflow(graphs, eager):
    tensorflow = sys.modules["tensorflow"]
    collect = tensorflow.Graph.add_to_collection
    is_eager = getattr(getattr(tensorflow, "compat", None), "v1", None)
    is_eager = getattr(is_eager, "executing_eagerly_outside_functions", bool)

    def watch(graph, key, value):
        if key == "variables" and not is_eager():
            graphs.append(graph)
        collect(graph, key, value)

    tensorflow.Graph.add_to_collection = watch
    if tensorflow.__version__ >= "2":
        base = sys.modules["tensorflow.python.ops.resource_variable_ops"].BaseResourceVariable
        construct = base.__init__

        def note(variable, **options):
            construct(variable, **options)
            if variable.trainable and "Unread" not in type(variable).__name__:
                eager.append([None, variable.shape.as_list()])

        base.__init__ = note


def parameters(entry):
    graphs, eager = [], []
    if "tensorflow" in sys.modules:
        watch_tensorflow(graphs, eager)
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
        return [[v.op.name, v.shape.as_list()] for v in graphs[-1].get_collection("variables")]
    inputs = getattr(vars(module).get("net"), "list_inputs", list)()  # Gluon leaves no symbol
    return eager or [[name, None] for name in inputs]


def run(folder, entry):
    os.chdir(folder)
    os.dup2(os.open("../stdout", os.O_WRONLY | os.O_CREAT), 1)
    try:
        result = {"error": None, "parameters": parameters(entry)}
    except BaseException:
        result = {"error": traceback.format_exc()[-600:]}
    with open("../seen.json", "w") as stream:
        json.dump(result, stream)
    sys.stdout.flush()
    os._exit(0)


for name in sys.argv[1:]:
    __import__(name)
for line in iter(sys.stdin.readline, ""):
    if os.fork() == 0:
        run(*map(str, json.loads(line)))
    os.wait()
    os.write(1, b"done\n")
