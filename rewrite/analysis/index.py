"""Which functions can reach a variable, judged by the names that they call.

It reads text, not trees, because it covers every file and must be quick. It may say yes
too often; a wrong no costs only a missed finding in code that no script reaches.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from rewrite.source.file import SourceFile
from rewrite.tables import fold, mxnet, tensorflow

_DEFINITION = re.compile(r"^([ \t]*)(?:def|class)[ \t]+(\w+)", re.MULTILINE)
_CALLED_BACKWARDS = re.compile(r"\((\w+)")
_REPEATS = re.compile(
    r"\b(?:for|while|map|MultiRNNCell|\w*bidirectional\w*|reuse_variables)\b|\] ?\*"
)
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
        "add_weight",
        *fold.LAYERS,
        "apply_gradients",
        "update_state",
    ),
} - {"relu", "relu6", "linear", "Softmax", "LeakyReLU"}


def _callers(file: SourceFile) -> dict[str, set[str]]:
    """For each name that is called, the functions and classes around the calls."""
    if "callers" not in file.derived:
        callers = file.derived["callers"] = defaultdict(set)
        pieces = _DEFINITION.split(file.text)
        open_definitions: list[tuple[int, str]] = []
        for indent, name, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            open_definitions = [d for d in open_definitions if d[0] < len(indent)]
            open_definitions.append((len(indent), name))
            holders = [name for _, name in open_definitions if not name.startswith("__")]
            for called in set(called_in(body)):
                callers[called].update(holders)
    return file.derived["callers"]  # type: ignore[no-any-return]


def called_in(text: str) -> list[str]:
    """Backwards, the search can jump from one parenthesis to the next."""
    return [name[::-1] for name in _CALLED_BACKWARDS.findall(text[::-1])]


def reaching_variables(files: Iterable[SourceFile]) -> frozenset[str]:
    tables = [_callers(file) for file in files]
    found, new = set(_SEEDS), _SEEDS
    while new:
        new = {
            n for table in tables for called in table.keys() & new for n in table[called]
        } - found
        found |= new
    return frozenset(found)


def may_hold_a_fault(body: str, reaches: Callable[[str], bool], is_rerun: bool) -> bool:
    """Paths can part only in a function that reaches variables twice, in a loop, or each
    time that the framework runs it.
    """
    calls = [name for name in called_in(body) if reaches(name) and name not in _OPENERS]
    if is_rerun and _SEEDS.intersection(calls):
        return True
    return len(calls) > 1 or (bool(calls) and bool(_REPEATS.search(body)))
