"""A model's scopes and variables as a tree."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from rewrite.api import Location, Model, Weights
from rewrite.cli.text import Line, place, relative

_MXNET_ENDING = re.compile(r"_(?=(?:weight|bias|gamma|beta|(?:moving|running)_\w+|label)$)")
_MOST_USES, _FEWEST_FOLDED = 4, 4
_NUMBER = re.compile(r"_?\d+")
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


def _groups(entries: Sequence[_Entry]) -> list[list[_Entry]]:
    groups: dict[object, list[_Entry]] = {}
    for number, (parts, variable) in enumerate(entries):
        groups.setdefault(parts[0] if parts[1:] else number, []).append((parts, variable))
    return list(groups.values())


def _likeness(group: list[_Entry]) -> Hashable:
    """Blocks are alike if they differ in their numbers and sizes alone. A collision is shown."""
    return tuple(
        (_NUMBER.sub("", "/".join(parts)), v.made, v.is_shared, v.collides and id(v))
        for parts, v in group
    )


def _folded(groups: list[list[_Entry]]) -> list[list[list[_Entry]]]:
    """Each set of like blocks stands where its first does."""
    alike: dict[Hashable, list[list[_Entry]]] = {}
    for group in groups:
        alike.setdefault(_likeness(group), []).append(group)
    runs = ((group, alike[_likeness(group)]) for group in groups)
    return [
        run if len(run) >= _FEWEST_FOLDED else [group]
        for group, run in runs
        if len(run) < _FEWEST_FOLDED or run[0] is group
    ]


def _branches(entries: Sequence[_Entry], margin: str, folds: bool) -> Iterator[Line]:
    runs = _folded(_groups(entries)) if folds else [[group] for group in _groups(entries)]
    for number, (group, *others) in enumerate(runs, 1):
        fork, trunk = ("└── ", "    ") if number == len(runs) else ("├── ", "│   ")
        (name, *rest), variable = group[0]
        if others:
            shapes = {tuple(v.shape for _, v in block) for block in (group, *others)}
            sizes = ", in other sizes" if len(shapes) > 1 else ""
            name = f"{name} … {others[-1][0][0][0]} ({len(others) + 1} alike{sizes})"
        text, style = (name, "bold") if rest else _leaf(name, variable)
        yield margin + fork + text, style
        if rest:
            yield from _branches([(parts[1:], v) for parts, v in group], margin + trunk, folds)


def narrowed(model: Model, scopes: Sequence[str], is_shared: bool) -> Model:
    def is_wanted(variable: Weights) -> bool:
        path = "/".join(parts_of(variable.name))
        patterns = (pattern for s in scopes for pattern in (s, f"{s.rstrip('/')}/*"))
        is_inside = not scopes or any(fnmatchcase(path, pattern) for pattern in patterns)
        return is_inside and (not is_shared or variable.is_shared or variable.collides)

    return replace(model, variables=tuple(filter(is_wanted, model.variables)))


def tree(model: Model, folds: bool = True) -> Iterator[Line]:
    graphs = sorted({variable.graph for variable in model.variables})
    title = relative(model.entry) + (f": {model.function}()" if model.function else "")
    for graph in graphs:
        which = f", graph {graph + 1}" if len(graphs) > 1 else ""
        yield f"{title}{which} ({'built' if model.recorded else 'from source'})", "bold"
        own = [(parts_of(v.name), v) for v in model.variables if v.graph == graph]
        yield from _branches(own, "", folds)
        yield "", ""
