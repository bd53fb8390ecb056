"""Which functions can reach a variable, judged by the names that they call.

It reads text, not trees, because it covers every file and must be quick. It may say yes
too often; a wrong no costs only a missed finding in code that no script reaches.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from rewrite.frameworks import fold, mxnet, tensorflow, tensorpack
from rewrite.source.file import SourceFile

_LOCAL = "."  # marks a nested function, which a call of that name elsewhere does not mean
_PROSE = re.compile(r'# .*|"""[^"]*+(?:"(?!"")[^"]*+)*+"""')
_DEFINITION = re.compile(r"\n([ \t]*+)(def|class)[ \t]+(\w+)")  # `^` is slower to search for
_CALLED_BACKWARDS = re.compile(r"\((\w++(?:\.(?:\w++\.)*+\w*+)?)")
_REPEATS = re.compile(
    r"\b(?:for|while|map|MultiRNNCell|\w*bidirectional\w*|reuse_variables)\b|\] ?\*"
)
_LIBRARIES = {"tf", "mx", "np", "numpy", "os", "sys", "re", "math", "inspect", "json", "random"}
_METHODS = {*dir(str), *dir(list), *dir(dict), "read", "write", "close"} - {"encode"}
_OPENERS = ("variable_scope",)
_SEEDS = {
    *(row.rpartition(".")[2] for row in (*tensorflow.LAYERS, *tensorflow.KERAS_LAYERS)),
    *(*tensorflow.CELLS, *tensorflow.WRAPPERS, *tensorflow.RNNS, "MultiRNNCell", "_linear"),
    *tensorflow.REPEATERS,
    *("get_variable", "variable_scope", "reuse_variables", "reset_default_graph", "Variable"),
    *(
        "var",
        "model_variable",
        *mxnet.OPERATORS,
        *mxnet.GLUON_LAYERS,
        "FusedRNNCell",
        "add_weight",
        *fold.LAYERS,
        *tensorpack.LAYERS,
        "apply_gradients",
        "minimize",
        "ExponentialMovingAverage",
        "eye",
        "crf_log_likelihood",
        "update_state",
    ),
} - {"relu", "relu6", "linear", "Softmax", "LeakyReLU"}


def _callers(file: SourceFile) -> dict[str, set[str]]:
    """For each name that is called, the functions and classes around the calls."""
    if "callers" not in file.derived:
        callers = file.derived["callers"] = defaultdict(set)
        pieces = _DEFINITION.split("\n" + _PROSE.sub("", file.text))
        around: list[tuple[int, str, str]] = []
        for indent, kind, name, body in zip(*(pieces[n::4] for n in range(1, 5)), strict=True):
            around = [d for d in around if d[0] < len(indent)]
            is_local = any(outer == "def" for _, outer, _ in around)
            around.append((len(indent), kind, (_LOCAL if is_local else "") + name))
            holders = [
                name for _, _, name in around if not name.removeprefix(_LOCAL).startswith("__")
            ]
            for called in set(called_in(body)):
                callers[called].update(holders)
                if is_local:  # it may mean a function beside it
                    callers[_LOCAL + called].update(holders)
    return file.derived["callers"]  # type: ignore[no-any-return]


def called_in(text: str) -> list[str]:
    """`tf.split` and `text.split` are not the project's `split`.

    Backwards, the search can jump from one parenthesis to the next.
    """
    return list(filter(None, map(_callee, _CALLED_BACKWARDS.findall(text[::-1]))))


@lru_cache(maxsize=2**14)
def _callee(backwards: str) -> str:
    """Empty for a function that is neither the project's nor makes a variable."""
    dotted = backwards[::-1]
    name = dotted if dotted in tensorflow.REPEATERS else dotted.rpartition(".")[2]
    is_method = name in _METHODS and "." in dotted and not dotted.startswith("self.")
    return "" if (is_method or is_foreign(dotted)) and name not in _SEEDS else name


def is_foreign(dotted: str) -> bool:
    owner, dot, _ = dotted.partition(".")
    return bool(dot) and owner in _LIBRARIES


class Reach(NamedTuple):
    """The names that reach a variable, and those that reach the definition of an option."""

    variables: frozenset[str]
    options: frozenset[str]


def reach_of(files: Iterable[SourceFile], known: Reach | None = None) -> Reach:
    """With `known`, the files are edited ones, whose new functions are added to it."""
    tables = [_callers(file) for file in files]
    variables, options = known or (_SEEDS, {"add_argument"})
    return Reach(_closure(tables, set(variables)), _closure(tables, set(options)))


def _closure(tables: list[dict[str, set[str]]], seeds: set[str]) -> frozenset[str]:
    found, new = set(seeds), seeds
    while new:
        new = {
            n for table in tables for called in table.keys() & new for n in table[called]
        } - found
        found |= new
    return frozenset(name.removeprefix(_LOCAL) for name in found)


def may_hold_a_fault(body: str, reaches: Callable[[str], bool], is_rerun: bool) -> bool:
    """Paths can part only in a function that reaches variables twice, in a loop, or each
    time that the framework runs it.
    """
    calls = [name for name in called_in(body) if reaches(name) and name not in _OPENERS]
    return len(calls) > 1 or (bool(calls) and (is_rerun or bool(_REPEATS.search(body))))
