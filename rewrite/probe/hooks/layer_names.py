"""Keras objects under their names, and the models that refuse a name twice."""

from __future__ import absolute_import

import re

from ..protocol import LAYER_COPY
from ..recorder import Recorder

MYPY = False
if MYPY:
    from typing import Any


class Made(object):
    """An object or variable, with its access. `again` constructs another like it."""

    def __init__(self, value, access, again=None):
        # type: (Any, dict[str, Any], Any) -> None
        self.value, self.access, self.again = value, access, again
        self.row = -1
        self._our_name = None  # type: str | None

    @property
    def name(self):
        # type: () -> str
        """As the program gave it. An object has it only once its constructor has run."""
        access = self.access
        if not access["name"] and getattr(self.value, "name", None):
            access["name"] = self.value.name
            stem = re.sub(r"_|\d+$", "", access["name"])
            is_counted = stem in (type(self.value).__name__.lower(), "model")
            access["numbered"] = access["numbered"] and is_counted
        return str(access["name"])

    def rename(self, name):
        # type: (str) -> None
        old, self._our_name = self.value.name + "/", name
        for weight in self.value.weights if getattr(self.value, "built", False) else ():
            # HDF5 holds an optimizer's state under the names of the weights.
            held = {} if getattr(weight, "_in_graph_mode", False) else vars(weight)
            for key in {"_path", "path", "_handle_name"}.intersection(held):
                held[key] = held[key].replace(old, name + "/")
        setattr(self.value, "name" if "name" in vars(self.value) else "_name", name)

    def follow_renaming(self):
        # type: () -> None
        """A program may name its layers apart by hand, before it joins them."""
        if self.value.name not in (self.name, self._our_name):
            self.access.update(name=self.value.name, numbered=False)

    def settle(self):
        # type: () -> None
        """What an object owns is known only once it has been built."""
        value, is_layer = self.value, self.access["role"] == "layer"
        try:
            weights = value.weights if is_layer else []
            owns = not is_layer or weights or value.variables
            sizes = [int(size) for weight in weights for size in weight.shape]
            trainable = bool(weights and value.trainable_weights)
        except Exception:  # its constructor failed, or it was never built
            owns, sizes, trainable = False, [], False
        self.access.update(shape=sizes if owns else None, trainable=trainable, name=self.name)


def join(recorder, known, layers, kind):
    # type: (Recorder, dict[int, Made], list[Any], str) -> None
    """Records a model of these layers, and renames those for which Keras would refuse it."""
    members = [known[key] for key in set(map(id, layers)) if key in known]
    members.sort(key=lambda made: made.access["time"])
    if members:
        recorder.node("model", inputs=[made.access["variable"] for made in members], label=kind)
    holders = {}  # type: dict[str, Made]
    planned = recorder.plan["create"]
    for made in members:
        made.follow_renaming()
        holder = holders.setdefault(made.name, made)
        if holder is not made and made.value.name == made.name:
            made.access["outcome"] = "refused"
            if planned.get(made.access["key"]) == made.name == holder.value.name:
                holders[made.name], made = made, holder  # the later one is to keep the name
            name = planned.get(made.access["key"], made.name)
            if any(name == member.value.name for member in members):
                name = "{}{}{}".format(made.name, LAYER_COPY, made.access["time"])
            made.rename(name)
