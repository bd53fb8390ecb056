"""Whether each name that the project writes out still means the same variable, tensor or layer."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.flow import Flow
from rewrite.model.kinds import StepKind
from rewrite.model.trace import Origin, Trace, VariableAccess
from rewrite.source.syntax import Syntax, last_name
from rewrite.source.usage import Usage, place

Renamed = Sequence[tuple[str, str]]  # each variable's old and new name
OUTPUT = re.compile(r":\d+$")
_OF_AN_OUTPUT = r"(val_)?{0}(_(loss|acc|accuracy))?|val_{0}_\w+"  # in `compile` and in the logs


def objection(names: Renamed, before: Trace, usage: Usage) -> str | None:
    renamed = {old for old, new in names if old != new}
    layers = [r for r in before.accesses if r.origin is Origin.OBJECT and r.name in renamed]
    return (
        _layer_looked_up(layers, before, usage)
        or _output_looked_up(layers, names, before, usage)
        or _variable_looked_up(names, before, usage)
        or _counted_scope_looked_up(names, usage)
    )


def _variable_looked_up(names: Renamed, before: Trace, usage: Usage) -> str | None:
    kept, holders = {new for _, new in names}, dict(reversed(names))
    for old in dict.fromkeys(old for old, new in names if old != new):
        # A name that the author meant to type differently stays with the other copy.
        if old in kept and all(_is_the_authors(n, old, usage) for o, n in names if o == old != n):
            continue
        makers = _makers([r for r in before.accesses if r.name == old], usage)
        for syntax in usage.matching(rf"""['"]{re.escape(old.partition("/")[0])}[/:'"]"""):
            for node, text in _texts(syntax.file.tree):
                if holders[old] != old and _is_lost(text, old, kept):
                    return f"{place(syntax, node)} looks up `{text}`, which would be renamed"
                is_written = _is_lost(text, old, kept) and makers.isdisjoint(syntax.ancestors(node))
                if is_written:
                    return f"{place(syntax, node)} names `{text}`, and might mean either copy"
    return None


def _counted_scope_looked_up(names: Renamed, usage: Usage) -> str | None:
    """TensorFlow puts the tensors of a scope's second opening in `scope_1`, and so on."""
    for old in dict.fromkeys(old for old, new in names if old != new):
        copies = list(dict.fromkeys(new for was, new in names if was == old))
        scope = next((s for s in _scopes(old) if not copies[-1].startswith(f"{s}/")), None)
        for syntax in usage.matching(rf"{re.escape(scope)}_\d+/") if scope else ():
            for node, text in _texts(syntax.file.tree):
                found = re.match(rf"{re.escape(scope or '')}_(\d+)/", text)
                if found and not any(was.startswith(found[0]) for was, _ in names):
                    meant = copies[int(found[1]) :][:1]
                    if meant and not meant[0].startswith(found[0]):
                        return f"{place(syntax, node)} looks up `{text}`, which would be renamed"
    return None


def _scopes(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def _output_looked_up(
    layers: list[VariableAccess], names: Renamed, before: Trace, usage: Usage
) -> str | None:
    """Losses, labels and callbacks go by the names of a model's outputs."""
    if not layers:
        return None
    flow, makers = Flow(before), _makers(layers, usage)
    outputs = [r.name for r in layers if _applied(flow, r) in flow.outputs]
    for old in {name for name in outputs if outputs.count(name) > 1}:
        written = {
            text: place(syntax, node)
            for syntax in related(before, usage)
            for node, text in _texts(syntax.file.tree)
            if makers.isdisjoint(syntax.ancestors(node))
        }
        mentions = {
            new: [t for t in written if re.fullmatch(_OF_AN_OUTPUT.format(re.escape(new)), t)]
            for was, new in [(old, old), *names]
            if was == old
        }
        if mentions[old] and not all(mentions.values()):
            text = mentions[old][0]
            return f"{written[text]} names `{text}`, and might mean either output"
    return None


def _applied(flow: Flow, layer: VariableAccess) -> int:
    return min(flow.readers(layer.variable), default=layer.time)


def _makers(accesses: list[VariableAccess], usage: Usage) -> set[ast.AST | None]:
    steps = (step for r in accesses for step in r.path if step.kind == StepKind.CALL)
    return {usage.workspace.node(step.site) for step in steps}


def _layer_looked_up(layers: list[VariableAccess], before: Trace, usage: Usage) -> str | None:
    """`get_layer` may be given its name from afar, and may mean either of two successive layers.

    Of two branches, the later one is the pasted copy.
    """
    flow = Flow(before)
    applied = {r: _applied(flow, r) for r in layers}
    is_in_a_row = any(
        a.name == b.name and applied[b] in flow.below([applied[a]]) - {applied[a]}
        for a, b in permutations(layers, 2)
    )
    files = related(before, usage) if is_in_a_row else []
    calls = (n for s in files for n in s.parents if isinstance(n, ast.Call))
    given = [a for call in calls if last_name(call) == tensorflow.GET_LAYER for a in call.args]
    names = {r.name for r in layers}
    if all(isinstance(name, ast.Constant) and name.value not in names for name in given):
        return None
    makers = _makers(layers, usage)
    for syntax in files:
        for node, text in _texts(syntax.file.tree):
            if text in names and makers.isdisjoint(syntax.ancestors(node)):
                return f"{place(syntax, node)} names `{text}`, and might mean either layer"
    return None


def _is_the_authors(new: str, old: str, usage: Usage) -> bool:
    """Whether the project already gives some layer the name that takes the old one's place."""
    pairs = zip(old.split("/"), new.split("/"), strict=False)
    given = [rf"""(?:name|scope)\s*=\s*['"]{re.escape(b)}['"]""" for a, b in pairs if a != b]
    return old.count("/") == new.count("/") and all(any(usage.matching(text)) for text in given)


def _is_lost(text: str, old: str, kept: set[str]) -> bool:
    """A whole name, or a tensor in a scope that is gone."""
    name = OUTPUT.sub("", text)
    if name == old:
        return "/" in text or text != name or text.endswith(mxnet.ENDINGS)
    scope = name.rpartition("/")[0] + "/"
    return text != name and old.startswith(scope) and not any(n.startswith(scope) for n in kept)


def _texts(node: ast.AST) -> Iterator[tuple[ast.Constant, str]]:
    constants = (inner for inner in ast.walk(node) if isinstance(inner, ast.Constant))
    return ((inner, inner.value) for inner in constants if isinstance(inner.value, str))


def related(trace: Trace, usage: Usage) -> list[Syntax]:
    """The files that the program ran, and those that import the ones that make its variables."""
    files = sorted({step.site.file for node in trace.nodes for step in node.path})
    makers = sorted({step.site.file for access in trace.accesses for step in access.path})
    others = usage.parsed(file for maker in makers for file in usage.importers(maker))
    return list(dict.fromkeys([*map(usage.workspace.syntax, files), *others]))
