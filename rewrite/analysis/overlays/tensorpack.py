"""tensorpack's layers and decorators."""

from __future__ import annotations

import copy
from functools import partial
from typing import Any

from rewrite.analysis.external import Library
from rewrite.analysis.functions import Around, Function
from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.overlays.tf_layers import make_variables
from rewrite.analysis.overlays.tf_store import HANDLERS, graph, scope, variable_scope
from rewrite.analysis.values import Args, Block, Handler, Native, Unknown, Value, fresh_token
from rewrite.frameworks import tensorpack as table
from rewrite.model.kinds import NodeKind


def _layer(m: Interpreter, name: str, args: Args) -> Unknown:
    m.complete = False  # its bias, and whatever its activation makes, are not known
    with variable_scope(m, args.get("name", 0)):
        weights = make_variables(m, f"{table.PACKAGE}.{name}", table.LAYERS[name])
    return m.tensor(NodeKind.LAYER, [args.get("inputs", 1), *weights])


class _Chain(Value):
    """`LinearWrap(x).Conv2D("conv", 8)()`"""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor

    def get(self, m: Interpreter, name: str) -> Any:
        def apply(m: Interpreter, args: Args) -> _Chain:
            if name in table.LAYERS:
                return _Chain(_layer(m, name, Args([args.get("name", 0), self.tensor])))
            return _Chain(m.tensor(NodeKind.OP, [self.tensor, m.opaque_call(args)]))

        return self if name == "tensor" else Unknown() if name == "tf" else Native(apply)

    def call(self, m: Interpreter, args: Args) -> Any:
        return self.tensor


def _under_the_given_name(use_scope: Any, m: Interpreter, args: Args, run: Handler) -> Any:
    name = args.positional[0] if args.positional else None
    if (use_scope is not True and type(name) is not str) or name is None:
        with m.in_unknown_scope():  # the first argument may be a name or the input
            return run(m, Args((), args.keywords, True))
    with variable_scope(m, name):
        # `argscope` may give any of the other arguments.
        return run(m, Args(args.positional[1:], args.keywords, True))


def _reusing_itself(token: str, m: Interpreter, args: Args, run: Handler) -> Any:
    """From its second call in one scope of one graph."""
    state, key = graph(m).state, f"{token} {scope(m).name}"
    was_called = state.get(key, False)
    m.put(state, key, True)
    if was_called is False:
        return run(m, args)
    with variable_scope(m, scope(m), reuse=was_called):
        return run(m, args)


def _decorated(function: Any, around: Around) -> Any:
    if not isinstance(function, Function) or function.around:
        return Unknown()
    wrapper = copy.copy(function)
    wrapper.around = around
    return wrapper


def _call(m: Interpreter, dotted: str, args: Args) -> Any:
    name = dotted.rpartition(".")[2]
    if name in table.LAYERS:
        return _layer(m, name, args)
    if name == table.CHAIN:
        return _Chain(args.get("tensor", 0))
    if name == table.ARG_SCOPE:
        return Block(lambda body: body(Unknown()))
    if name == table.TOWER and not args.get("vs_name", 2):
        return HANDLERS["variable_scope"](m, "variable_scope", Args([scope(m)]))
    if name == table.AUTO_REUSE:
        return _decorated(args.get("func", 0), partial(_reusing_itself, fresh_token()))
    if name == table.REGISTER:
        around = partial(_under_the_given_name, args.get("use_scope", 1, True))
        return Native(lambda m, given: _decorated(given.get("func", 0), around))
    return m.opaque_call(args)


LIBRARIES = {table.PACKAGE: Library(_call)}
