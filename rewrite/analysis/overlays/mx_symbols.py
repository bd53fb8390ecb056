"""MXNet's symbols, name managers and `mx.rnn` cells."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

from rewrite.analysis.interpreter import Interpreter, handles
from rewrite.analysis.values import Args, Native, Seq, Unknown, Value, fresh_token, text_of, truth
from rewrite.frameworks import mxnet as table
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import MXNET, CallPath, CellUse, Origin, Shape, VariableAccess
from rewrite.probe.mx_shapes import channels_after, declared_shapes


class NameManager(Value):
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self.counts: dict[str, Any] = {}

    def enter(self, m: Interpreter, body: Callable[[Any], None]) -> None:
        with m.setting(m.context, "names", self):
            body(self)

    def name(self, m: Interpreter, given: Any, hint: str) -> str:
        if given is not None and given != "":
            return self.prefix + (text_of(given) if _is_surely_text(given) else fresh_token())
        count = self.counts.get(hint, 0)
        m.put(self.counts, hint, count + 1 if type(count) is int else count)
        return self.prefix + hint + (str(count) if type(count) is int else fresh_token())


def _is_surely_text(name: Any) -> bool:
    return type(name) is str or getattr(name, "is_argument", False)


def names(m: Interpreter) -> NameManager:
    if not isinstance(m.context.get("names"), NameManager):
        m.put(m.context, "names", NameManager(fresh_token() if "names" in m.context else ""))
    manager: NameManager = m.context["names"]
    return manager


def variable(m: Interpreter, name: str, origin: Origin, **details: Any) -> Unknown:
    time = m.node(NodeKind.VARIABLE, label=name)
    m.note(VariableAccess(time, time, name, m.path, origin, guard=m.guard, **details))
    return Unknown(time, m.epoch, is_tensor=True)


def explicit(m: Interpreter, args: Args) -> Unknown:
    shape = args.get("shape", 2)
    known = type(shape) is Seq and all(type(size) is int and size for size in shape.items)
    name = text_of(args.get("name", 0))
    return variable(m, name, Origin.EXPLICIT, api="Variable", shape=shape.items if known else None)


def _is_needed(operator: str, role: str, args: Args) -> bool:
    if role == "bias":
        return truth(args.get("no_bias", None, table.OPERATORS[operator].no_bias)) is False
    if operator == "LeakyReLU":
        return bool(args.get("act_type") == "prelu")
    return role != "state_cell" or bool(args.get("mode") == "lstm")


def _setting(args: Args, name: str, default: Any) -> Any:
    value = args.get(name, None, default)
    if type(value) is Seq and not value.open:
        return tuple(size if type(size) is int else None for size in value.items)
    return value if type(value) is int or name == "layout" else None


def _shapes(operator: str, args: Args, channels: int | None) -> Iterator[Shape | None]:
    setting = partial(_setting, args)
    if operator == "RNN":  # its parameters are one vector, whose length goes with this
        return chain([(setting("state_size", None), None)], repeat(None))
    return chain(declared_shapes(operator, setting, channels), repeat(None))


def _give_shape(m: Interpreter, symbol: Any, shape: Shape | None) -> None:
    """A declared variable has the shape that its first reader asks for, if that surely runs."""
    accesses = m.record.accesses
    for time in m.flow([symbol]) if shape and getattr(symbol, "is_tensor", False) else ():
        index = bisect_left(accesses, time, key=attrgetter("time"))
        for access in accesses[index : index + 1]:
            if (access.time, access.origin, access.shape) == (time, Origin.EXPLICIT, None):
                accesses[index] = access._replace(shape=shape if access.guard == m.guard else None)


def expect_inputs(m: Interpreter, names: Iterable[Any]) -> None:
    for name in names:
        if type(name) is str:
            m.event(NodeKind.FED, label=name)


def operator(m: Interpreter, name: str, args: Args) -> Unknown:
    row, inputs = table.OPERATORS.get(name), args.values()
    data = args.get("data", 0)
    channels = m.record.channels.get(data) if isinstance(data, Unknown) else None
    if row:
        given = args.get("name")
        stem = m.unknown_scope + names(m).name(m, given, name.lower())
        for position, (role, shape) in enumerate(
            zip(row.inputs, _shapes(name, args, channels), strict=False), 1
        ):
            if (passed := args.get(role, position)) is not None:
                _give_shape(m, passed, shape)
            elif _is_needed(name, role, args):
                details = {"api": name, "role": role, "numbered": given is None, "shape": shape}
                inputs.append(variable(m, f"{stem}_{role}", Origin.IMPLICIT, **details))
    result = m.tensor(table.FLOW_KINDS.get(name, NodeKind.LAYER if row else NodeKind.OP), inputs)
    if channels := channels_after(name, partial(_setting, args), channels):
        m.record.channels[result] = channels
    return result


@handles(Interpreter.unknown_methods, "get_internals get_children bind simple_bind")
def _part(m: Interpreter, args: Args) -> Any:
    """Fine-tuning picks an inner symbol below the old head, and an executor gives arrays."""
    symbol, *given = args.positional
    if not m.flow([symbol]):
        return Unknown().call(m, Args(given, args.keywords))
    expect_inputs(m, (name for name, shape in args.keywords.items() if type(shape) is Seq))
    return m.tensor(NodeKind.PART, [symbol])


def note_use(m: Interpreter, holder: Value, cell: Value, made: CallPath, role: str) -> None:
    use = (m.node(NodeKind.USE), id(cell), made, m.path, role, id(holder))
    m.record.uses.append(CellUse(*use, guard=m.guard, framework=MXNET))
    m.context.setdefault("cells", []).append((holder, cell))  # alive, they keep their ids


class Cell(Value):
    """Its variables are made with it, and belong to whoever is given its `params`."""

    interchangeable = True

    def __init__(self, m: Interpreter, name: str, args: Args) -> None:
        self.made = m.path
        self.kind = name
        self.state: dict[str, Any] = {"inner": ()}
        self.weights: Any = args.get("params")
        m.effects += 1
        if self.weights is None and (name in table.CELL_PREFIXES or name == "FusedRNNCell"):
            self.weights = self._make_weights(m, name, args)
        elif name in (*table.CELL_WRAPPERS, "BidirectionalCell"):
            for cell in args.values():
                if isinstance(cell, Cell):
                    self._add(m, Args([cell]))

    def _make_weights(self, m: Interpreter, name: str, args: Args) -> Seq:
        fused = name == "FusedRNNCell"
        default = text_of(args.get("mode", 2, "lstm")) + "_" if fused else table.CELL_PREFIXES[name]
        prefix = args.get("prefix", {"RNNCell": 2, "FusedRNNCell": 7}.get(name, 1))
        stem = default if prefix is None else text_of(prefix)
        width = args.get("num_hidden", 0)
        details = {"api": f"rnn.{name}", "owner": m.path}
        details["shape"] = (width,) if type(width) is int else None  # type: ignore[assignment]
        roles = ("parameters",) if fused else table.CELL_VARIABLES
        return Seq([variable(m, stem + role, Origin.CELL, **details) for role in roles])

    def owners(self) -> Iterator[Cell]:
        if self.weights is not None:
            yield self
        for cell in self.state["inner"]:
            if isinstance(cell, Cell):
                yield from cell.owners()

    def _add(self, m: Interpreter, args: Args) -> None:
        cell = args.get("cell", 0)
        if not isinstance(cell, Cell) or cell is self:
            return
        m.put(self.state, "inner", (*self.state["inner"], cell))
        if self.kind not in table.CELL_WRAPPERS:
            role = "direction" if self.kind == "BidirectionalCell" else "layer"
            for owner in cell.owners():
                note_use(m, self, owner, owner.made, role)

    def get(self, m: Interpreter, name: str) -> Any:
        if name == "params":
            return self.weights or Unknown()
        return {"add": Native(self._add), "unroll": self, "__call__": self}.get(name, Unknown())

    def call(self, m: Interpreter, args: Args) -> Seq:
        result = m.tensor(
            NodeKind.RNN, [*args.values(), *(owner.weights for owner in self.owners())]
        )
        return Seq([result, result], "tuple")
