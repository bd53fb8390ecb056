"""How CPU time and memory grow when a generated project is made ten times as large."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import BIN, FAULT

SMALL, LARGE = 50, 500
TF, MX = "import tensorflow as tf\n", "import mxnet as mx\n"
INPUT = "x = tf.placeholder(tf.float32, [None, 3])\n"
CHECK = ("check", "--no-cache", "--format")
MODES = {
    **{name: (*CHECK, name) for name in ("full", "concise", "json", "sarif", "github")},
    "fix": ("fix", "--diff", "--no-verify"),
}
Files = dict[str, str]


def lines(template: str, count: int) -> str:
    return "".join(template.format(number, number + 1) for number in range(count))


def findings_in_one_file(count: int) -> Files:
    return {"main.py": TF + lines(FAULT, count)}


def findings_in_a_file_each(count: int) -> Files:
    return {f"model{n}.py": TF + FAULT.format(n) for n in range(count)}


def call_sites_of_one_fault(count: int) -> Files:
    helper = "def embed(x):\n    return tf.layers.dense(x, 2, name='embed')\n"
    calls = lines("y{0} = embed(tf.random_normal([1, 3])) - embed(x)\n", count)
    return {"main.py": TF + helper + INPUT + calls}


def scripts_on_one_library(count: int) -> Files:
    script = f"{TF}from library import embed0\n{INPUT}gap = embed0(x) - embed0(x + 1)\n"
    library = TF + FAULT.format(0).rpartition("gap")[0]
    return {"library.py": library} | {f"run{n}.py": script for n in range(count)}


def chain_of_imports(count: int) -> Files:
    module = TF + "import part{1}\nw = tf.get_variable('w{0}', [3])\n"
    return {f"part{n}.py": module.format(n, n + 1) for n in range(count)}


def mxnet_names(count: int) -> Files:
    pair = (
        "net = mx.sym.FullyConnected(net, num_hidden=4, name='fc{0}')\n"
        "net = mx.sym.FullyConnected(net, num_hidden=8, name='fc{0}')\n"
    )
    return {"main.py": f"{MX}net = mx.sym.Variable('data')\n{lines(pair, count)}"}


def mxnet_twins(count: int) -> Files:
    twins = (
        "def tower{0}(x):\n    return mx.sym.FullyConnected(x, num_hidden=4, name='fc{0}')\n"
        "gap{0} = tower{0}(mx.sym.Variable('a{0}')) - tower{0}(mx.sym.Variable('b{0}'))\n"
    )
    return {
        "main.py": f"{MX}{lines(twins, count)}net = mx.sym.Group([{lines('gap{0}, ', count)}])\n"
    }


def keras_names(count: int) -> Files:
    pair = "y = tf.keras.layers.Dense(4, name='d{0}')(tf.keras.layers.Dense(8, name='d{0}')(y))\n"
    body = f"y = x = tf.keras.Input([3])\n{lines(pair, count)}model = tf.keras.Model(x, y)\n"
    return {"main.py": TF + body}


def stacked_cells(count: int) -> Files:
    stack = (
        "cell{0} = tf.nn.rnn_cell.GRUCell(3)\n"
        "stack{0} = tf.nn.rnn_cell.MultiRNNCell([cell{0}] * 2)\n"
        "y{0}, _ = tf.nn.dynamic_rnn(stack{0}, x, dtype=tf.float32, scope='rnn{0}')\n"
    )
    return {"main.py": f"{TF}x = tf.placeholder(tf.float32, [1, 2, 3])\n{lines(stack, count)}"}


SHAPES: tuple[Callable[[int], Files], ...] = (
    *(findings_in_one_file, findings_in_a_file_each, call_sites_of_one_fault),
    *(scripts_on_one_library, chain_of_imports, mxnet_names, mxnet_twins),
    *(keras_names, stacked_cells),
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(files: Files, arguments: tuple[str, ...]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        command, nowhere = [BIN / "reusefix", *arguments], subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=folder, stdout=nowhere, stderr=nowhere)
        _, status, used = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"reusefix {' '.join(arguments)} failed")
    return Cost(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def main() -> None:
    """Arguments name shapes or modes. Growth leaves out start-up: the cost at a size of one."""
    shapes = [shape for shape in SHAPES if shape.__name__ in sys.argv] or SHAPES
    modes = [mode for mode in MODES if mode in sys.argv] or MODES
    for shape in shapes:
        for mode in modes:
            one, small = (min(cost(shape(n), MODES[mode]) for _ in range(3)) for n in (1, SMALL))
            large = cost(shape(LARGE), MODES[mode])
            growth = (large.seconds - one.seconds) / max(small.seconds - one.seconds, 0.01)
            print(
                f"{shape.__name__:26}{mode:8}{small.seconds:6.2f} s{large.seconds:7.2f} s"
                f"{growth:6.0f} times{small.megabytes:6.0f} MB{large.megabytes:6.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
