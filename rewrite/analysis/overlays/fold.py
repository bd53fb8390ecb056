"""TensorFlow Fold: one layer object is one set of weights, whatever scope it is used in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rewrite.analysis.classes import Instance
from rewrite.analysis.external import Library
from rewrite.analysis.functions import Function
from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.overlays import tf_cells, tf_store
from rewrite.analysis.overlays.tf_eager import callback
from rewrite.analysis.values import Args, Block, Bound, Native, Seq, Table, Unknown, Value, text_of
from rewrite.frameworks import fold as table
from rewrite.model.kinds import NodeKind, Repeat
from rewrite.model.trace import CallPath, CellUse, Origin


class _Block(Value):
    def get(self, m: Interpreter, name: str) -> Any:
        if name == "scope":
            return Native(lambda m, args: Block(lambda body: body(self)))
        return Native(self._take) if name in ("reads", "resolve_to") else _Block()

    def _take(self, m: Interpreter, args: Args) -> _Block:
        return _as_blocks(m, args.values())

    def call(self, m: Interpreter, args: Args) -> _Block:
        return _Block()

    def pipe(self, m: Interpreter, other: Any) -> _Block:
        return _as_blocks(m, [self, other])


class _Layer(_Block):
    def __init__(self, m: Interpreter, api: str, args: Args) -> None:
        self.made, inner = m.path, args.get("layer_fn", 0)
        given = args.get("name_or_scope", 1) if api == "ScopedLayer" else args.get("name")
        name = tf_store.scope(m).below(api if given is None else text_of(given))
        details: dict[str, Any] = {"role": "fold", "shape": (), "numbered": True}
        tf_store.record(m, name, Origin.OBJECT, api=f"td.{api}", **details)
        if api == "ScopedLayer" and (given is None or type(given) is str):
            tf_cells.note_use(m, inner, "scoped", -1)

    def get(self, m: Interpreter, name: str) -> Any:
        return Unknown()

    def call(self, m: Interpreter, args: Args) -> Any:
        return m.tensor(NodeKind.LAYER, args.values())


def _use(m: Interpreter, value: object, made: CallPath, role: str) -> None:
    scope = m.unknown_scope + tf_store.scope(m).name
    m.record.uses.append(
        CellUse(m.node(NodeKind.USE), id(value), made, m.path, role, -1, None, scope, m.guard)
    )
    m.context.setdefault("cells", []).append(value)


def _as_blocks(m: Interpreter, values: Iterable[Any], depth: int = 4) -> _Block:
    for value in values:
        value = value.base if isinstance(value, Instance) else value
        if isinstance(value, _Layer):
            _use(m, value, value.made, "block")
        elif isinstance(value, tf_cells.Cell):
            _use(m, value, value.made, "raw")
        elif depth and isinstance(value, Seq | Table):
            inner = value.items if isinstance(value, Seq) else value.entries.values()
            _as_blocks(m, inner, depth - 1)
    return _Block()


def _function(m: Interpreter, args: Args) -> _Block:
    """Fold calls it once to infer its type, and again in the loom."""
    function = args.get("tf_fn", 0)
    plain = function.function if isinstance(function, Bound) else function
    if isinstance(plain, Function) and args.get("infer_output_type", 2, True) is True:
        count = len(plain.positional) - len(plain.defaults) - (plain is not function)
        inputs = Args([m.tensor(NodeKind.INPUT)] * count)
        callback(m, Repeat.BLOCK, Value(), lambda given: m.call(function, given), inputs)
    return _as_blocks(m, [function])


def _call(m: Interpreter, dotted: str, args: Args) -> Any:
    name = dotted.rpartition(".")[2]
    m.effects += 1
    m.complete = False  # Fold makes its variables when it compiles
    if name in table.LAYERS:
        return _Layer(m, name, args)
    if name == "Function":
        return _function(m, args)
    if name == "ForwardDeclaration":
        m.node(NodeKind.DECLARATION, label=tf_store.scope(m).name)
    is_compiler = dotted.endswith("Compiler.create")
    if is_compiler and isinstance(args.get("root_block_like", 0), Seq):
        m.node(NodeKind.RECORD)
    return _as_blocks(m, args.values()) if name[:1].isupper() or is_compiler else Unknown()


LIBRARIES = {table.PACKAGE: Library(_call)}
