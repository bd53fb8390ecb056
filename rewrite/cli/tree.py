"""A model's scopes and variables as a tree."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rewrite.api import Location, Model, Weights
from rewrite.cli.text import Line, place, relative

_MXNET_ENDING = re.compile(r"_(?=(?:weight|bias|gamma|beta|(?:moving|running)_\w+|label)$)")
_MOST_USES = 4
_Entry = tuple[list[str], Weights]


def parts_of(name: str) -> list[str]:
    """MXNet has no scopes, so a layer's name stands for one."""
    return name.split("/") if "/" in name else _MXNET_ENDING.split(name)


def _line(location: Location) -> str:
    return place(location).rpartition(":")[0] + (f" ({location.label})" if location.label else "")


def _leaf(name: str, variable: Weights) -> Line:
    uses = ", ".join(map(_line, variable.uses[:_MOST_USES]))
    uses += (
        f" and {len(variable.uses) - _MOST_USES} more" if len(variable.uses) > _MOST_USES else ""
    )
    text = f"{name} {variable.dimensions}  {_line(variable.made)}"
    text += (
        f"  shared by {uses}"
        if variable.is_shared
        else (f"  for {uses}" if variable.collides else "")
    )
    if variable.collides:
        return f"{text}  COLLIDES", "red"
    return text, "cyan" if variable.is_shared else ""


def _branches(entries: Sequence[_Entry], margin: str) -> Iterator[Line]:
    groups: dict[object, list[_Entry]] = {}
    for number, (parts, variable) in enumerate(entries):
        groups.setdefault(parts[0] if parts[1:] else number, []).append((parts, variable))
    for number, group in enumerate(groups.values(), 1):
        fork, trunk = ("└── ", "    ") if number == len(groups) else ("├── ", "│   ")
        (name, *rest), variable = group[0]
        text, style = (name, "bold") if rest else _leaf(name, variable)
        yield margin + fork + text, style
        if rest:
            yield from _branches([(parts[1:], v) for parts, v in group], margin + trunk)


def tree(model: Model) -> Iterator[Line]:
    graphs = sorted({variable.graph for variable in model.variables})
    title = relative(model.entry) + (f": {model.function}()" if model.function else "")
    for graph in graphs:
        which = f", graph {graph + 1}" if len(graphs) > 1 else ""
        yield f"{title}{which} ({'built' if model.recorded else 'from source'})", "bold"
        own = [(parts_of(v.name), v) for v in model.variables if v.graph == graph]
        yield from _branches(own, "")
        yield "", ""
