"""Gluon blocks: how they are named, and which parameters end up under one parent."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rewrite.analysis.classes import Base, Instance
from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.overlays import mx_symbols
from rewrite.analysis.values import Args, Block, Native, Unknown, fresh_token, text_of
from rewrite.frameworks import mxnet as table
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Origin

_MAX_NESTING = 8


class GluonBlock(Base):
    def __init__(self, m: Interpreter, name: str, instance: Instance | None = None) -> None:
        self.name, self.instance, self.made = name, instance, m.path
        self.children = mx_symbols.NameManager(fresh_token())
        self.is_transparent = self.shares = False
        self.parent: GluonBlock | None = None
        self.own: Unknown | None = None  # its parameters, without those of the blocks that it holds
        self.held: dict[str, Any] = {}
        self.state: dict[str, Any] = {"parameters": None, "cells": ()}
        m.effects += 1

    def initialise(self, m: Interpreter, args: Args) -> None:
        hint, roles = table.GLUON_LAYERS.get(self.name, (self.name.lower(), ()))
        hint = self.instance.of.node.name.lower() if self.instance and not roles else hint
        prefix = args.get("prefix", None if roles else 0)
        parent = m.context.get("block")
        manager = parent.children if isinstance(parent, GluonBlock) else mx_symbols.NameManager()
        if prefix is None:
            counter = manager if isinstance(parent, GluonBlock) else mx_symbols.names(m)
            stem = counter.name(m, None, hint) + "_"
        else:
            stem = manager.prefix + (text_of(prefix) if type(prefix) is str else fresh_token())
        self.children = mx_symbols.NameManager(m.unknown_scope + stem)
        self.is_transparent = prefix == ""
        self.shares = args.get("params") is not None or getattr(parent, "shares", False)
        if self.name in table.GLUON_CELL_HOLDERS:
            self._add(m, Args(args.values()))
        if self.shares:
            return
        width = args.get("units", 0)
        details = {"api": f"gluon.{self.name}", "owner": self.made, "numbered": prefix is None}
        details["shape"] = (width,) if type(width) is int and hint != "embedding" else None
        if args.get("use_bias") is False:
            roles = roles[:1]
        made = [
            mx_symbols.variable(m, m.unknown_scope + stem + r, Origin.GLUON, **details)
            for r in roles
        ]
        if made:
            self.own = self.state["parameters"] = m.tensor(NodeKind.BLOCK, made)
        if self.name in table.CELL_PREFIXES:
            self.state["cells"] = (self,)

    def adopt(self, m: Interpreter, child: Any, name: str) -> None:
        block = child.base if isinstance(child, Instance) else child
        if not isinstance(block, GluonBlock):
            return
        block.parent, replaces = self, name in self.held
        m.put(self.held, name, block)
        holder: GluonBlock | None = self
        for _ in range(_MAX_NESTING):
            if holder and (replaces or block.state["parameters"] is not None):
                both = [holder.state["parameters"], block.state["parameters"]]
                parts = holder._parts() if replaces else both
                m.put(holder.state, "parameters", m.tensor(NodeKind.BLOCK, parts))
                holder = holder.parent

    def _parts(self) -> list[Any]:
        blocks = (block for block in self.held.values() if isinstance(block, GluonBlock))
        return [self.own, *(block.state["parameters"] for block in blocks)]

    def _register(self, m: Interpreter, args: Args) -> None:
        if type(name := args.get("name", 1)) is str:
            self.adopt(m, args.get("block", 0), name)
        else:
            self._add(m, args)

    def _add(self, m: Interpreter, args: Args) -> None:
        for child in args.positional:
            self.adopt(m, child, fresh_token())
            if isinstance(child, GluonBlock) and self.name in table.GLUON_CELL_HOLDERS:
                self._hold(m, child.state["cells"])

    def _hold(self, m: Interpreter, cells: tuple[GluonBlock, ...]) -> None:
        m.put(self.state, "cells", (*self.state["cells"], *cells))
        if role := table.GLUON_CELL_HOLDERS[self.name]:
            for cell in cells:
                mx_symbols.note_use(m, self, cell, cell.made, role)

    def _name_scope(self, m: Interpreter, args: Args) -> Block:
        def run(body: Callable[[Any], None]) -> None:
            block = m.context.get("block") if self.is_transparent else self
            with m.setting(m.context, "block", block):
                body(Unknown())

        return Block(run)

    def get(self, m: Interpreter, name: str) -> Any:
        if name == "prefix":
            return self.children.prefix
        handlers = {
            "__init__": self.initialise,
            "__call__": self.call,
            "name_scope": self._name_scope,
            "add": self._add,
            "register_child": self._register,
        }
        return Native(handlers[name]) if name in handlers else Unknown()

    def call(self, m: Interpreter, args: Args) -> Any:
        return Unknown()
