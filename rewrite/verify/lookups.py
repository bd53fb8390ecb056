"""Whether each name that the project writes out still means the same variable, tensor or layer."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import permutations

from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.flow import Flow
from rewrite.model.kinds import StepKind
from rewrite.model.trace import Origin, Trace, VariableAccess
from rewrite.source.syntax import Syntax, argument_of, last_name, names_in
from rewrite.source.usage import Usage, place

Renamed = Sequence[tuple[str, str]]  # each variable's old and new name
Helper = tuple[Syntax, ast.FunctionDef]
OUTPUT = re.compile(r":\d+$")
_QUOTE = """['"]"""
_NAMING = rf"(?:name|scope)\s*=\s*{_QUOTE}"
_OF_AN_OUTPUT = r"(val_)?{0}(_(loss|acc|accuracy))?|val_{0}_\w+"  # in `compile` and in the logs


def objection(names: Renamed, before: Trace, usage: Usage) -> str | None:
    renamed = {old for old, new in names if old != new}
    layers = [r for r in before.accesses if r.origin is Origin.OBJECT and r.name in renamed]
    flow = Flow(before)
    return (
        _layer_looked_up(layers, flow, usage)
        or _output_looked_up(layers, names, flow, usage)
        or _variable_looked_up(names, flow, usage)
        or _reused_by_other_code(names, flow, usage)
        or _branch_looked_up(names, flow, usage)
        or _counted_scope_looked_up(names, usage)
    )


def _renamed(names: Renamed) -> dict[str, list[str]]:
    """Each name that some variable loses, with the names that all its copies then have."""
    found: dict[str, list[str]] = {old: [] for old, new in names if old != new}
    for old, new in dict.fromkeys(names):
        if old in found:
            found[old].append(new)
    return found


def _variable_looked_up(names: Renamed, flow: Flow, usage: Usage) -> str | None:
    kept, holders = {new for _, new in names}, dict(reversed(names))
    for old in dict.fromkeys(old for old, _ in names if holders[old] != old):
        # A name belongs to the first variable that has it, unless that was a slip of the pen.
        if old in kept and _is_the_authors(holders[old], old, usage):
            continue
        stem = old.partition("/")[0]
        declared = (r for r in flow.by_name[old] if r.origin is Origin.EXPLICIT)
        makers = {usage.workspace.node(access.path[-1].site) for access in declared}
        for syntax in usage.matching(stem, _QUOTE, rf"(?:[/:]|{_QUOTE})"):
            for node, text in _texts(syntax, stem):
                if _is_lost(text, old, kept) and makers.isdisjoint(syntax.ancestors(node)):
                    return f"{place(syntax, node)} looks up `{text}`, which would be renamed"
    return None


def _reused_by_other_code(names: Renamed, flow: Flow, usage: Usage) -> str | None:
    """Code that the program does not run would fail, or under `AUTO_REUSE` get a new variable."""
    gone = {old for old, _ in names} - {new for _, new in names}
    if not gone:
        return None
    ran = {access.path[-1].site for access in flow.trace.accesses if access.path}
    whole = [(syntax, syntax.file.tree) for syntax in related(flow.trace, usage)]
    for syntax, code in (*whole, *helpers(flow.trace, usage, [tensorflow.GET_VARIABLE])):
        for call in syntax.calls.get(tensorflow.GET_VARIABLE, ()):
            name = _name_under_reuse(syntax, call)
            if name in gone and syntax.site(call) not in ran and code in syntax.ancestors(call):
                return f"{place(syntax, call)} looks up `{name}`, which would be renamed"
    return None


def _name_under_reuse(syntax: Syntax, call: ast.Call) -> str | None:
    """The variable that it asks for, if its blocks write out both the scopes and the reuse."""
    blocks = (node for node in syntax.ancestors(call) if isinstance(node, ast.With))
    opened = (item.context_expr for block in blocks for item in reversed(block.items))
    scopes = [
        scope
        for scope in opened
        if isinstance(scope, ast.Call) and last_name(scope) == tensorflow.VARIABLE_SCOPE
    ]
    flags = filter(None, (argument_of(scope, "reuse", 1) for scope in scopes))
    if not any(ast.unparse(flag).rpartition(".")[2] in ("True", "AUTO_REUSE") for flag in flags):
        return None
    given = [argument_of(call, "name", 0), *(argument_of(s, "name_or_scope", 0) for s in scopes)]
    own = (part for part in given if not (part and last_name(part) == "get_variable_scope"))
    texts = [part.value if isinstance(part, ast.Constant) else None for part in own]
    return None if None in texts else "/".join(str(text) for text in reversed(texts) if text)


def _branch_looked_up(names: Renamed, flow: Flow, usage: Usage) -> str | None:
    """Neither of two branches is the first, and values for one may be loaded by the name."""
    kept = {new for _, new in names}
    for old, becomes in _renamed(names).items():
        copies = [r for r in flow.by_name[old] if r.creates and r.origin is not Origin.OBJECT]
        if old not in kept or len(copies) < 2 or are_in_a_row(flow, *copies[:2]):
            continue
        if not any(_is_the_authors(new, old, usage) for new in becomes if new != old):
            for syntax, node, text in _written_apart(copies, flow.trace, usage, old):
                is_a_tag = "summary" in ast.unparse(getattr(syntax.parents[node], "func", node))
                if _is_lost(text, old, kept) and not is_a_tag:
                    return f"{place(syntax, node)} names `{text}`, and might mean either copy"
    return None


def _counted_scope_looked_up(names: Renamed, usage: Usage) -> str | None:
    """TensorFlow puts the tensors of a scope's second opening in `scope_1`, and so on."""
    for old, copies in _renamed(names).items():
        scope = next((s for s in _scopes(old) if not copies[-1].startswith(f"{s}/")), None)
        for syntax in usage.matching(f"{scope}_", after=r"\d+/") if scope else ():
            for node, text in _texts(syntax, f"{scope}_"):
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
    layers: list[VariableAccess], names: Renamed, flow: Flow, usage: Usage
) -> str | None:
    """Losses, labels and callbacks go by the names of a model's outputs."""

    def mention(name: str) -> str | None:
        for syntax, node, text in _written_apart(layers, flow.trace, usage, name):
            is_key = text != name or node in getattr(syntax.parents[node], "keys", ())
            if is_key and re.fullmatch(_OF_AN_OUTPUT.format(re.escape(name)), text):
                return f"{place(syntax, node)} names `{text}`"
        return None

    outputs = Counter(r.name for r in layers if _applied(flow, r) in flow.outputs)
    becomes = _renamed(names)
    for old in sorted(name for name, copies in outputs.items() if copies > 1):
        if (found := mention(old)) and not all(map(mention, becomes[old])):
            return f"{found}, and might mean either output"
    return None


def _layer_looked_up(layers: list[VariableAccess], flow: Flow, usage: Usage) -> str | None:
    """`get_layer` may be given its name from afar, and may mean either of two successive layers.

    Of two branches, the later one is the pasted copy.
    """
    if not any(a.name == b.name and are_in_a_row(flow, a, b) for a, b in permutations(layers, 2)):
        return None
    calls = (call for syntax in related(flow.trace, usage) for call in syntax.every(ast.Call))
    given = [a for call in calls if last_name(call) == tensorflow.GET_LAYER for a in call.args]
    names = {r.name for r in layers}
    if all(isinstance(name, ast.Constant) and name.value not in names for name in given):
        return None
    for syntax, node, text in _written_apart(layers, flow.trace, usage):
        if text in names:
            return f"{place(syntax, node)} names `{text}`, and might mean either layer"
    return None


def _applied(flow: Flow, access: VariableAccess) -> int:
    return min(flow.readers(access.variable), default=access.time)


def are_in_a_row(flow: Flow, one: VariableAccess, other: VariableAccess) -> bool:
    first, second = _applied(flow, one), _applied(flow, other)
    return flow.leads({first}, {second} - {first})


def _written_apart(
    accesses: list[VariableAccess], trace: Trace, usage: Usage, part: str = ""
) -> Iterator[tuple[Syntax, ast.Constant, str]]:
    """The texts of the program that hold `part`, outside the calls that make these variables."""
    steps = (step for r in accesses for step in r.path if step.kind == StepKind.CALL)
    makers = {usage.workspace.node(step.site) for step in steps}
    for syntax in related(trace, usage):
        for node, text in _texts(syntax, part):
            if makers.isdisjoint(syntax.ancestors(node)):
                yield syntax, node, text


def _is_the_authors(new: str, old: str, usage: Usage) -> bool:
    """Whether the project already gives some layer the name that takes the old one's place."""
    pairs = zip(old.split("/"), new.split("/"), strict=False)
    given = (usage.matching(b, _NAMING, _QUOTE) for a, b in pairs if a != b)
    return old.count("/") == new.count("/") and all(map(any, given))


def _is_lost(text: str, old: str, kept: set[str]) -> bool:
    """A whole name, or a tensor in a scope that is gone."""
    name = OUTPUT.sub("", text)
    if name == old:
        return "/" in text or text != name or text.endswith(mxnet.ENDINGS)
    scope = name.rpartition("/")[0] + "/"
    return text != name and old.startswith(scope) and not any(n.startswith(scope) for n in kept)


def _texts(syntax: Syntax, part: str) -> Iterator[tuple[ast.Constant, str]]:
    texts = syntax.texts if part in syntax.file.text else ()
    return ((node, text) for node, text in texts if part in text)


@lru_cache(maxsize=1)  # each name asks
def _files_of(trace: Trace) -> tuple[list[str], list[str]]:
    ran = {step.site.file for node in trace.nodes for step in node.path}
    return sorted(ran), sorted({step.site.file for r in trace.accesses for step in r.path})


def related(trace: Trace, usage: Usage) -> list[Syntax]:
    """The files that the program ran, and those that import the ones that make its variables."""
    files, makers = _files_of(trace)
    others = usage.parsed(file for maker in makers for file in usage.importers(maker))
    return list(dict.fromkeys([*map(usage.workspace.syntax, files), *others]))


def helpers(trace: Trace, usage: Usage, words: Iterable[str]) -> list[Helper]:
    """The functions that those files take from others, which hold one of the words.

    One that only reads variables leaves nothing in a trace.
    """
    own, found = related(trace, usage), []
    files = (s for word in words for s in usage.imported_with(word, (one.file for one in own)))
    for syntax in (syntax for syntax in dict.fromkeys(files) if syntax not in own):
        functions = {f.name: f for f in syntax.file.tree.body if isinstance(f, ast.FunctionDef)}
        used = [name for name in functions if any(name in one.reads for one in own)]
        for name in used:
            used += sorted(names_in(functions[name]) & functions.keys() - set(used))
        found += [(syntax, functions[name]) for name in used]
    return found
