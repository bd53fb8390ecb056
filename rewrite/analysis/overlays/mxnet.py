"""The way into MXNet's handlers."""

from __future__ import annotations

from typing import Any

from rewrite.analysis.classes import Instance
from rewrite.analysis.external import Library
from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.overlays import mx_symbols
from rewrite.analysis.overlays.mx_gluon import GluonBlock
from rewrite.analysis.values import Args, Block, Seq, Unknown, text_of
from rewrite.frameworks import mxnet as table

_NEUTRAL_BLOCKS = ("AttrScope", "record", "pause", "train_mode", "predict_mode", "cpu", "gpu")
_GLUON = (*table.GLUON_LAYERS, *table.GLUON_CONTAINERS, *table.GLUON_CELL_HOLDERS)


def _call(m: Interpreter, dotted: str, args: Args) -> Any:
    *modules, name = dotted.split(".")
    if "gluon" in modules:
        if name not in _GLUON:
            return Unknown()
        block = GluonBlock(m, name)
        block.initialise(m, args)
        return block
    if name in ("Prefix", "NameManager"):
        return mx_symbols.NameManager(text_of(args.get("prefix", 0, "")))
    if name in _NEUTRAL_BLOCKS:
        return Block(lambda body: body(Unknown()))
    if _is_cell(dotted):
        return mx_symbols.Cell(m, name, args)
    if name == "BucketingModule":  # each bucket is a graph of its own, so one stands for all
        m.call(args.get("sym_gen", 0), Args([args.get("default_bucket_key", 1, Unknown())]))
    if name.endswith("Module"):
        for listed in (args.get("data_names"), args.get("label_names")):
            mx_symbols.expect_inputs(m, listed.items if type(listed) is Seq else ())
    if "sym" not in modules and "symbol" not in modules:
        return Unknown()
    if name in ("Variable", "var"):
        return mx_symbols.explicit(m, args)
    return mx_symbols.operator(m, name, args)


def _is_cell(dotted: str) -> bool:
    return ".rnn." in dotted and dotted.endswith("Cell") and ".gluon." not in dotted


def _subclass(m: Interpreter, dotted: str, instance: Instance) -> GluonBlock | None:
    name = dotted.rpartition(".")[2]
    return GluonBlock(m, name, instance) if ".gluon." in dotted and name in _GLUON else None


LIBRARIES = dict.fromkeys(table.PACKAGES, Library(_call, subclass=_subclass, is_cell=_is_cell))
