"""What a training loop does every so many steps, which its first passes do not come to."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.option_reach import with_blocks
from rewrite.source.syntax import last_name


def as_any_later_step(
    m: Interpreter, loop: ast.AST, body: Callable[[Any], str | None], item: Any
) -> str | None:
    """The steps that it leaves out may have made any variable."""
    if not (remainders := _remainders_in(loop)):
        return body(item)
    before = m.open_remainders, m.complete
    m.open_remainders, m.complete = m.open_remainders | remainders, False
    try:
        return body(item)
    finally:
        m.open_remainders, m.complete = before


def _remainders_in(loop: ast.AST) -> frozenset[ast.AST]:
    """Each `step % 100` that an `if` in the loop tests, where the loop counts `step`."""
    if "remainders" not in vars(loop):
        body = list(with_blocks([loop])) if isinstance(loop, ast.stmt) else []
        counters = _names(loop.target) if isinstance(loop, ast.For) else set()
        counters.update(last_name(s.target) for s in body if isinstance(s, ast.AugAssign))
        for step in (s for s in body if isinstance(s, ast.Assign) and type(s.value) is ast.BinOp):
            if _names(step.value) & {*counters, last_name(step.targets[0])}:  # `step = i + 1`
                counters.add(last_name(step.targets[0]))
        tested = (n for s in body if isinstance(s, ast.If) for n in ast.walk(s.test))
        vars(loop)["remainders"] = frozenset(
            node
            for node in tested
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod)
            if not isinstance(node.left, ast.Constant) and _names(node.left) & counters
        )
    return vars(loop)["remainders"]  # type: ignore[no-any-return]


def _names(node: ast.AST) -> set[str]:
    return set(map(last_name, ast.walk(node))) - {""}
