"""Eager execution: code that the framework runs again, `tf.function`, and gradient tapes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rewrite.analysis.functions import Function
from rewrite.analysis.interpreter import Interpreter, handles
from rewrite.analysis.overlays import tf_store
from rewrite.analysis.overlays.tf_store import HANDLERS
from rewrite.analysis.values import Args, Block, Native, Unknown, Value
from rewrite.model.kinds import NodeKind, Repeat
from rewrite.model.trace import Callback, Origin

_CONSTRUCTED = (Origin.OBJECT, Origin.PLAIN)


def callback(
    m: Interpreter, kind: Repeat, holder: object, run: Callable[[Args], Any], args: Args
) -> Any:
    """A first run that constructs something is repeated, to see whether the next does too."""
    iterations, outer, path = _iterations(m), tf_store.callbacks(m), m.path
    args = Args([traceable(m, a) for a in args.positional], args.keywords, args.open)
    iteration, made = iterations.get(holder, 0), len(m.record.accesses)
    if type(iteration) is not int:  # after a branch or a loop: any number that no round has had
        iteration = made + len(m.record.nodes) + 1
    m.put(iterations, holder, iteration + 1)
    with m.setting(
        m.context, "callbacks", (*outer, Callback(kind, id(holder), iteration, len(path)))
    ):
        result = run(args)
    constructs = (
        r for r in m.record.accesses[made:] if r.origin in _CONSTRUCTED or kind is Repeat.BLOCK
    )
    if iteration or kind is Repeat.BUILD or not any(constructs):
        return result
    m.path = (*path[:-1], *(step._replace(iteration=step.iteration + 1) for step in path[-1:]))
    try:
        callback(m, kind, holder, run, args)
    finally:
        m.path = path
    return result


def _iterations(m: Interpreter) -> dict[object, Any]:
    """It also keeps each holder alive, and so its id from being used again."""
    iterations: dict[object, Any] = m.context.setdefault("iterations", {})
    return iterations


def traceable(m: Interpreter, value: Any) -> Any:
    """Data from outside the framework gets a node, so that what is made of it can be followed."""
    if type(value) is not Unknown or m.flow([value]):
        return value
    data = Unknown(m.node(NodeKind.DATA), m.epoch)
    data.attributes = value.attributes
    return data


class _TracedFunction(Function):
    """A method is traced for each instance on its own."""

    def __init__(self, plain: Function) -> None:
        vars(self).update(vars(plain), attributes=dict(plain.attributes))
        self.plain = plain

    def get(self, m: Interpreter, name: str) -> Any:
        return self.plain if name == "python_function" else super().get(m, name)

    def call(self, m: Interpreter, args: Args) -> Any:
        holder: object = self
        if self.owner and args.positional:
            holder = _iterations(m).setdefault((self, args.positional[0]), Value())
        return callback(m, Repeat.TRACED, holder, lambda given: self.plain.call(m, given), args)


def function(m: Interpreter, given: Args) -> Value:
    plain = given.get("func", 0)
    if plain is None:
        return Native(function)
    if isinstance(plain, Function):
        return _TracedFunction(plain)
    holder = Value()
    return Native(
        lambda m, args: callback(m, Repeat.TRACED, holder, lambda a: m.call(plain, a), args)
    )


class _Tape(Value):
    def get(self, m: Interpreter, name: str) -> Any:
        if name == "gradient":
            return Native(lambda m, args: m.tensor(NodeKind.OPTIMIZE, [args.get("target", 0)]))
        return Unknown()


@handles(HANDLERS, "GradientTape enable_eager_execution")
def _tape(m: Interpreter, api: str, args: Args) -> Value:
    tf_store.note_execution(m, "eager")
    return _Tape()


@handles(Interpreter.unknown_methods, "numpy")
def _numpy(m: Interpreter, args: Args) -> Unknown:
    if args.positional[0].is_tensor:
        tf_store.note_execution(m, "eager")
    return Unknown()


@handles(HANDLERS, "init_scope")
def _init_scope(m: Interpreter, api: str, args: Args) -> Block:
    def run(body: Callable[[Any], None]) -> None:
        with m.setting(m.context, "callbacks", ()):
            body(None)

    return Block(run)
