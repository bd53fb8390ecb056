"""Which functions can reach a variable, judged by the names that they call.

It reads text, not trees, because it covers every file and must be quick. It may say yes
too often; a wrong no costs only a missed finding in code that no script reaches.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from rewrite.tables import mxnet, tensorflow

_DEFINITION = re.compile(r"^([ \t]*)(?:def|class)[ \t]+(\w+)", re.MULTILINE)
_CALLED = re.compile(r"\b(\w+)\(")
_REPEATS = re.compile(r"\b(?:for|while|map|MultiRNNCell|\w*bidirectional\w*|reuse_variables)\b")
_OPENERS = ("variable_scope", "add_argument")
_SEEDS = {
    *(row.rpartition(".")[2] for row in (*tensorflow.LAYERS, *tensorflow.KERAS_LAYERS)),
    *(*tensorflow.CELLS, *tensorflow.WRAPPERS, *tensorflow.RNNS, "MultiRNNCell", "_linear"),
    *("get_variable", "variable_scope", "reuse_variables", "reset_default_graph", "Variable"),
    *(
        "add_argument",
        "var",
        "model_variable",
        *mxnet.OPERATORS,
        *mxnet.GLUON_LAYERS,
        "FusedRNNCell",
    ),
} - {"relu", "relu6", "linear", "Softmax", "LeakyReLU"}


def reaching_variables(texts: Iterable[str]) -> frozenset[str]:
    callers: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        pieces = _DEFINITION.split(text)
        open_definitions: list[tuple[int, str]] = []
        for indent, name, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            open_definitions = [d for d in open_definitions if d[0] < len(indent)]
            open_definitions.append((len(indent), name))
            holders = [name for _, name in open_definitions if not name.startswith("__")]
            for called in set(_CALLED.findall(body)):
                callers[called].update(holders)
    pending = list(_SEEDS)
    found = set(pending)
    while pending:
        new = callers.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return frozenset(found)


def may_hold_a_fault(body: str, reaches: Callable[[str], bool]) -> bool:
    """Paths can part only in a function that reaches variables twice, or in a loop."""
    calls = [name for name in _CALLED.findall(body) if reaches(name) and name not in _OPENERS]
    return len(calls) > 1 or (bool(calls) and bool(_REPEATS.search(body)))
