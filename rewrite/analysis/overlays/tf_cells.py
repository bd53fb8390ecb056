"""TensorFlow's RNN cells, their wrappers, and the functions that run them."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from rewrite.analysis.classes import Base, Instance
from rewrite.analysis.interpreter import Interpreter, handles
from rewrite.analysis.loops import elements
from rewrite.analysis.overlays.tf_layers import Owner, make_variables
from rewrite.analysis.overlays.tf_store import HANDLERS, scope, variable_scope
from rewrite.analysis.values import Args, Native, Seq, Unknown, Value
from rewrite.frameworks import tensorflow as table
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import CellUse, Reuse

_GATES = {"BasicRNNCell": 1, "BasicLSTMCell": 4, "LSTMCell": 4}


class Cell(Owner, Base):
    """A plain cell, a wrapper around `inner` cells, or the base of the user's `instance`."""

    interchangeable = True

    def __init__(
        self, m: Interpreter, api: str, args: Args, instance: Instance | None = None
    ) -> None:
        row = table.CELLS.get(api) or table.WRAPPERS.get(api) or table.Cell("", ())
        default = "multi_rnn_cell" if api == "MultiRNNCell" else row.default
        if instance and (default or instance.defines("call")):
            default = snake_case(instance.of.node.name)
        Owner.__init__(self, m, default, args)
        self.api, self.variables, self.instance = api, row.variables, instance
        self.inner: list[Any] = []
        self.width: Any = None
        self.given: list[Any] = []  # among them the memory that it attends to
        if not instance:
            self._initialise(m, args)

    def _initialise(self, m: Interpreter, args: Args) -> None:
        units, self.given = args.get("num_units", 0), args.values()
        if self.api in _GATES and type(units) is int:
            self.width = units * _GATES[self.api]
        if self.api in table.WRAPPERS:
            self.inner = [args.get("cell", 0)]
        elif self.api == "MultiRNNCell":
            self.inner = list(elements(m, args.get("cells", 0)).items)
            stack = m.node(NodeKind.STACK)
            for cell in self.inner:
                note_use(m, cell, "layer", stack)

    def get(self, m: Interpreter, name: str) -> Any:
        if name == "__init__":
            return Native(self._initialise)
        if name == "_cell" and self.inner:
            return self.inner[0]
        if name == "zero_state":
            return Native(lambda m, args: m.tensor(NodeKind.SHAPE))
        return self if name == "__call__" else Unknown()

    def call(self, m: Interpreter, args: Args) -> Any:
        given = args.keywords.get("scope", args.positional[2] if args.positional[2:] else None)
        if given is not None and self.variables and not self.instance:
            self.scope = given  # in place of the one that is named after its class
        if self.instance and self.instance.defines("call"):
            with self._entered(m) as first:
                if first and self.instance.defines("build"):
                    m.call(self.instance.get(m, "build"), Args([Unknown()]))
                return m.call(self.instance.get(m, "call"), Args(args.positional[:2]))
        if not self.inner:
            m.complete = m.complete and bool(self.variables)
            runner = m.context.get("rnn")  # a request names what the user called
            api = runner[1] if type(runner) is tuple and runner[0] == m.path else self.api
            weights = self.weights(m, api, self.variables, self.width)
            return _pair(m.tensor(NodeKind.LAYER, [*args.values(), *weights]))
        result = args.get("inputs", 0)
        if self.api == table.ATTENTION_WRAPPER and m.flow(self.given):
            result = m.tensor(NodeKind.OP, [result, *self.given])
        with self._entered(m) if self.default else contextlib.nullcontext(False) as first:
            for position, cell in enumerate(self.inner):
                stacked = self.api == "MultiRNNCell"
                with variable_scope(m, f"cell_{position}") if stacked else contextlib.nullcontext():
                    result = step(m, cell, result, args.get("state", 1))
            if first:
                make_variables(m, self.api, self.variables, owner=self.made)
        return _pair(result)

    @contextlib.contextmanager
    def _entered(self, m: Interpreter) -> Iterator[bool]:
        """`RNNCell.__call__` re-enters the current scope, so that default names do not count on.

        The plain cells, and what derives from them, have a `__call__` that does not.
        """
        counts_on = self.api in table.CELLS or self.api == "LayerRNNCell"
        around = contextlib.nullcontext() if counts_on else variable_scope(m, scope(m))
        with around, self.own_scope(m) as first:
            yield first


@cache
def snake_case(name: str) -> str:
    words = re.sub("(.)([A-Z][a-z0-9]+)", r"\1_\2", name)
    return re.sub("([a-z])([A-Z])", r"\1_\2", words).lower()


def _pair(result: Any) -> Seq:
    return Seq([result, result], "tuple")


def step(m: Interpreter, cell: Any, inputs: Any, state: Any) -> Unknown:
    if not isinstance(cell, Cell | Instance | _Decoder):
        m.complete = False
    return m.tensor(NodeKind.OP, [m.call(cell, Args([inputs, state]))])


def _owners(cell: Any, depth: int = 0) -> Iterator[Cell]:
    """The cells in `cell` that keep their weights. One with its own `__call__` does not."""
    held = list(cell.attributes.values()) if isinstance(cell, Instance) else []
    if isinstance(cell, Instance):
        keeps = not cell.defines("__call__")
        cell = cell.base
    else:
        keeps = True
    if not isinstance(cell, Cell) or depth > 8:
        return
    inner = dict.fromkeys(c for c in (*cell.inner, *held) if isinstance(c, Cell | Instance))
    found = [owner for one in inner for owner in _owners(one, depth + 1)]
    yield from dict.fromkeys(found)
    if not found and keeps and not cell.inner and (cell.variables or cell.instance):
        yield cell


def note_use(m: Interpreter, cell: Any, role: str, container: int, inputs: Any = None) -> None:
    source, reuses = m.derived([inputs]).node, scope(m).reuse is Reuse.ON
    for owner in _owners(cell):
        time = m.node(NodeKind.USE)
        place = (role, container, source, scope(m).name, m.guard)
        m.record.uses.append(CellUse(time, id(owner), owner.made, m.path, *place, reuses=reuses))
        m.context.setdefault("cells", []).append(owner)  # keeps its id from being used again


@handles(HANDLERS, [*table.CELLS, *table.WRAPPERS, "MultiRNNCell"])
def _cell(m: Interpreter, api: str, args: Args) -> Cell:
    return Cell(m, api, args)


def base_for(m: Interpreter, api: str, instance: Instance) -> Cell | None:
    return Cell(m, api, Args(), instance) if is_cell(api) or api.endswith("RNNCell") else None


def is_cell(api: str) -> bool:
    return api in table.CELLS or api in table.WRAPPERS


class _Decoder(Value):
    def __init__(self, args: Args) -> None:
        self.args = args

    def call(self, m: Interpreter, args: Args) -> Any:
        given = self.args
        result = step(m, given.get("cell", 0), Seq(given.values()), given.get("initial_state", 2))
        projection = given.get("output_layer")
        for value in given.positional[1:]:
            projection = value if isinstance(value, Owner) else projection
        return m.call(projection, Args([result])) if isinstance(projection, Owner) else result


@handles(HANDLERS, "BasicDecoder BeamSearchDecoder")
def _decoder(m: Interpreter, api: str, args: Args) -> _Decoder:
    return _Decoder(args)


@handles(HANDLERS, table.RNNS)
def _rnn(m: Interpreter, api: str, args: Args) -> Unknown:
    row = table.RNNS[api]
    name = args.get("scope", row.scope_position)
    inputs = args.get("inputs", row.input_position)
    everything, call = m.derived(args.values()), m.node(NodeKind.STACK)
    results: list[Any] = []
    with (
        variable_scope(
            m,
            name if row.counts_on or name is not None else row.default,
            row.default if row.counts_on else None,
        ),
        m.setting(m.context, "rnn", (m.path, api)),
    ):
        results += make_variables(m, api, row.variables)
        m.complete = m.complete and not row.variables
        if api.startswith("stack_"):
            pairs = zip(
                elements(m, args.get("cells_fw", 0)).items,
                elements(m, args.get("cells_bw", 1)).items,
                strict=False,
            )
            for level, pair in enumerate(pairs):
                for cell, direction in zip(pair, ("fw", "bw"), strict=True):
                    note_use(m, cell, "layer", call)
                    with variable_scope(m, f"cell_{level}/bidirectional_rnn/{direction}"):
                        results.append(step(m, cell, everything, Unknown()))
        for argument, index, inner in row.cells:
            cell = args.get(argument, index)
            note_use(m, cell, "direction" if inner else "rnn", call, inputs)
            with variable_scope(m, inner) if inner else contextlib.nullcontext():
                results.append(step(m, cell, everything, Unknown()))
    return m.tensor(NodeKind.RNN, [everything, *results])
