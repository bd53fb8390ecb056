"""Collections of tensors, by which a loss may reach its optimizer."""

from __future__ import annotations

from typing import Any

from rewrite.analysis.interpreter import Interpreter, handles
from rewrite.analysis.loops import elements
from rewrite.analysis.overlays.tf_store import HANDLERS, graph
from rewrite.analysis.values import Args, Seq, Unknown
from rewrite.frameworks.tensorflow import LOSSES, PENALTIES
from rewrite.model.kinds import NodeKind


def key_of(collection: Any) -> str:
    """`GraphKeys.LOSSES` is "losses"."""
    return str(getattr(collection, "dotted", collection)).rpartition("GraphKeys.")[2].lower()


def add(m: Interpreter, collection: Any, value: Any) -> None:
    m.effects += 1
    graph(m).collections[key_of(collection)].append(value)


def items(m: Interpreter, key: str) -> Seq | Unknown:
    """Code out of sight may have added others, so only tensors are handed back."""
    held = graph(m).collections[key]
    return Seq((m.derived([item]) for item in held), open=True) if held else Unknown()


@handles(HANDLERS, "add_to_collection add_to_collections")
def _add(m: Interpreter, api: str, args: Args) -> None:
    given = args.get("name", 0) or args.get("names")
    for collection in elements(m, given).items if type(given) is Seq else [given]:
        add(m, collection, args.get("value", 1))


@handles(HANDLERS, "get_total_loss slim.get_total_loss")
def _total_loss(m: Interpreter, api: str, args: Args) -> Unknown:
    keys = (LOSSES, PENALTIES) if args.get("scope", 2) is None else ()
    return m.tensor(NodeKind.OP, [items(m, key) for key in keys])


@handles(HANDLERS, "get_losses slim.get_losses get_regularization_loss get_regularization_losses")
def _losses(m: Interpreter, api: str, args: Args) -> Unknown:
    key = PENALTIES if "regularization" in api else LOSSES
    return m.tensor(NodeKind.OP, [items(m, key)] if args.get("scope", 0) is None else ())
