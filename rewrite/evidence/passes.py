"""Evidence that each pass of a loop is to have its own weights, though none feeds the next."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.pair import Heuristic, Pair, loop_words, separate
from rewrite.model.fault import Evidence, Weight
from rewrite.model.trace import shapes_differ
from rewrite.source.syntax import argument_of, last_name

_SIZES = {*words.SIZE_ARGUMENTS, "kernel_size", "kernel", "num_outputs"}


def sized_by_the_item(pair: Pair) -> Evidence | None:
    """As the filters of a text CNN are, by widths that only the command line gives."""
    loop, first = pair.loop, pair.b.accesses[0]
    if loop is None or isinstance(loop, ast.While) or last_name(loop.iter).endswith("range"):
        return None
    if shapes_differ(*(access.shape for access in pair.twins[0])):
        return None  # the shapes speak for themselves
    is_one_layer = all(access.path[:-1] == first.path[:-1] for access in pair.b.accesses)
    if not is_one_layer or loop_words(loop) & (words.TIME | words.BUCKET | words.DEVICE):
        return None
    parts = getattr(loop.target, "elts", [loop.target])[last_name(loop.iter) == "enumerate" :]
    if len(parts) != 1:
        return None  # beside an input, a size may be equal
    items = {ast.unparse(parts[0])}
    if pair.function_at(first.path[-1].site) is not pair.function_at(pair.b.step.site):
        passed = pair.written_for_its_maker()
        items = {name for name, given in passed if items & set(map(ast.unparse, given))}
    if sizes := items & _dimensions(pair):
        return separate(Weight.FIRM, f"each pass gives it another size, `{min(sizes)}`")
    return None


def _dimensions(pair: Pair) -> set[str]:
    """What is written for the sizes of the first variable, or for a list that holds them."""
    site = pair.b.accesses[0].path[-1].site
    call, syntax = pair.workspace.node(site), pair.workspace.syntax(site.file)
    if not isinstance(call, ast.Call):
        return set()
    is_declared = last_name(call) == "get_variable"
    given = [argument_of(call, "shape", 1 if is_declared else None)]
    given += [keyword.value for keyword in call.keywords if keyword.arg in _SIZES]
    for name in [value.id for value in given if isinstance(value, ast.Name)]:
        own = (
            n for n in syntax.bindings.get(name, ()) if syntax.function(n) is syntax.function(call)
        )
        given += [getattr(syntax.parents[store], "value", None) for store in own]
    return {
        ast.unparse(size) for value in given if value for size in getattr(value, "elts", [value])
    }


def listed_for_each_layer(pair: Pair) -> Evidence | None:
    """The weights are only made here, and a later loop applies them."""
    loop, flow = pair.loop, pair.flow
    if loop is None or not loop_words(loop) & words.LAYER or loop_words(loop) & words.TIME:
        return None
    own, span = pair.b.accesses[0], flow.span(pair.b.prefix, pair.b.time)
    is_used = any(reader in span for reader in flow.consumers[own.variable])
    if (
        is_used
        or flow.inputs(pair.b)
        or flow.by_name[own.name][0].path[-1].site != own.path[-1].site
    ):
        return None  # or it may be a lookup of what another statement has made
    is_listed = isinstance(loop, ast.comprehension) or "append" in map(last_name, ast.walk(loop))
    if is_listed and not pair.is_input:
        return separate(Weight.FIRM, "the loop counts layers, and lists the weights of each")
    return None


HEURISTICS: tuple[Heuristic, ...] = (sized_by_the_item, listed_for_each_layer)
