"""Which functions can reach a variable, judged by the names that they call.

It reads text, not trees, because it covers every file and must be quick. It may say yes
too often; a wrong no costs only a missed finding in code that no script reaches.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from rewrite.tables import mxnet, tensorflow

_DEFINITION = re.compile(r"^([ \t]*)(?:def|class)[ \t]+(\w+)", re.MULTILINE)
_IMPORTED = re.compile(
    r"^from (?!os|typing|collections|__future__|math|six)[\w.]+ import (.*)", re.MULTILINE
)
_CALLED = re.compile(r"\b(\w+)\(")
_SEEDS = {
    *(row.rpartition(".")[2] for row in (*tensorflow.LAYERS, *tensorflow.KERAS_LAYERS)),
    *(*tensorflow.CELLS, *tensorflow.WRAPPERS, *tensorflow.RNNS, "MultiRNNCell", "_linear"),
    *("get_variable", "variable_scope", "reuse_variables", "reset_default_graph", "Variable"),
    *("var", "model_variable", *mxnet.OPERATORS, *mxnet.GLUON_LAYERS, "FusedRNNCell"),
} - {"relu", "relu6", "linear", "Softmax", "LeakyReLU"}


def reaching_variables(texts: Iterable[str]) -> tuple[frozenset[str], frozenset[str]]:
    """The names that can, and all the names that the texts define."""
    defined: set[str] = set()
    imported: set[str] = set()  # what is not among the texts may reach anything
    callers: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        pieces = _DEFINITION.split(text)
        imported.update(*(re.findall(r"\w+", names) for names in _IMPORTED.findall(text)))
        defined.update(pieces[2::3])
        open_definitions: list[tuple[int, str]] = []
        for indent, name, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            open_definitions = [d for d in open_definitions if d[0] < len(indent)]
            open_definitions.append((len(indent), name))
            holders = [name for _, name in open_definitions if not name.startswith("__")]
            for called in set(_CALLED.findall(body)):
                callers[called].update(holders)
    pending = [*_SEEDS, *(imported - defined)]
    found = set(pending)
    while pending:
        new = callers.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return frozenset(found), frozenset(defined)
