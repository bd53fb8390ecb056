"""Lists a checkpoint's tensors, or writes a new checkpoint from them by a plan."""

import hashlib
import importlib
import json
import sys

from .compat import import_mxnet
from .failures import first_line
from .server import native

MYPY = False
if MYPY:
    from typing import Any


class _Tensorflow(object):
    def __init__(self):
        # type: () -> None
        root = importlib.import_module("tensorflow")
        self.tf = getattr(getattr(root, "compat", None), "v1", root)

    def read(self, prefix):
        # type: (str) -> dict[str, Any]
        reader = self.tf.train.NewCheckpointReader(prefix)
        return {key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map()}

    def write(self, prefix, tensors):
        # type: (str, dict[str, Any]) -> None
        """The values are fed, because a graph holds no more than 2 GB."""
        tf, keys = self.tf, sorted(tensors)
        save = importlib.import_module("tensorflow.python.ops.gen_io_ops").save_v2
        with tf.Graph().as_default(), tf.Session() as session:
            inputs = [tf.placeholder(tf.as_dtype(tensors[key].dtype)) for key in keys]
            values = dict(zip(inputs, (tensors[key] for key in keys)))
            session.run(save(prefix, keys, [""] * len(keys), inputs), values)


class _Mxnet(object):
    def __init__(self):
        # type: () -> None
        import_mxnet()
        self.arrays = sys.modules["mxnet"].nd

    def read(self, path):
        # type: (str) -> dict[str, Any]
        loaded = self.arrays.load(path)
        if not isinstance(loaded, dict):
            raise ValueError("its arrays have no names")
        if any(array.stype != "default" for array in loaded.values()):
            raise ValueError("it holds sparse arrays")
        return {key: array.asnumpy() for key, array in loaded.items()}

    def write(self, path, tensors):
        # type: (str, dict[str, Any]) -> None
        self.arrays.save(path, {k: self.arrays.array(v, dtype=v.dtype) for k, v in tensors.items()})


def _do(job, files):
    # type: (dict[str, Any], Any) -> Any
    numpy = importlib.import_module("numpy")
    old = {key: numpy.asarray(value) for key, value in files.read(job["old"]).items()}
    if "plan" not in job:
        return {k: [v.shape, hashlib.sha1(v.tobytes()).hexdigest()] for k, v in old.items()}
    new = {}
    for key, sources in job["plan"].items():
        first = old[sources[0]]
        mean = len(sources) > 1 and numpy.mean([old[source] for source in sources], 0)
        new[key] = first if mean is False else numpy.asarray(mean, first.dtype)
    return files.write(job["new"], new)


def main():
    # type: () -> None
    job, stage = native(json.loads(sys.stdin.read())), "absent"
    try:
        files = _Mxnet() if job["framework"] == "mxnet" else _Tensorflow()
        stage = "error"
        answer = {"result": _do(job, files)}
    except Exception as error:
        answer = {stage: first_line(error)}
    sys.stdout.write("\n" + json.dumps(answer) + "\n")
