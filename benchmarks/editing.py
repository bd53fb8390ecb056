"""How soon diagnostics follow an edit in tensor2tensor, and whether memory grows."""

import ast
import asyncio
import random
import statistics
import time
from pathlib import Path

import psutil

from benchmarks.corpus import library
from tests.editor import Editor

EDITS = 1000
PAUSE_SECONDS = 0.1  # between the diagnostics and the next edit
FAULT = """

def two_layers(x):
  return tf.layers.dense(tf.layers.dense(x, 2, name="a"), 2, name="a")
"""


def near_a_thousand_lines(root: Path) -> list[Path]:
    files = (f for f in root.glob("tensor2tensor/models/**/*.py") if "_test" not in f.name)
    return sorted(files, key=lambda file: abs(file.read_text().count("\n") - 1000))[:3]


async def measure(root: Path, file: Path, edits: int) -> None:
    """Each edit changes a function, picked by its length; every other one adds a fault."""
    editor = await Editor(root).start("visual-studio-code")
    server, name = psutil.Process(editor.client._server.pid), str(file.relative_to(root))
    text, times, memory = file.read_text(), [], []
    lines, chance = text.splitlines(keepends=True), random.Random(0)
    functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    lengths = [(node.end_lineno or 0) - node.lineno for node in functions]
    editor.open(name)
    await editor.diagnostics(name, 0)
    for number in range(edits):
        place = chance.choices(functions, lengths)[0].body[-1]
        typed = " " * place.col_offset + f"typed = {number}\n"
        edited = "".join([*lines[: place.lineno - 1], typed, *lines[place.lineno - 1 :]])
        start = time.perf_counter()
        editor.type(name, edited + FAULT * (number % 2))
        await editor.diagnostics(name, number % 2)
        times.append(1000 * (time.perf_counter() - start))
        await asyncio.sleep(PAUSE_SECONDS)
        memory.append(server.memory_info().rss >> 20)
    await editor.stop()
    slow = statistics.quantiles(times, n=20)[-1]
    print(f"{name}, {text.count(chr(10))} lines, {edits} edits")
    print(f"  median {statistics.median(times):.0f} ms, 95th percentile {slow:.0f} ms")
    print("  MB after each tenth:", *memory[edits // 10 - 1 :: edits // 10], flush=True)


def main() -> None:
    root = library("tensor2tensor")
    for rank, file in enumerate(near_a_thousand_lines(root)):
        asyncio.run(measure(root, file, EDITS // 10 if rank else EDITS))


if __name__ == "__main__":
    main()
